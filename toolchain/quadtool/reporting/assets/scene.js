const ARROW_TIME = 0.7; // s; an arrow shows how far a velocity leads in that time
const COLOURS = {
  path: "#4db2ff", estimate: "#c9b8ff", scan: "#ffe066", seen: "#8fa3b8", target: "#5ee6a0", route: "#3fbf9f",
  shield: "#ff8a3d", failure: "#ff4d55", label: "#dce4ee", inclusion: "#5ee6a0", exclusion: "#ff6b72",
};

// One flight in three dimensions. Each layer paints over those before it.
class Scene {
  constructor(flight, canvas, changed) {
    const { scenery } = flight;
    for (const name of ["poses", "targets", "changes", "estimate", "routes"]) this[name] = decoded(flight[name]);
    for (const name of ["mapped", "seen"]) this[name] = decoded(scenery[name]);
    [this.sweeps, this.returns] = [decoded(flight.scans.sweeps), decoded(flight.scans.points)];
    let total = 0;
    this.sweepEnds = Array.from(this.sweeps.count, (count) => (total += count));
    Object.assign(this, { flight, scenery, solids: solidsOf(decoded(scenery.shapes), scenery.struck) });
    const outline = range(201).map((k) => rowOf(this.poses, Math.round((k / 200) * (this.poses.length - 1))));
    this.camera = new Camera(canvas, [...outline, ...scenery.marks.map((mark) => mark.place)], flight.radius, changed);
    this.painter = new Painter(canvas, this.camera);

    const obstacles = scenery.left_out ? `the nearest ${this.solids.length} obstacles` : "obstacles";
    const cloud = (table, fill) => () => this.painter.points(table, 0, table.length, { fill, size: 1.6, alpha: 0.55 });
    this.layers = [
      [obstacles, shade("unmapped", 56), this.solids.length, () => paintSolids(this.painter, this.solids, this.time, this.cut)],
      ["prior map", shade("mapped", 56), this.mapped.length, cloud(this.mapped, shade("mapped", 56))],
      ["all returns", COLOURS.seen, this.seen.length, cloud(this.seen, COLOURS.seen)],
      ["fences", COLOURS.exclusion, scenery.zones.length, () => this.paintZones()],
      ["scan", COLOURS.scan, this.sweeps.length, () => this.paintScan()],
      ["route", COLOURS.route, this.routes.length, () => this.paintRoute()],
      ["estimate", COLOURS.estimate, this.estimate.length, () => this.paintEstimate()],
      ["path", COLOURS.path, true, () => this.paintPath()],
      ["shield", COLOURS.shield, this.changes.length, () => this.paintShield()],
      ["target and plan", COLOURS.target, this.targets.x.some(Number.isFinite), () => this.paintTarget()],
    ].filter((layer) => layer[2]).map(([name, colour, , paint]) => ({ name, colour, paint, shown: true }));
  }

  paint(time) {
    this.time = time;
    this.position = between(this.poses, time, "xyz");
    const k = Math.max(indexAt(this.poses.t, time), 0);
    this.attitude = [this.poses.qw[k], ...rowOf(this.poses, k, "q")];
    this.cut = Math.min(this.position[2], -1);
    this.camera.aim(this.position);
    this.painter.clear();
    this.paintGround();
    for (const layer of this.layers) if (layer.shown) layer.paint();
    this.paintMarks();
    this.paintVehicle();
    this.paintScale();
  }

  // The metres between grid lines, which are at least 30 pixels apart.
  get spacing() {
    const least = 30 / this.camera.scale, decade = 10 ** Math.floor(Math.log10(least));
    return decade * [1, 2, 5, 10].find((factor) => factor * decade >= least);
  }

  paintGround() {
    const { low, high } = this.scenery, step = this.spacing, lines = [];
    const corners = [[low[0], low[1], 0], [high[0], low[1], 0], [high[0], high[1], 0], [low[0], high[1], 0]];
    this.painter.polygon(corners, { fill: "#18222e", stroke: "#4a5c72" });
    for (const k of [0, 1]) {
      const first = Math.ceil(Math.max(low[k], this.position[k] - 200 * step) / step) * step;
      for (let at = first; at < Math.min(high[k], this.position[k] + 200 * step); at += step) {
        lines.push([low, high].map((end) => atDepth(end, 0).with(k, at)));
      }
    }
    this.painter.lines(lines, { stroke: "#243141" });
    this.painter.track(this.poses, 0, this.poses.length, { stroke: "#070b10", width: 2, alpha: 0.7 }, { shadow: true });
  }

  // A zone has any height, so it is drawn from the ground up to the vehicle.
  paintZones() {
    for (const { kind, corners, radius } of this.scenery.zones) {
      const around = (k) => plus(corners[0], [Math.cos((k * Math.PI) / 32), Math.sin((k * Math.PI) / 32)], radius);
      const edge = corners.length > 1 ? corners : range(64).map(around), colour = COLOURS[kind];
      const [foot, rim] = [0, this.cut].map((depth) => edge.map((corner) => atDepth(corner, depth)));
      foot.forEach((corner, k) => {
        const next = (k + 1) % foot.length;
        this.painter.polygon([corner, foot[next], rim[next], rim[k]], { fill: colour, alpha: 0.07 });
      });
      this.painter.polygon(foot, { stroke: colour, alpha: 0.35 });
      if (kind === "exclusion") this.painter.polygon(rim, { fill: colour, alpha: 0.14 });
      this.painter.polygon(rim, { stroke: colour, width: 1.5 });
    }
  }

