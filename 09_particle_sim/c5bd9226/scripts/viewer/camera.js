/** A camera that orbits the unit ball, with z up. Places on the screen count half its shorter side. */
class Camera {
  static DISTANCE = 4;

  /** `view` is the elevation and the azimuth in degrees. */
  reset(view) {
    [this.elevation, this.azimuth] = view.map((degrees) => (degrees * Math.PI) / 180);
    this.zoom = 0.78;
    this.pan = [0, 0];
  }

  /** Follows pointers and the wheel on `canvas`, and calls `changed` after each move. */
  listen(canvas, changed) {
    const pointers = new Map();
    const placeOf = (event) => {
      const { left, top, width, height } = canvas.getBoundingClientRect();
      const half = Math.min(width, height) / 2;
      return [(event.x - left - width / 2) / half, (top + height / 2 - event.y) / half];
    };
    const fingers = () => {
      const [[ax, ay], [bx, by] = [ax, ay]] = pointers.values();
      return { middle: [(ax + bx) / 2, (ay + by) / 2], gap: Math.hypot(ax - bx, ay - by) };
    };
    canvas.oncontextmenu = (event) => event.preventDefault();
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      pointers.set(event.pointerId, placeOf(event));
    };
    canvas.onlostpointercapture = (event) => pointers.delete(event.pointerId);
    canvas.onpointermove = (event) => {
      if (!pointers.has(event.pointerId)) return;
      const before = fingers();
      pointers.set(event.pointerId, placeOf(event));
      const { middle, gap } = fingers();
      const [dx, dy] = middle.map((value, axis) => value - before.middle[axis]);
      if (pointers.size > 1 || event.shiftKey || event.buttons > 1) {
        this.move(dx, dy);
        if (gap && before.gap) this.magnify(gap / before.gap, middle);
      } else {
        this.turn(dx, dy);
      }
      changed();
    };
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.magnify(Math.exp(-event.deltaY / 600), placeOf(event));
      changed();
    };
  }

  /** Follows a key, and says whether it is one of the camera's. */
  press({ key, shiftKey }) {
    const arrows = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
    const [step, factor] = [arrows[key]?.map((v) => v / 20), { "+": 1.25, "=": 1.25, "-": 0.8 }[key]];
    if (step) this[shiftKey ? "move" : "turn"](...step);
    if (factor) this.magnify(factor, [0, 0]);
    return Boolean(step || factor);
  }

  turn(dx, dy) {
    this.azimuth -= 2 * dx;
    this.elevation = Math.max(-Math.PI / 2, Math.min(Math.PI / 2, this.elevation - 2 * dy));
  }

  move(dx, dy) {
    this.pan = [this.pan[0] + dx / this.zoom, this.pan[1] + dy / this.zoom];
  }

  /** Zooms, and keeps what is at `place` there. */
  magnify(factor, place) {
    const zoom = Math.max(0.02, Math.min(1e4, this.zoom * factor));
    this.pan = this.pan.map((value, axis) => value + place[axis] * (1 / zoom - 1 / this.zoom));
    this.zoom = zoom;
  }

  /** The rows of the matrix that takes a point to clip space. */
  matrix(width, height) {
    const [sinA, cosA] = [Math.sin(this.azimuth), Math.cos(this.azimuth)];
    const [sinE, cosE] = [Math.sin(this.elevation), Math.cos(this.elevation)];
    const depth = [...[cosE * cosA, cosE * sinA, sinE].map((v) => -v / Camera.DISTANCE), 1];
    const row = (direction, pan, side) => {
      const scale = (this.zoom * Math.min(width, height)) / side;
      return [...direction, 0].map((value, i) => (value + pan * depth[i]) * scale);
    };
    return [
      row([-sinA, cosA, 0], this.pan[0], width),
      row([-sinE * cosA, -sinE * sinA, cosE], this.pan[1], height),
      // Only what is next to the camera or behind it is cut off.
      [...depth.slice(0, 3), 0.98],
      depth,
    ];
  }
}
