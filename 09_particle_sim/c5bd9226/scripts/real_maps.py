# /// script
# requires-python = ">=3.11"
# dependencies = ["numpy", "scipy"]
# ///
"""Tracks an electron through a real RF gun and a real solenoid, against SciPy's DOP853.

The maps are openPMD-beamphysics's, as tables in r and z. The errors must fall fourfold when dt halves.
"""

import argparse
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.integrate import solve_ivp
from scipy.interpolate import RegularGridInterpolator

LIGHT_SPEED, REST_EV = 299_792_458.0, 510_998.95
Vector = NDArray[np.float64]


@dataclass(frozen=True)
class Case:
    """The maps of E and B with their options, and an electron's position and momentum in eV/c."""

    files: dict[str, str]
    options: dict[str, float]
    start: tuple[float, ...]
    seconds: float


CASES = {
    "RF gun": Case(
        {"E": "rf_gun_e.csv", "B": "rf_gun_b.csv"},
        {"scale": 100e6, "frequency": 2_855_998_506, "phase": -60},
        (1e-3, 0.5e-3, 0, 0, 0, 0),
        4e-10,
    ),
    "solenoid": Case(
        {"B": "solenoid_rz.csv"}, {"scale": 0.3}, (4e-3, 0, -0.09, 0, 2e3, 2e6), 6e-10
    ),
}


def interpolator(path: Path, letter: str) -> RegularGridInterpolator:
    """The complex components along r, theta and z."""
    table = np.sort(np.genfromtxt(path, delimiter=",", names=True), order=["r", "z"])
    r, z = np.unique(table["r"]), np.unique(table["z"])
    values = np.zeros((len(table), 3), complex)
    for axis, name in enumerate(("r", "theta", "z")):
        for ending, unit in (("", 1), ("_re", 1), ("_im", 1j)):
            if letter + name + ending in (table.dtype.names or ()):
                values[:, axis] += unit * table[letter + name + ending]
    return RegularGridInterpolator(
        (r, z), values.reshape(len(r), len(z), 3), bounds_error=False, fill_value=None
    )


def by_scipy(case: Case, folder: Path) -> Vector:
    """The last position."""
    maps = {letter: interpolator(folder / name, letter) for letter, name in case.files.items()}
    options = {"frequency": 0.0, "phase": 0.0} | case.options

    def field(letter: str, time: float, position: Vector) -> Vector:
        if letter not in maps:
            return np.zeros(3)
        angle = 2 * np.pi * options["frequency"] * time + np.radians(options["phase"])
        radius = np.hypot(*position[:2])
        r, theta, z = (maps[letter]((radius, position[2])) * np.exp(-1j * angle)).real
        x, y = position[:2] / radius
        return np.asarray(options["scale"] * np.array([r * x - theta * y, r * y + theta * x, z]))

    def rates(time: float, state: Vector) -> Vector:
        position, beta_gamma = state[:3], state[3:]
        velocity = LIGHT_SPEED * beta_gamma / np.sqrt(1 + beta_gamma @ beta_gamma)
        force = field("E", time, position) + np.cross(velocity, field("B", time, position))
        return np.concatenate([velocity, -force * LIGHT_SPEED / REST_EV])

    start = np.r_[case.start[:3], np.divide(case.start[3:], REST_EV)]
    path = solve_ivp(rates, (0, case.seconds), start, "DOP853", rtol=1e-11, atol=1e-13)
    return np.asarray(path.y[:3, -1])


def by_program(case: Case, folder: Path, program: str, steps: int) -> Vector:
    """The same in so many steps."""
    with tempfile.TemporaryDirectory() as name:
        work, options = (
            Path(name),
            " ".join(f"{key}={value}" for key, value in case.options.items()),
        )
        row = " ".join(map(str, case.start))
        (work / "p.txt").write_text(f"x y z px(eV/c) py(eV/c) pz(eV/c) species\n{row} electron\n")
        command = [program, "run", "--particles", "p.txt", "-o", "out.npy", "--dtype", "f64"]
        for letter, file in case.files.items():
            (work / letter).write_text(f'grid "{folder / file}" {options}\n')
            command += ["--efield" if letter == "E" else "--field", letter]
        command += ["--relativistic", "--dt", str(case.seconds / steps), "--num-steps", str(steps)]
        subprocess.run(command, cwd=work, check=True, capture_output=True)
        return np.asarray(np.load(work / "out.npy")[0, -1])


def main() -> None:
    """Prints the error of the last position for each dt."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the particle_sim binary")
    parser.add_argument("maps", type=Path, help="the folder of the maps")
    args = parser.parse_args()
    for name, case in CASES.items():
        folder, program = args.maps.resolve(), str(args.program.resolve())
        exact, counts = by_scipy(case, folder), (500, 1000, 2000)
        errors = [np.linalg.norm(by_program(case, folder, program, n) - exact) for n in counts]
        print(
            name,
            *(f"{case.seconds / n:.1e} s: {e:.2e} m" for n, e in zip(counts, errors, strict=True)),
            sep="; ",
        )
        ratios = np.divide(errors[:-1], errors[1:])
        if not (abs(ratios - 4) < 0.5).all():
            raise SystemExit(f"{name}: the errors fall by {ratios}")


if __name__ == "__main__":
    main()
