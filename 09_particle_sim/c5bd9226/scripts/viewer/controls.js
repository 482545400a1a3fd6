const SECONDS_PER_LOOP = 12;
const USUAL_VIEW = [20, -60];
/** Straight at the planes that are normal to x, y and z. */
const FACING_VIEWS = [[0, 0], [0, -90], [90, -90]];

const element = (id) => document.getElementById(id);

async function decode(base64, Type) {
  const response = await fetch(`data:application/octet-stream;base64,${base64}`);
  return new Type(await response.arrayBuffer());
}

/** The box around the paths of some particles, each moved by its shift. */
function boundsOf(run, particles, shiftOf) {
  const bounds = [Array(3).fill(Infinity), Array(3).fill(-Infinity)];
  for (const particle of particles) {
    const start = shiftOf(particle).map((shift, axis) => shift + run.starts[3 * particle + axis]);
    for (let i = 3 * particle * run.records; i < 3 * (particle + 1) * run.records; i++) {
      const value = start[i % 3] + run.offsets[i];
      bounds[0][i % 3] = Math.min(bounds[0][i % 3], value);
      bounds[1][i % 3] = Math.max(bounds[1][i % 3], value);
    }
  }
  return bounds;
}

/** The page's state, and what its controls do to it. */
class Player {
  constructor(run, gl) {
    Object.assign(this, { run, time: 0, focus: run.focus, isPlaying: false, isStale: true });
    this.camera = new Camera();
    this.renderer = new Renderer(gl, run);
    this.rulers = new Rulers(element("rulers"));
    const changed = () => (this.isStale = true);
    this.camera.listen(gl.canvas, changed);
    new ResizeObserver(changed).observe(gl.canvas);

    element("time").max = run.records - 1;
    element("trail").max = run.records;
    element("trail").value = run.trail;
    element("together").parentElement.hidden = !run.shifts;
    if (!run.charges) element("colour").options[0].remove();
    document.oninput = changed;
    element("play").onclick = () => this.play(!this.isPlaying);
    element("reset").onclick = () => this.fit(null);
    element("together").onchange = () => this.fit(this.focus);
    element("focus").onchange = () => this.choose(element("focus").value.trim());
    element("time").oninput = ({ target }) => this.seek(target.valueAsNumber);
    document.onkeydown = (event) => this.press(event);
    this.fit(this.focus);
    this.play(true);
  }

  play(isPlaying) {
    this.isPlaying = isPlaying;
    element("play").textContent = isPlaying ? "Pause" : "Play";
  }

  seek(time) {
    this.play(false);
    this.time = Math.max(0, Math.min(this.run.records - 1, time));
  }

  press(event) {
    const { key, target } = event;
    this.isStale = true;
    if (key === "Escape") return this.fit(null);
    const isControls = key === " " ? "button, select, input:not([type=range])" : "select, #focus, [type=range]";
    if (target.matches(isControls) || event.ctrlKey || event.metaKey || event.altKey) return;
    if (key === " ") this.play(!this.isPlaying);
    else if (key === "," || key === ".") this.seek(Math.round(this.time) + (key === "," ? -1 : 1));
    else if (!this.camera.press(event)) return;
    event.preventDefault();
  }

  /** Looks at the particle whose number was typed, or says why it cannot. */
  choose(text) {
    const { numbers } = this.run;
    const place = /^\d+$/.test(text) ? numbers.indexOf(Number(text)) : -1;
    if (place >= 0 || !text) return this.fit(text ? place : null);
    const near = numbers.find((number) => number >= Number(text)) ?? numbers.at(-1);
    element("fault").textContent =
      `This page has no particle ${text}; it has ${near}, for one. visualize.py --focus N adds any of the run's.`;
  }

  /** Looks at the particle in that place, or at all if it is null. */
  fit(focus) {
    const { run } = this;
    const isTogether = focus === null && run.shifts && element("together").checked;
    const shiftOf = (particle) => (isTogether ? run.shifts[particle] : [0, 0, 0]);
    const particles = focus === null ? run.numbers.keys() : [focus];
    this.bounds = focus === null && !isTogether ? run.bounds : boundsOf(run, particles, shiftOf);
    this.renderer.fit(this.bounds, focus, shiftOf, !isTogether);
    const sides = this.bounds[1].map((high, axis) => high - this.bounds[0][axis]);
    const isFlat = sides.map((side) => side <= 1e-3 * Math.max(...sides));
    this.camera.reset(run.view ?? FACING_VIEWS[isFlat.lastIndexOf(true)] ?? USUAL_VIEW);
    Object.assign(this, { focus, isStale: true });

    element("focus").value = run.numbers[focus] ?? "";
    element("fault").textContent = "";
    const notes = [
      run.skipping,
      isTogether && "The paths are tiny beside their distances, so they are moved side by side, at their true size.",
      focus !== null && !Math.max(...sides) && "This particle does not move.",
    ];
    element("note").textContent = notes.filter(Boolean).join(" ");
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

  /** The place in the file of a time, whose last record may come early. */
  recordAt(time) {
    const own = (record) => Math.min(record * this.run.stride, this.run.lastRecord);
    return own(Math.floor(time)) + (time % 1) * (own(Math.ceil(time)) - own(Math.floor(time)));
  }

  draw() {
    const { run, renderer } = this;
    const time = run.skipping ? Math.floor(this.time) : this.time;
    const canvas = element("canvas");
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    const size = [width, height].map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
    const camera = this.camera.matrix(width, height);
    const byCharge = element("colour").value === "charge";
    const [trail, showsOutlines] = [element("trail").valueAsNumber, element("outlines").checked];
    renderer.draw({ camera, time, trail, byCharge, showsOutlines });
    this.rulers.draw({
      size: { width, height },
      bounds: this.bounds,
      showsAxes: showsOutlines,
      pixelsPerMetre: (this.camera.zoom * Math.min(width, height)) / 2 / renderer.radius,
      project: (place) => {
        const point = [...renderer.scaled(place), 1];
        const [x, y, , w] = camera.map((row) => row.reduce((sum, v, i) => sum + v * point[i], 0));
        return [((1 + x / w) * width) / 2, ((1 - y / w) * height) / 2];
      },
    });

    element("time").value = this.time;
    element("charges").hidden = !byCharge;
    element("clock").value = run.secondsPerRecord
      ? withUnit(run.firstSeconds + (this.recordAt(time) / run.stride) * run.secondsPerRecord, "s")
      : `record ${this.recordAt(Math.round(time))}`;
  }
}

function addKey(id, text, colour) {
  const key = element(id).appendChild(document.createElement("span"));
  key.textContent = text;
  key.style.color = colour;
}

const run = JSON.parse(element("data").textContent);
run.starts = await decode(run.starts, Float64Array);
run.offsets = await decode(run.offsets, Float32Array);
run.hits = await decode(run.hits, Float64Array);
document.title = element("title").textContent = run.title;
element("description").textContent = run.description;
for (const [sign, name] of [["+", "positive"], ["-", "negative"], ["0", "neutral"]]) {
  if (run.charges?.includes(sign)) addKey("charges", `● ${name}`, run.colours[sign]);
}
if (run.hits.length) addKey("marks", "• hit", run.colours.hit);
for (const role of new Set(run.outlines.map((outline) => outline.role))) {
  addKey("marks", `― ${role}`, run.colours[role]);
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
