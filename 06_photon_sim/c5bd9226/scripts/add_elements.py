# /// script
# requires-python = ">=3.11"
# dependencies = ["numpy", "xraylib==4.3.0"]
# ///
"""Adds elements, by their symbols, to the three tables of elements in data/."""

import csv
import sys
from pathlib import Path

import numpy as np
import xraylib

DATA = Path(__file__).parent.parent / "data"
ELECTRON_KEV, KEV_ANGSTROM = 510.999, 12.39842
Row = list[str]


def read(name: str) -> list[Row]:
    """The rows of a table, with its header."""
    with (DATA / name).open(newline="") as file:
        return list(csv.reader(file))


def replace(name: str, z: int, new: list[Row]) -> None:
    """Gives element `z` these rows, in its place among the others."""
    header, *rows = read(name)
    rows = [row for row in rows if int(row[0]) != z] + [[str(z), *row] for row in new]
    rows.sort(key=lambda row: int(row[0]))
    (DATA / name).write_text("".join(",".join(row) + "\n" for row in [header, *rows]))


def edges(z: int) -> list[tuple[float, float]]:
    """The energies just below and above each jump of the photoelectric coefficient."""
    grid = np.geomspace(1.0001, 150, 6000)
    jumps = np.diff([xraylib.CS_Photo(z, energy) for energy in grid]) > 0
    found = []
    for low, high in zip(grid[:-1][jumps], grid[1:][jumps], strict=True):
        start = xraylib.CS_Photo(z, low)
        if xraylib.CS_Photo(z, high) < 1.01 * start:
            continue
        for _ in range(30):
            middle = (low + high) / 2
            low, high = (low, middle) if xraylib.CS_Photo(z, middle) > start else (middle, high)
        found.append((low * (1 - 1e-4), high * (1 + 1e-4)))
    return found


def k_lines(z: int) -> tuple[float, float, float]:
    """The energies of K-alpha and K-beta, and the share of the first."""
    alpha, beta = (xraylib.RadRate(z, line) for line in (xraylib.KA_LINE, xraylib.KB_LINE))
    share = alpha / (alpha + beta)
    return xraylib.LineEnergy(z, xraylib.KA_LINE), xraylib.LineEnergy(z, xraylib.KB_LINE), share


def coefficients(z: int, energy: float, k_edge: tuple[float, float]) -> Row:
    """Those of `cross_sections.csv`. What K lines and scattered photons carry off is not absorbed."""
    photo, compton = xraylib.CS_Photo(z, energy), xraylib.CS_Compt(z, energy)
    alpha, beta, share = k_lines(z)
    jump = xraylib.CS_Photo(z, k_edge[1]) / xraylib.CS_Photo(z, k_edge[0])
    emission = xraylib.FluorYield(z, xraylib.K_SHELL) * (1 - 1 / jump) * (energy >= k_edge[1])
    kept = 1 - emission * (share * alpha + (1 - share) * beta) / energy
    angles = (np.arange(200) + 0.5) * np.pi / 200
    momenta = np.maximum(np.sin(angles / 2) * energy / KEV_ANGSTROM, 0.005)
    law = [
        xraylib.DCS_KN(energy, a) * xraylib.SF_Compt(z, x)
        for a, x in zip(angles, momenta, strict=True)
    ]
    lost = 1 - 1 / (1 + energy / ELECTRON_KEV * (1 - np.cos(angles)))
    absorbed = photo * kept + compton * np.average(lost, weights=law * np.sin(angles))
    return [f"{value:.5g}" for value in (photo, compton, xraylib.CS_Rayl(z, energy), absorbed)]


def add(symbol: str) -> None:
    """Tabulates an element at hydrogen's energies and momenta, and at its own edges."""
    z = xraylib.SymbolToAtomicNumber(symbol)
    jumps = edges(z)
    usual = [float(row[1]) for row in read("cross_sections.csv") if row[0] == "1"]
    points = [(e, e) for e in usual if all(abs(e / low - 1) > 2e-3 for low, _ in jumps)]
    points += [((low + high) / 2, side) for low, high in jumps for side in (low, high)]
    rows = [[f"{at:.6g}", *coefficients(z, side, jumps[-1])] for at, side in sorted(points)]
    replace("cross_sections.csv", z, rows)

    momenta = [row[1] for row in read("scattering_functions.csv") if row[0] == "1"][1:]
    functions = (xraylib.FF_Rayl, xraylib.SF_Compt)
    rows = [[x, *(f"{function(z, float(x)):.5g}" for function in functions)] for x in momenta]
    replace("scattering_functions.csv", z, [["0", str(z), "0"], *rows])

    low, high = jumps[-1]
    jump = xraylib.CS_Photo(z, high) / xraylib.CS_Photo(z, low)
    shell = (xraylib.FluorYield(z, xraylib.K_SHELL), jump, *k_lines(z))
    cells = [symbol, f"{xraylib.AtomicWeight(z):.5g}", f"{(low + high) / 2:.6g}"]
    replace("elements.csv", z, [cells + [f"{value:.5g}" for value in shell]])


if __name__ == "__main__":
    for name in sys.argv[1:]:
        add(name)
