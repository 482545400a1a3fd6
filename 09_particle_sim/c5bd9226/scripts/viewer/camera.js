/** A camera that orbits the unit ball, with z up. */
class Camera {
  static DISTANCE = 4;

  /** `view` is the elevation and the azimuth in degrees. */
  constructor(view) {
    this.view = view;
    this.reset();
  }

  reset() {
    [this.elevation, this.azimuth] = this.view.map((degrees) => (degrees * Math.PI) / 180);
    this.zoom = 0.92;
    this.pan = [0, 0];
  }

  /** Follows pointers and the wheel on `canvas`, and calls `changed` after each move. */
  listen(canvas, changed) {
    const pointers = new Map();
    const gap = () => {
      const [a, b] = pointers.values();
      return Math.hypot(a.x - b.x, a.y - b.y);
    };
    canvas.oncontextmenu = (event) => event.preventDefault();
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      pointers.set(event.pointerId, event);
    };
    canvas.onlostpointercapture = (event) => pointers.delete(event.pointerId);
    canvas.onpointermove = (event) => {
      const last = pointers.get(event.pointerId);
      if (!last) return;
      const half = Math.min(canvas.clientWidth, canvas.clientHeight) / 2;
      const [dx, dy] = [(event.x - last.x) / half, (event.y - last.y) / half];
      const gapBefore = pointers.size === 2 && gap();
      pointers.set(event.pointerId, event);
      if (gapBefore) {
        this.magnify(gap() / gapBefore);
      } else if (event.shiftKey || event.buttons > 1) {
        this.pan = [this.pan[0] + dx / this.zoom, this.pan[1] - dy / this.zoom];
      } else {
        this.azimuth -= 2 * dx;
        this.elevation = Math.max(-Math.PI / 2, Math.min(Math.PI / 2, this.elevation + 2 * dy));
      }
      changed();
    };
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.magnify(Math.exp(-event.deltaY / 600));
      changed();
    };
  }

  magnify(factor) {
    this.zoom = Math.max(0.02, Math.min(1e4, this.zoom * factor));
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
