# /// script
# requires-python = ">=3.11"
# dependencies = ["jax[cuda13]", "numpy"]
# ///
"""Times JAX in f32 on the uniform and grid cases of `bench`, and compares its last positions."""

import argparse
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

STEPS, DT = 1000, 1e-9
# One array for each coordinate, which lets XLA fuse many steps into one kernel.
Vector = list[Any]
Field = Callable[[Vector, jax.Array], Vector]


def uniform(position: Vector, nodes: jax.Array) -> Vector:
    """The field of `uniform_f32`."""
    return [0.1, 0.2, 1.0]


def trilinear(position: Vector, nodes: jax.Array) -> Vector:
    """The field of `grid_f32`, for particles that stay inside."""
    sites = [(value + 1) * 63.5 for value in position]
    i, j, k = (jnp.floor(site).astype(jnp.int32) for site in sites)
    first = (k * 128 + j) * 128 + i
    values = [nodes[first + (n >> 2) * 16384 + (n >> 1 & 1) * 128 + (n & 1)] for n in range(8)]
    for site in sites:
        weight = (site - jnp.floor(site))[:, None]
        values = [a + (b - a) * weight for a, b in zip(values[::2], values[1::2], strict=True)]
    return [values[0][:, axis] for axis in range(3)]


def plus_cross(a: Vector, b: Vector, c: Vector) -> Vector:
    """a + b x c."""
    return [a[n] + b[n - 2] * c[n - 1] - b[n - 1] * c[n - 2] for n in range(3)]


def rotate(velocity: Vector, field: Vector, kick: jax.Array) -> Vector:
    """Boris's rotation."""
    t = [kick * value for value in field]
    scale = 2 / (1 + sum(value * value for value in t))
    return plus_cross(velocity, plus_cross(velocity, velocity, t), [scale * value for value in t])


def tracker(field: Field, unroll: int) -> Callable[..., object]:
    """The compiled function from the start to the last positions."""

    def track(position: Vector, velocity: Vector, kick: jax.Array, nodes: jax.Array) -> object:
        def step(_: int, state: tuple[Vector, Vector]) -> tuple[Vector, Vector]:
            pushed = rotate(state[1], field(state[0], nodes), kick)
            return [x + DT * v for x, v in zip(state[0], pushed, strict=True)], pushed

        behind = rotate(velocity, field(position, nodes), -kick / 2)
        return jax.lax.fori_loop(0, STEPS, step, (position, behind), unroll=unroll)[0]

    compiled: Callable[..., object] = jax.jit(track)
    return compiled


def median_ms(work: Callable[..., Any], inputs: tuple[Any, ...]) -> float:
    """Of five calls."""
    samples = []
    for _ in range(5):
        start = time.perf_counter()
        jax.block_until_ready(work(*inputs))
        samples.append(1e3 * (time.perf_counter() - start))
    return statistics.median(samples)


def compare(program: Path, folder: Path, particles: int) -> None:
    """Prints a line for each case and each amount of unrolling."""

    def call(arguments: str) -> None:
        subprocess.run([program, *arguments.split()], cwd=folder, check=True, capture_output=True)

    call(f"gen cloud --particles {particles} -o cloud")
    (folder / "uniform.txt").write_text("0.1 0.2 1")
    table = np.loadtxt(folder / "cloud/particles.txt").T
    columns = [jnp.asarray(column, jnp.float32) for column in table[:6]]
    kick = jnp.asarray(table[6] / table[7] * DT / 2, jnp.float32)
    nodes = jnp.asarray(np.fromfile(folder / "cloud/grid.bin", "<f4", offset=36).reshape(-1, 3))
    inputs = (columns[:3], columns[3:], kick, nodes)

    print(f"JAX {jax.__version__} on {jax.devices()[0].device_kind}")
    cases = [
        ("uniform_f32", uniform, "uniform.txt", (10, 25, 50)),
        ("grid_f32", trilinear, "cloud/field.txt", (1, 4)),
    ]
    for case, field, field_file, unrolls in cases:
        steps = f"--dt {DT} --num-steps {STEPS} --record-interval {STEPS} --precision f32"
        call(f"run --particles cloud/particles.txt --field {field_file} {steps} -o ours.npy")
        ours = np.load(folder / "ours.npy")[:, 1]
        for unroll in unrolls:
            track = tracker(field, unroll)
            difference = np.abs(np.array(track(*inputs)).T - ours).max()
            ms = median_ms(track, inputs)
            print(f"{case}, unrolled {unroll}: {ms:.2f} ms, within {difference:.1e} m", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the particle_sim executable")
    parser.add_argument("--particles", type=int, default=1 << 20)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        compare(arguments.program.resolve(), Path(scratch), arguments.particles)
