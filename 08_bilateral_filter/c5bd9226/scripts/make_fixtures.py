# /// script
# dependencies = ["numpy", "opencv-python-headless", "pillow"]
# ///
"""Writes tests/data/patch.png again as other software saves it, for the tests of the readers."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageCms

DATA = Path(__file__).parent.parent / "tests/data"
EXIF_ORIENTATION, TURN_CLOCKWISE = 0x0112, 6


def main() -> None:
    """Writes the files into tests/data/saved."""
    saved = DATA / "saved"
    saved.mkdir(exist_ok=True)
    patch = Image.open(DATA / "patch.png")

    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    exif = Image.Exif()
    exif[EXIF_ORIENTATION] = TURN_CLOCKWISE
    sideways = patch.transpose(Image.Transpose.ROTATE_90)
    sideways.save(saved / "phone.jpg", quality=100, subsampling=0, exif=exif, icc_profile=profile)
    patch.save(saved / "progressive.jpg", quality=100, subsampling=0, progressive=True)
    patch.convert("CMYK").save(saved / "cmyk.jpg", quality=100)
    patch.quantize(256).save(saved / "palette.png")
    patch.save(saved / "animated.png", save_all=True, append_images=[patch.rotate(180)])

    # The high byte is the sample, and the low byte is 1.
    cv2.imwrite(str(saved / "deep.png"), np.asarray(patch)[..., ::-1].astype("u2") * 256 + 1)


if __name__ == "__main__":
    main()
