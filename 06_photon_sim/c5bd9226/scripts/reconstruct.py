# /// script
# requires-python = ">=3.11"
# dependencies = ["itk-rtk", "matplotlib", "numpy"]
# ///
"""Reconstructs a slice of samples/head_cone_beam.toml with RTK's FDK, and checks its tissues."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import itk
import numpy as np
from numpy.typing import NDArray

SCENE = Path(__file__).parent.parent / "samples" / "head_cone_beam.toml"
VOXELS, VOXEL_MM, LIMIT_HU = 320, 0.7, 10
# A point of each tissue, as x and z in mm in the slice at y = 2 cm.
PLACES = {"brain": (-28, -10), "blood_clot": (28, -10), "cortical_bone": (0, 87.2)}


def run(*command: str | Path) -> None:
    """Runs the program, and shows its notes only if it fails."""
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(done.stderr)


def attenuation(program: str, folder: Path, material: str) -> float:
    """That of a material per mm, from a pencil beam through 1 cm of it."""
    scene = folder / "sheet.toml"
    scene.write_text(
        "source = { type = 'pencil', position = [0, 0, -9], energy = 70 }\n"
        "detector = { centre = [0, 0, 9], size = 1, pixels = 1 }\n"
        f"shape = [{{ type = 'slab', thickness = 1, material = '{material}' }}]\n"
    )
    run(program, "trace", scene, "-o", folder / material)
    return float(np.load(folder / material / "attenuation.npy").item()) / 10


def reconstruct(folder: Path) -> NDArray[np.float32]:
    """The attenuation per mm in the plane of the orbit, by z and x."""
    reader = itk.ThreeDCircularProjectionGeometryXMLFileReader.New()
    reader.SetFilename(str(folder / "geometry.xml"))
    reader.GenerateOutputInformation()
    empty = itk.image_from_array(np.zeros((VOXELS, 1, VOXELS), np.float32))
    corner = (1 - VOXELS) / 2 * VOXEL_MM
    empty.SetOrigin([corner, 0, corner])
    empty.SetSpacing([VOXEL_MM] * 3)
    fdk = itk.FDKConeBeamReconstructionFilter[type(empty)].New()
    fdk.SetInput(0, empty)
    fdk.SetInput(1, itk.imread(str(folder / "projections.mha")))
    fdk.SetGeometry(reader.GetOutputObject())
    fdk.Update()
    return np.asarray(itk.array_from_image(fdk.GetOutput()))[:, 0]


def main() -> None:
    """Prints each tissue's CT number beside its true one."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the photon_sim binary")
    parser.add_argument("--picture", help="a PNG of the slice")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        flags = ["--projections", "traced"]
        run(args.program, "scan", SCENE, "-o", folder / "scan", *flags)
        water = attenuation(args.program, folder, "water")
        truths = {tissue: attenuation(args.program, folder, tissue) for tissue in PLACES}
        numbers = 1000 * (reconstruct(folder / "scan") / water - 1)
    z, x = (np.indices(numbers.shape) - (VOXELS - 1) / 2) * VOXEL_MM
    for tissue, (middle_x, middle_z) in PLACES.items():
        found = numbers[(abs(x - middle_x) < 4) & (abs(z - middle_z) < 1.5)].mean()
        truth = 1000 * (truths[tissue] / water - 1)
        print(f"{tissue}: {found:.1f} HU, truly {truth:.1f}")
        if not abs(found - truth) <= LIMIT_HU:
            raise SystemExit(f"that is off by more than {LIMIT_HU} HU")
    if args.picture:
        from matplotlib import pyplot

        pyplot.imsave(args.picture, numbers, cmap="gray", vmin=-20, vmax=120)


if __name__ == "__main__":
    main()