  paintScan() {
    const { sweeps, sweepEnds } = this, k = indexAt(sweeps.t, this.time);
    if (k < 0 || this.time > sweeps.until[k]) return;
    const [side, reach] = this.flight.scans.view, [north, east] = rotated(this.attitude, [1, 0, 0]);
    const bearings = range(49).map((n) => Math.atan2(east, north) + ((n / 24 - 1) * side * Math.PI) / 180);
    const rim = bearings.map((angle) => plus(this.position, [Math.cos(angle), Math.sin(angle), 0], reach));
    this.painter.polygon([this.position, ...rim], { fill: COLOURS.scan, alpha: 0.045 });
    const style = { fill: COLOURS.scan, size: clamp(this.camera.scale / 20, 1.5, 2.5), alpha: 0.85 };
    this.painter.points(this.returns, sweepEnds[k] - sweeps.count[k], sweepEnds[k], style, rowOf(sweeps, k), 0.01);
  }

  paintRoute() {
    const last = indexAt(this.routes.t, this.time), style = { stroke: COLOURS.route, width: 1.3, dash: [6, 5] };
    if (last >= 0) this.painter.track(this.routes, this.routes.t.indexOf(this.routes.t[last]), last + 1, style);
  }

  paintEstimate() {
    this.painter.track(this.estimate, 0, indexAt(this.estimate.t, this.time) + 1, { stroke: COLOURS.estimate, alpha: 0.8 });
  }

  paintPath() {
    const { poses, painter } = this, next = indexAt(poses.t, this.time) + 1;
    painter.track(poses, Math.max(next - 1, 0), poses.length, { stroke: COLOURS.path, width: 1.5, alpha: 0.4 });
    painter.track(poses, 0, next, { stroke: COLOURS.path, width: 2.5 }, { end: this.position });
  }

  // A dot for each change, and for the present one the velocity that the planner wanted.
  paintShield() {
    const { changes, painter } = this, k = indexAt(changes.t, this.time);
    for (let n = 0; n < changes.length; n++) {
      painter.disc(rowOf(changes, n), 3, { fill: COLOURS.shield, alpha: n <= k ? 1 : 0.4 });
    }
    if (k < 0 || this.time > changes.t[k] + 0.11) return;
    painter.arrow(this.position, plus(this.position, rowOf(changes, k, "w"), ARROW_TIME), { stroke: COLOURS.shield, width: 2 });
  }

  paintTarget() {
    const { targets, painter } = this, k = indexAt(targets.t, this.time), style = { stroke: COLOURS.target, width: 2 };
    if (k < 0 || this.time > targets.t.at(-1) + 0.1) return;
    painter.disc(between(targets, this.time, "xyz"), 4, style);
    painter.arrow(this.position, plus(this.position, rowOf(targets, k, "v"), ARROW_TIME), style);
  }

  paintMarks() {
    const { painter, camera } = this, { marks } = this.scenery, faint = { stroke: COLOURS.label, alpha: 0.35 };
    if (marks.length > 2) painter.lines([marks.map((mark) => mark.place)], { ...faint, dash: [2, 5] });
    const labelled = [];
    for (const { name, place } of marks) {
      const spot = camera.project(place);
      painter.lines([[place, atDepth(place, 0)]], faint);
      painter.disc(place, 4, { fill: "#111821", stroke: COLOURS.label, width: 1.5 });
      if (labelled.some(([x, y]) => Math.abs(x - spot[0]) < 24 && Math.abs(y - spot[1]) < 12)) continue;
      labelled.push(spot);
      painter.text(name, plus(spot, [8, -8]), COLOURS.label);
    }
    for (const { time } of this.flight.events.filter((event) => event.level === "failure")) {
      painter.disc(between(this.poses, time, "xyz"), 6, { stroke: COLOURS.failure, width: 2.5 });
    }
  }

  // Within the sphere that must touch nothing; but never too small to make out.
  paintVehicle() {
    const { painter, position, attitude } = this, { radius } = this.flight, size = Math.max(radius, 12 / this.camera.scale);
    const placed = (x, y) => plus(position, rotated(attitude, [x, y, 0]), size);
    painter.lines([[position, atDepth(position, 0)]], { stroke: "white", alpha: 0.35, dash: [2, 3] });
    painter.ring(atDepth(position, 0), radius, { fill: "black", alpha: 0.45 });
    painter.disc(position, radius * this.camera.scale, { stroke: "white", alpha: 0.4 });
    for (const [x, y] of [[-0.46, -0.46], [-0.46, 0.46], [0.46, -0.46], [0.46, 0.46]]) {
      const rotor = range(16).map((n) => placed(x + 0.33 * Math.cos((n * Math.PI) / 8), y + 0.33 * Math.sin((n * Math.PI) / 8)));
      painter.polygon(rotor, { fill: x > 0 ? "#ffffffcc" : "#11182188", stroke: "white" });
      painter.lines([[position, placed(x, y)]], { stroke: "white", width: 2 });
    }
  }

  paintScale() {
    const { painter, camera } = this, y = camera.height - 16, metres = 2 * this.spacing, end = 14 + metres * camera.scale;
    painter.paint((pen) => [[14, y - 4], [14, y], [end, y], [end, y - 4]].forEach((at) => pen.lineTo(...at)), { stroke: COLOURS.label });
    painter.text(`${+metres.toPrecision(3)} m`, [end + 6, y + 2], COLOURS.label);
    const hub = [camera.width - 42, camera.height - 38];
    for (const [k, name] of ["N", "E"].entries()) {
      const direction = [camera.right[k], camera.down[k]];
      painter.paint((pen) => [hub, plus(hub, direction, 20)].forEach((at) => pen.lineTo(...at)), { stroke: COLOURS.label });
      painter.text(name, plus(plus(hub, direction, 30), [-4, 4]), COLOURS.label);
    }
  }
}
