// Obstacles are cut open at the vehicle's height. What is above is a ghost, so that it hides nothing.
const [BOX, CYLINDER, SPHERE] = range(3);
const SOLID_HUES = { unmapped: [214, 16], mapped: [208, 42], moving: [300, 30], struck: [357, 85] };
const shade = (kind, light) => `hsl(${SOLID_HUES[kind][0]} ${SOLID_HUES[kind][1]}% ${light}%)`;

function solidsOf(shapes, struck) {
  return range(shapes.length).map((k) => ({
    form: shapes.kind[k],
    kind: k === struck ? "struck" : shapes.pace[k] ? "moving" : shapes.mapped[k] ? "mapped" : "unmapped",
    start: rowOf(shapes, k),
    half: rowOf(shapes, k, "h"),
    leg: rowOf(shapes, k, "l"),
    pace: shapes.pace[k],
    axes: [[shapes.cos[k], shapes.sin[k], 0], [-shapes.sin[k], shapes.cos[k], 0]],
  }));
}

// To and fro, as the simulator moves it.
function centreAt({ start, leg, pace }, time) {
  return plus(start, leg, 1 - Math.abs(1 - ((Math.max(time, 0) * pace) % 2)));
}

function paintSolids(painter, solids, time, cut) {
  const { camera } = painter, level = atDepth(camera.ahead, 0);
  const placed = solids.map((solid) => ({ solid, centre: centreAt(solid, time) }));
  const seen = placed.filter(({ solid, centre }) => camera.sees(centre, Math.hypot(...solid.half)));
  const top = ({ solid, centre }) => Math.max(centre[2] - solid.half[2], cut);
  seen.sort((a, b) => dot(b.centre, level) - dot(a.centre, level) + 0.01 * (top(b) - top(a)));
  for (const { solid, centre } of seen) {
    const [high, low] = [centre[2] - solid.half[2], Math.min(centre[2] + solid.half[2], 0)];
    if (solid.form === SPHERE) paintSphere(painter, solid, centre, low < cut - 0.5);
    else {
      const paint = solid.form === BOX ? paintBox : paintCylinder;
      if (high < low && low > cut) paint(painter, solid, centre, Math.max(high, cut), low, 0.92, high <= cut ? 56 : 36);
      if (high < cut) paint(painter, solid, centre, high, Math.min(low, cut), 0.1, 56);
    }
    if (solid.pace) {
      const soon = plus(centreAt(solid, time + 0.01), centre, -1), from = atDepth(centre, clamp(cut, high, low));
      painter.arrow(from, plus(from, soon, 100 * ARROW_TIME), { stroke: shade("moving", 76), alpha: 0.8 });
    }
  }
}

function paintBox(painter, { kind, half, axes }, centre, top, bottom, alpha, light) {
  const signs = [[1, 1], [-1, 1], [-1, -1], [1, -1]];
  const corners = signs.map(([a, b]) => plus(plus(centre, axes[0], a * half[0]), axes[1], b * half[1]));
  corners.forEach((corner, k) => {
    const next = corners[(k + 1) % 4], normal = plus([0, 0, 0], axes[1 - (k % 2)], k === 0 || k === 3 ? 1 : -1);
    if (dot(normal, painter.camera.ahead) > -1e-6) return;
    const face = [atDepth(corner, top), atDepth(next, top), atDepth(next, bottom), atDepth(corner, bottom)];
    painter.polygon(face, { fill: shade(kind, 0.55 * light - 6 * dot(normal, painter.camera.right)), alpha });
  });
  painter.polygon(corners.map((corner) => atDepth(corner, top)), { fill: shade(kind, light), alpha });
}

function paintCylinder(painter, { kind, half }, centre, top, bottom, alpha, light) {
  const { camera } = painter, wide = half[0] * camera.scale, deep = wide * camera.ahead[2];
  painter.paint((pen) => {
    pen.ellipse(...camera.project(atDepth(centre, bottom)), wide, deep, 0, 0, Math.PI);
    pen.ellipse(...camera.project(atDepth(centre, top)), wide, deep, 0, Math.PI, 0, true);
  }, { fill: shade(kind, 0.55 * light), alpha });
  painter.ring(atDepth(centre, top), half[0], { fill: shade(kind, light), alpha });
}

function paintSphere(painter, { kind, half }, centre, ghost) {
  const pixels = half[0] * painter.camera.scale, [x, y] = painter.camera.project(centre);
  const fill = painter.pen.createRadialGradient(x - pixels / 3, y - pixels / 3, 0, x, y, pixels);
  fill.addColorStop(0, shade(kind, 64));
  fill.addColorStop(1, shade(kind, 34));
  painter.lines([[centre, atDepth(centre, 0)]], { stroke: shade(kind, 50), alpha: 0.3 });
  painter.disc(centre, pixels, { fill, alpha: ghost ? 0.25 : 0.92 });
}
