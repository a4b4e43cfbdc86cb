// Draws things of the world on a plain canvas, which needs no GPU. A style has a fill, a stroke, or both.
class Painter {
  constructor(canvas, camera) {
    Object.assign(this, { canvas, camera, pen: canvas.getContext("2d") });
  }

  clear() {
    const { width, height } = this.camera, ratio = devicePixelRatio;
    Object.assign(this.canvas, { width: width * ratio, height: height * ratio });
    this.pen.scale(ratio, ratio);
    Object.assign(this.pen, { lineJoin: "round", lineCap: "round", font: `12px ${getComputedStyle(this.canvas).fontFamily}` });
  }

  paint(outline, { fill, stroke, width = 1, dash = [], alpha = 1 }) {
    const pen = this.pen;
    pen.beginPath();
    outline(pen);
    pen.globalAlpha = alpha;
    if (fill) Object.assign(pen, { fillStyle: fill }).fill();
    if (stroke) {
      pen.setLineDash(dash);
      Object.assign(pen, { strokeStyle: stroke, lineWidth: width }).stroke();
    }
  }

  lines(lines, style, closed = false) {
    this.paint((pen) => {
      for (const places of lines) {
        places.forEach((place, k) => pen[k ? "lineTo" : "moveTo"](...this.camera.project(place)));
        if (closed) pen.closePath();
      }
    }, style);
  }

  polygon(places, style) {
    this.lines([places], style, true);
  }

  // Rows of a table, or their shadow on the ground, and then one more place. Steps within a pixel are skipped.
  track({ x, y, z }, first, stop, style, { shadow = false, end } = {}) {
    this.paint((pen) => {
      let [lastX, lastY] = [Infinity, Infinity];
      for (let k = first; k < stop; k++) {
        const across = this.camera.x(x[k], y[k]), down = this.camera.y(x[k], y[k], shadow ? 0 : z[k]);
        if (Math.abs(across - lastX) + Math.abs(down - lastY) > 1.5) pen.lineTo((lastX = across), (lastY = down));
      }
      if (end) pen.lineTo(...this.camera.project(end));
    }, style);
  }

  points({ x, y, z }, first, stop, { fill, size, alpha = 1 }, origin = [0, 0, 0], unit = 1) {
    const { pen, camera } = this;
    Object.assign(pen, { fillStyle: fill, globalAlpha: alpha });
    for (let k = first; k < stop; k++) {
      const north = origin[0] + unit * x[k], east = origin[1] + unit * y[k];
      const across = camera.x(north, east), down = camera.y(north, east, origin[2] + unit * z[k]);
      if (across > 0 && down > 0 && across < camera.width && down < camera.height) {
        pen.fillRect(across - size / 2, down - size / 2, size, size);
      }
    }
  }

  disc(centre, pixels, style) {
    this.paint((pen) => pen.arc(...this.camera.project(centre), pixels, 0, 2 * Math.PI), style);
  }

  // A level circle.
  ring(centre, radius, style) {
    const pixels = radius * this.camera.scale, squash = this.camera.ahead[2];
    this.paint((pen) => pen.ellipse(...this.camera.project(centre), pixels, pixels * squash, 0, 0, 2 * Math.PI), style);
  }

  arrow(from, to, style) {
    const [[x0, y0], [x, y]] = [from, to].map((place) => this.camera.project(place));
    const angle = Math.atan2(y - y0, x - x0), barb = Math.min(9, Math.hypot(x - x0, y - y0) / 2);
    this.paint((pen) => {
      for (const turn of [-0.45, 0.45]) {
        pen.moveTo(x - barb * Math.cos(angle + turn), y - barb * Math.sin(angle + turn));
        pen.lineTo(x, y);
      }
      pen.lineTo(x0, y0);
    }, style);
  }

  text(words, [x, y], fill) {
    Object.assign(this.pen, { globalAlpha: 1, fillStyle: fill, strokeStyle: "#111821", lineWidth: 3 }).setLineDash([]);
    this.pen.strokeText(words, x, y);
    this.pen.fillText(words, x, y);
  }
}
