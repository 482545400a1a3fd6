const TEXTURE_WIDTH = 2048;

// Each particle has `vertices` in one draw call: its head, and then both ends of each piece of its
// trail. All positions stay in a texture, so a frame uploads nothing.
const TRACK_SHADER = `
  uniform highp sampler2D points;
  uniform int records, firstParticle, vertices;
  uniform float trail;
  uniform bool byCharge;
  uniform vec3 chargeColours[3];

  vec4 fetch(int particle, int record) {
    int index = particle * records + min(record, records - 1);
    return texelFetch(points, ivec2(index % ${TEXTURE_WIDTH}, index / ${TEXTURE_WIDTH}), 0);
  }

  void main() {
    int particle = firstParticle + gl_VertexID / vertices;
    float at = clamp(ceil(time) - float((gl_VertexID % vertices + 1) / 2), 0.0, time);
    vec4 point = mix(fetch(particle, int(at)), fetch(particle, int(at) + 1), fract(at));
    vec3 hue = 0.65 + 0.35 * cos(6.2832 * (0.618 * float(particle) + vec3(0, 0.33, 0.67)));
    float fade = 1.0 - 0.85 * min((time - at) / trail, 1.0);
    colour = vec4(byCharge ? chargeColours[int(point.w + 0.5)] : hue, opacity * fade);
    gl_Position = camera * vec4(point.xyz, 1);
    gl_PointSize = pointSize;
  }`;

// Outlines and hits. The fourth coordinate is the record from which a vertex shows.
const MARK_SHADER = `
  layout(location = 0) in vec4 mark;
  uniform vec3 tint;

  void main() {
    colour = vec4(tint, mark.w <= time ? opacity : 0.0);
    gl_Position = camera * vec4(mark.xyz, 1);
    gl_PointSize = pointSize;
  }`;

const VERTEX_PRELUDE = `#version 300 es
  uniform mat4 camera;
  uniform float time, opacity, pointSize;
  out vec4 colour;`;

const FRAGMENT_SHADER = `#version 300 es
  precision mediump float;
  uniform bool isPoint;
  in vec4 colour;
  out vec4 pixel;

  void main() {
    pixel = colour;
    if (isPoint) pixel.a *= 1.0 - smoothstep(0.35, 0.5, distance(gl_PointCoord, vec2(0.5)));
  }`;

const rgb = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16) / 255);

