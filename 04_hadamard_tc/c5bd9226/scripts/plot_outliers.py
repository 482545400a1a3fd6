# /// script
# dependencies = ["matplotlib", "numpy"]
# ///
"""Draws a row of activations and its INT4 codes, as it is and rotated. The program computes both."""

import argparse
import subprocess
import tempfile
from pathlib import Path
from typing import TypeAlias

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

VARIANTS = {"As it is": ["--block", "1"], "Rotated": ["--sign-seed", "0"]}
VALUE_COLOUR, CODE_COLOUR = "#9aa3ab", "#2a7f3f"

Rows: TypeAlias = NDArray[np.float32]


def values_and_decoded(program: Path, activations: Path, flags: list[str]) -> tuple[Rows, Rows]:
    """The rows after `run` with `flags`, and what their INT4 codes stand for."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run = [str(program), "run", str(activations), *flags]
        subprocess.run([*run, "-o", folder / "values.npy"], check=True)
        subprocess.run([*run, "--quant", "int4", "-o", folder / "codes.npy"], check=True)
        values, packed = np.load(folder / "values.npy"), np.load(folder / "codes.npy")
        codes = np.stack([packed << 4, packed], axis=-1).view(np.int8) >> 4
        decoded = codes.reshape(values.shape) * np.load(folder / "codes_scale.npy")
    width = values.shape[-1]
    return values.reshape(-1, width).astype(np.float32), decoded.reshape(-1, width)


def main() -> None:
    """One panel for each variant: the last row, under the error of all rows."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("activations", type=Path, help="a .npy file")
    parser.add_argument("picture", type=Path)
    args = parser.parse_args()
    figure = Figure(figsize=(10, 2.9), layout="constrained")
    for axes, (name, flags) in zip(figure.subplots(1, 2), VARIANTS.items(), strict=True):
        values, decoded = values_and_decoded(args.program, args.activations, flags)
        error = np.linalg.norm(decoded - values) / np.linalg.norm(values)
        axes.plot(values[-1], color=VALUE_COLOUR, linewidth=0.4, label="value")
        axes.plot(decoded[-1], ".", color=CODE_COLOUR, markersize=2.5, label="in INT4")
        axes.set(title=f"{name}: INT4 error {error:.0%}", xlabel="channel")
        axes.spines[["top", "right"]].set_visible(False)
    # Matplotlib takes this place, but its type hints do not list it.
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right", frameon=False)  # type: ignore[call-overload]
    figure.savefig(args.picture, dpi=100)


if __name__ == "__main__":
    main()
