/** Three digits of `value`, with the SI prefix that suits it. */
function withUnit(value, unit) {
  const power = prefixPower(value);
  return `${Number((value / 1000 ** power).toPrecision(3))} ${prefixOf(power)}${unit}`;
}

const prefixPower = (value) =>
  Math.max(-5, Math.min(4, Math.floor(Math.log10(Math.abs(value) || 1) / 3 + 1e-9)));
const prefixOf = (power) => "fpnµm kMGT"[power + 5].trim();

/** The least of 1, 2 and 5 times a power of ten that is at least `value`. */
function roundStep(value) {
  const decade = 10 ** Math.floor(Math.log10(value));
  return [1, 2, 5, 10].find((factor) => factor * decade >= value) * decade;
}

/** The axes with their ticks, and the scale bar, drawn over the canvas. */
class Rulers {
  static TICK_PIXELS = 34;

  constructor(svg) {
    this.svg = svg;
  }

  add(tag, attributes, text = "") {
    const node = this.svg.appendChild(document.createElementNS(this.svg.namespaceURI, tag));
    Object.entries(attributes).forEach(([name, value]) => node.setAttribute(name, value));
    node.textContent = text;
    return node;
  }

  line([x1, y1], [x2, y2], attributes) {
    this.add("line", { x1, y1, x2, y2, ...attributes });
  }

  /** A label about a point. One that is partly off the screen moves in, and one on another goes. */
  label([x, y], text) {
    const [{ width, height }, half] = [this.size, 3.5 * text.length + 2];
    if (x < -40 || x > width + 40 || y < 8 || y > height) return;
    x = Math.max(half, Math.min(width - half, x));
    if (this.labels.some(([ox, oy, other]) => Math.abs(ox - x) < half + other && Math.abs(oy - y) < 14)) return;
    this.labels.push([x, y, half]);
    this.add("text", { x, y }, text);
  }

  /** `project` takes a point in m to pixels, and a metre at the middle of the box is so many. */
  draw({ size, bounds, project, pixelsPerMetre, showsAxes }) {
    this.svg.replaceChildren();
    Object.assign(this, { size, labels: [] });
    const metres = roundStep(50 / pixelsPerMetre);
    const [left, right, y] = [16, 16 + metres * pixelsPerMetre, size.height - 12];
    this.line([left, y], [right, y], { id: "bar", "data-metres": metres });
    this.label([(left + right) / 2, y - 12], withUnit(metres, "m"));
    if (showsAxes) [0, 1, 2].forEach((axis) => this.drawAxis(axis, bounds, project));
  }

  /** Along the edge of the box that is lowest on the screen or, if it is upright, leftmost. */
  drawAxis(axis, bounds, project) {
    const [low, high] = bounds.map((corner) => corner[axis]);
    const edges = [0, 1, 2, 3].map((bits) => {
      const sides = [bits & 1, bits >> 1].toSpliced(axis, 0, 0);
      return (value) => project(sides.map((side, own) => bounds[side][own]).with(axis, value));
    });
    const [[x0, y0], [x1, y1]] = [edges[0](low), edges[0](high)];
    const pixels = Math.hypot(x1 - x0, y1 - y0);
    if (!(pixels > 30)) return;
    const middleOf = (edge) => edge((low + high) / 2);
    const isUpright = Math.abs(y1 - y0) > 3 * Math.abs(x1 - x0);
    const merit = (edge) => (isUpright ? -middleOf(edge)[0] : middleOf(edge)[1]);
    const edge = edges.reduce((best, other) => (merit(other) > merit(best) ? other : best));
    let outwards = [(y0 - y1) / pixels, (x1 - x0) / pixels];
    if (isUpright ? outwards[0] > 0 : outwards[1] < 0) outwards = outwards.map((value) => -value);
    const beside = (point, gap) => point.map((value, own) => value + gap * outwards[own]);

    const step = roundStep((high - low) / Math.min(20, pixels / Rulers.TICK_PIXELS));
    const power = prefixPower(Math.max(high - low, step));
    // A small orbit far out is measured from a round number near it.
    const coarse = 1000 ** (power + 1);
    const origin = Math.abs(low) > coarse ? Math.round(low / coarse) * coarse : 0;
    const shift = origin ? ` ${origin > 0 ? "−" : "+"} ${Number(Math.abs(origin).toPrecision(9))} m` : "";
    this.line(edge(low), edge(high), { class: "axis" });
    this.label(beside(middleOf(edge), isUpright ? 56 : 38), `${"xyz"[axis]}${shift} (${prefixOf(power)}m)`);
    for (let tick = Math.ceil((low - origin) / step); origin + tick * step <= high; tick++) {
      const point = edge(origin + tick * step);
      this.line(point, beside(point, 5), { class: "tick" });
      this.label(beside(point, 17), `${Number(((tick * step) / 1000 ** power).toPrecision(4))}`);
    }
  }
}