/** Draws a run with WebGL 2. */
class Renderer {
  constructor(gl, run) {
    Object.assign(this, { gl, run, marks: [] });
    this.trackProgram = this.link(TRACK_SHADER);
    this.markProgram = this.link(MARK_SHADER);
    gl.bindTexture(gl.TEXTURE_2D, gl.createTexture());
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MAG_FILTER, gl.NEAREST);
    gl.enable(gl.BLEND);
    gl.blendFunc(gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA);
    gl.clearColor(...rgb(run.colours.background), 1);
  }

  link(vertexShader) {
    const { gl } = this;
    const program = gl.createProgram();
    const stages = [
      [gl.VERTEX_SHADER, VERTEX_PRELUDE + vertexShader],
      [gl.FRAGMENT_SHADER, FRAGMENT_SHADER],
    ];
    for (const [type, source] of stages) {
      const shader = gl.createShader(type);
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
    }
    gl.linkProgram(program);
    if (!gl.getProgramParameter(program, gl.LINK_STATUS)) throw Error(gl.getProgramInfoLog(program));
    return program;
  }

  /** Scales the box from `low` to `high` into the unit ball. Shows `focus` alone unless it is null.
   * Each particle is moved by its shift, and outlines have a meaning only if all are `inPlace`. */
  fit([low, high], focus, shiftOf, inPlace) {
    const { gl, run } = this;
    const centre = low.map((value, axis) => (value + high[axis]) / 2);
    const radius = Math.hypot(...low.map((value, axis) => high[axis] - value)) / 2 || 1;
    this.scaled = (point) => centre.map((value, axis) => (point[axis] - value) / radius);
    Object.assign(this, { focus, radius });
    const moved = (point, particle) => shiftOf(particle).map((shift, axis) => shift + point[axis]);

    const height = Math.ceil((run.numbers.length * run.records) / TEXTURE_WIDTH);
    const texels = new Float32Array(4 * TEXTURE_WIDTH * height);
    run.numbers.forEach((_, particle) => {
      const start = this.scaled(moved(run.starts.subarray(3 * particle), particle));
      const charge = "+-0".indexOf(run.charges?.[particle] ?? "0");
      for (let i = particle * run.records; i < (particle + 1) * run.records; i++) {
        for (let axis = 0; axis < 3; axis++) {
          texels[4 * i + axis] = start[axis] + run.offsets[3 * i + axis] / radius;
        }
        texels[4 * i + 3] = charge;
      }
    });
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA32F, TEXTURE_WIDTH, height, 0, gl.RGBA, gl.FLOAT, texels);

    this.marks.splice(0).forEach(({ buffer }) => gl.deleteBuffer(buffer));
    const corner = (bits) => low.map((value, axis) => ((bits >> axis) & 1 ? high[axis] : value));
    const corners = [0, 1, 2, 3, 4, 5, 6, 7];
    const edges = corners.flatMap((bits) => [1, 2, 4].map((bit) => [bits, bits | bit].map(corner)));
    this.addLines(edges, run.colours["0"], 0.14);
    if (inPlace) run.outlines.forEach(({ lines, colour }) => this.addLines(lines, colour, 0.5));
    const hits = [];
    for (let at = 0; at < run.hits.length; at += 5) {
      const hit = run.hits.subarray(at, at + 5);
      if (focus === null || hit[4] === focus) hits.push(...this.scaled(moved(hit, hit[4])), hit[3]);
    }
    this.addMarks(gl.POINTS, hits, run.colours.hit, 0.55);
  }

  addLines(lines, colour, opacity) {
    const ends = lines.flatMap((line) => line.slice(1).flatMap((point, i) => [line[i], point]));
    this.addMarks(this.gl.LINES, ends.flatMap((end) => [...this.scaled(end), 0]), colour, opacity);
  }

  addMarks(mode, values, colour, opacity) {
    const { gl } = this;
    const buffer = gl.createBuffer();
    gl.bindBuffer(gl.ARRAY_BUFFER, buffer);
    gl.bufferData(gl.ARRAY_BUFFER, new Float32Array(values), gl.STATIC_DRAW);
    this.marks.push({ buffer, mode, count: values.length / 4, tint: rgb(colour), opacity });
  }

  /** Draws the moment `time`, in records. */
  draw({ camera, time, trail, byCharge, showsOutlines }) {
    const { gl, run } = this;
    gl.viewport(0, 0, gl.drawingBufferWidth, gl.drawingBufferHeight);
    gl.clear(gl.COLOR_BUFFER_BIT);
    const use = (program, mode, opacity, pointSize) => {
      const at = (name) => gl.getUniformLocation(program, name);
      gl.useProgram(program);
      gl.uniformMatrix4fv(at("camera"), true, camera.flat());
      gl.uniform1f(at("time"), time);
      gl.uniform1f(at("opacity"), opacity);
      gl.uniform1f(at("pointSize"), pointSize * devicePixelRatio);
      gl.uniform1i(at("isPoint"), mode === gl.POINTS);
      return at;
    };

    const count = this.focus === null ? run.numbers.length : 1;
    const density = Math.min(1, Math.max(0.25, 12 / Math.sqrt(count)));
    // Records that skip turns are not joined.
    const path = run.skipping ? gl.POINTS : gl.LINES;
    const passes = [
      [path, 2 * Math.min(trail, Math.ceil(time)), density, 3, time, trail],
      [gl.POINTS, 1, 1, 2 + 5 * density, time, trail],
    ];
    // One particle's whole path shows faintly at any time.
    const last = run.records - 1;
    if (this.focus !== null) passes.unshift([path, 2 * last + 1, 0.35, 3, last, 1e9]);
    gl.disableVertexAttribArray(0);
    for (const [mode, vertices, opacity, pointSize, until, trail] of passes) {
      const at = use(this.trackProgram, mode, opacity, pointSize);
      gl.uniform1f(at("time"), until);
      gl.uniform1i(at("records"), run.records);
      gl.uniform1i(at("firstParticle"), this.focus ?? 0);
      gl.uniform1f(at("trail"), trail);
      gl.uniform1i(at("byCharge"), byCharge);
      gl.uniform3fv(at("chargeColours"), [..."+-0"].flatMap((sign) => rgb(run.colours[sign])));
      gl.uniform1i(at("vertices"), vertices);
      gl.drawArrays(mode, 0, vertices * count);
    }

    gl.enableVertexAttribArray(0);
    for (const { buffer, mode, count, tint, opacity } of this.marks) {
      if (mode === gl.LINES && !showsOutlines) continue;
      gl.uniform3fv(use(this.markProgram, mode, opacity, 3)("tint"), tint);
      gl.bindBuffer(gl.ARRAY_BUFFER, buffer);
      gl.vertexAttribPointer(0, 4, gl.FLOAT, false, 0, 0);
      gl.drawArrays(mode, 0, count);
    }
  }
}
