# /// script
# requires-python = ">=3.11"
# dependencies = ["nibabel", "numpy"]
# ///
"""Writes the NIfTI files of tests/data: one marked voxel, at (16, -14, 34) mm, saved four ways."""

from pathlib import Path

import nibabel
import numpy as np

FOLDER = Path(__file__).resolve().parent.parent / "tests" / "data"
# The first index runs along y and the second along x, which makes the indices left-handed.
AFFINE = np.array([[0, 3, 0, 10], [2, 0, 0, -20], [0, 0, 4, 30], [0, 0, 0, 1]], dtype=float)


def main() -> None:
    """Saves each file."""
    labels = np.zeros((4, 3, 2), dtype=np.int16)
    labels[3, 2, 1] = 300
    nibabel.Nifti1Image(labels, AFFINE).to_filename(FOLDER / "sform.nii")

    by_quaternion = nibabel.Nifti1Image(labels.astype(np.float64), None)
    by_quaternion.set_qform(AFFINE, code=1)
    by_quaternion.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"a comment"))
    by_quaternion.to_filename(FOLDER / "qform_left_handed.nii.gz")

    header = nibabel.Nifti1Header(endianness=">")
    header.set_data_dtype(np.uint16)
    scaled = nibabel.Nifti1Image(((labels + 1024) // 2).astype(np.uint16), AFFINE, header)
    scaled.header.set_slope_inter(2, -1024)
    scaled.to_filename(FOLDER / "big_endian_scaled.nii")

    in_metres = nibabel.Nifti1Image(labels[..., None], np.diag([1e-3, 1e-3, 1e-3, 1]) @ AFFINE)
    in_metres.header.set_xyzt_units("meter")
    in_metres.to_filename(FOLDER / "metres_4d.nii")


if __name__ == "__main__":
    main()
