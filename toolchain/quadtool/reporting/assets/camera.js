// Orthographic, so that one scale bar holds everywhere and the view from above is a true plan.
class Camera {
  static SLANT = 0.72; // rad below the horizon

  constructor(canvas, path, radius, changed) {
    Object.assign(this, { canvas, path, radius, changed });
    const [north, east] = plus(path.at(-1), path[0], -1);
    this.firstYaw = Math.atan2(east, north) - 1.15; // the flight runs from left to right, and a little away
    canvas.onpointerdown = (down) => canvas.setPointerCapture(down.pointerId);
    canvas.onpointermove = (move) => move.buttons && this.drag(move);
    canvas.oncontextmenu = (click) => click.preventDefault();
    canvas.addEventListener("wheel", (wheel) => this.magnify(wheel), { passive: false });
  }

  choose(view) {
    const above = view === "From above";
    Object.assign(this, { view, yaw: above ? 0 : this.firstYaw, pitch: above ? Math.PI / 2 : Camera.SLANT });
    Object.assign(this, { zoom: 1, pan: [0, 0], framed: null });
  }

  drag({ movementX, movementY, shiftKey, buttons }) {
    if (shiftKey || buttons > 1) {
      this.pan = plus(this.pan, [movementX, movementY], 1 / this.scale);
    } else {
      this.yaw += movementX / 200;
      this.pitch = clamp(this.pitch + movementY / 200, 0, Math.PI / 2);
    }
    this.changed();
  }

  magnify(wheel) {
    wheel.preventDefault();
    this.zoom = clamp(this.zoom * Math.exp(-clamp(wheel.deltaY, -100, 100) / 500), 0.02, 200);
    this.changed();
  }

  // Call before each picture.
  aim(vehicle) {
    const [cos, sin, level, steep] = [Math.cos(this.yaw), Math.sin(this.yaw), Math.cos(this.pitch), Math.sin(this.pitch)];
    [this.right, this.down, this.ahead] = [[-sin, cos, 0], [-cos * steep, -sin * steep, level], [cos * level, sin * level, steep]];
    [this.width, this.height] = [this.canvas.clientWidth, this.canvas.clientHeight];
    const close = Math.max(40 * this.radius, 8);
    const { focus, across, tall } = this.view === "Follow" ? { focus: vehicle, across: close, tall: 0 } : (this.framed ??= this.frame());
    this.scale = this.zoom * Math.min(this.width / across, this.height / tall);
    this.left = this.width / 2 + this.scale * (this.pan[0] - dot(focus, this.right));
    this.top = this.height / 2 + this.scale * (this.pan[1] - dot(focus, this.down));
  }

  frame() {
    const places = [...this.path, ...this.path.map((place) => atDepth(place, 0))];
    let focus = [0, 0, 0];
    const [across, tall] = [this.right, this.down, this.ahead].map((direction) => {
      const along = places.map((place) => dot(place, direction)), [low, high] = [Math.min(...along), Math.max(...along)];
      focus = plus(focus, direction, (low + high) / 2);
      return 1.1 * (high - low) + 6;
    });
    return { focus, across, tall };
  }

  x(north, east) {
    return this.left + this.scale * (north * this.right[0] + east * this.right[1]);
  }

  y(north, east, down) {
    return this.top + this.scale * (north * this.down[0] + east * this.down[1] + down * this.down[2]);
  }

  project([north, east, down]) {
    return [this.x(north, east), this.y(north, east, down)];
  }

  // Whether any of a ball is in the picture.
  sees(centre, radius) {
    const [x, y] = this.project(centre), reach = radius * this.scale;
    return x > -reach && y > -reach && x < this.width + reach && y < this.height + reach;
  }
}
