const SECONDS_PER_LOOP = 12;

const element = (id) => document.getElementById(id);

async function decode(base64, Type) {
  const response = await fetch(`data:application/octet-stream;base64,${base64}`);
  return new Type(await response.arrayBuffer());
}

/** Three digits of `value`, with the SI prefix that suits it. */
function withUnit(value, unit) {
  const power = Math.max(-5, Math.min(4, Math.floor(Math.log10(Math.abs(value) || 1) / 3)));
  return `${Number((value / 1000 ** power).toPrecision(3))} ${"fpnµm kMGT"[power + 5].trim()}${unit}`;
}

/** The box around one particle's path. */
function boundsOf(run, particle) {
  const bounds = [[Infinity, Infinity, Infinity], [-Infinity, -Infinity, -Infinity]];
  for (let i = 3 * particle * run.records; i < 3 * (particle + 1) * run.records; i++) {
    const value = run.starts[3 * particle + (i % 3)] + run.offsets[i];
    bounds[0][i % 3] = Math.min(bounds[0][i % 3], value);
    bounds[1][i % 3] = Math.max(bounds[1][i % 3], value);
  }
  return bounds;
}

/** The page's state, and what its controls do to it. */
class Player {
  constructor(run, gl) {
    Object.assign(this, { run, time: 0, isPlaying: false, isStale: true });
    this.camera = new Camera(run.view);
    this.renderer = new Renderer(gl, run);
    const changed = () => (this.isStale = true);
    this.camera.listen(gl.canvas, changed);
    new ResizeObserver(changed).observe(gl.canvas);

    element("time").max = run.records - 1;
    element("trail").max = run.records;
    element("trail").value = run.trail;
    element("focus").value = run.numbers[run.focus] ?? "";
    if (!run.charges) element("colour").options[0].remove();
    document.oninput = changed;
    element("play").onclick = () => this.play(!this.isPlaying);
    element("reset").onclick = element("focus").onchange = () => this.fit();
    element("time").oninput = ({ target }) => {
      this.play(false);
      this.time = target.valueAsNumber;
    };
    document.onkeydown = (event) => {
      if (event.key !== " " || event.target.matches("button, select, [type=checkbox]")) return;
      this.play(!this.isPlaying);
    };
    this.fit();
    this.play(true);
  }

  play(isPlaying) {
    this.isPlaying = isPlaying;
    element("play").textContent = isPlaying ? "Pause" : "Play";
  }

  /** Looks at all particles, or at the one that is asked for or the next that the page holds. */
  fit() {
    const { run } = this;
    const place = run.numbers.findIndex((number) => number >= element("focus").valueAsNumber);
    element("focus").value = run.numbers[place] ?? "";
    this.bounds = place < 0 ? run.bounds : boundsOf(run, place);
    this.renderer.fit(this.bounds, place < 0 ? null : place);
    this.camera.reset();
    this.isStale = true;
  }

  /** Moves on by `seconds` of wall time, and draws if anything has changed. */
  tick(seconds) {
    const last = this.run.records - 1;
    if (this.isPlaying) {
      const step = (seconds * element("speed").value * last) / SECONDS_PER_LOOP;
      this.time = this.time >= last ? 0 : Math.min(last, this.time + step);
    }
    if (this.isPlaying || this.isStale) this.draw();
    this.isStale = false;
  }

  draw() {
    const { run, time } = this;
    const canvas = element("canvas");
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    const size = [width, height].map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
    const camera = this.camera.matrix(width, height);
    const byCharge = element("colour").value === "charge";
    const [trail, showsOutlines] = [element("trail").valueAsNumber, element("outlines").checked];
    this.renderer.draw({ camera, time, trail, byCharge, showsOutlines });

    element("time").value = time;
    element("legend").hidden = !byCharge;
    element("clock").value = run.secondsPerRecord
      ? withUnit(time * run.secondsPerRecord, "s")
      : `record ${Math.round(time) * run.stride}`;
    const [low, high] = this.bounds;
    document.querySelectorAll(".axis").forEach((label, axis) => {
      const edge = [high[0], axis === 2 ? high[1] : low[1], low[2]].with(axis, (low[axis] + high[axis]) / 2);
      const point = [...this.renderer.scaled(edge), 1];
      const [x, y, , w] = camera.map((row) => row.reduce((sum, v, i) => sum + v * point[i], 0));
      label.style.translate = `${((1 + x / w) * width) / 2 + 6}px ${((1 - y / w) * height) / 2}px`;
      label.textContent = `${"xyz"[axis]}: ${withUnit(high[axis] - low[axis], "m")}`;
      label.hidden = !showsOutlines || high[axis] === low[axis];
    });
  }
}

const run = JSON.parse(element("data").textContent);
run.starts = await decode(run.starts, Float64Array);
run.offsets = await decode(run.offsets, Float32Array);
run.hits = await decode(run.hits, Float64Array);
document.title = element("title").textContent = run.title;
element("description").textContent = run.description;
for (const [sign, name] of [["+", "positive"], ["-", "negative"], ["0", "neutral"]]) {
  if (!run.charges?.includes(sign)) continue;
  const key = element("legend").appendChild(document.createElement("span"));
  key.textContent = `● ${name}`;
  key.style.color = run.colours[sign];
}

const gl = element("canvas").getContext("webgl2", { alpha: false });
if (gl) {
  const player = new Player(run, gl);
  let before;
  requestAnimationFrame(function frame(now) {
    player.tick(Math.min(now - (before ?? now), 250) / 1000);
    before = now;
    requestAnimationFrame(frame);
  });
} else {
  element("description").textContent = "This browser has no WebGL 2; ask visualize.py for a GIF.";
}
