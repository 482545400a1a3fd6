import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from bilateral_filter import bilateral_filter

OPENCV_FLAGS = [
    "-d",
    "7",
    "--sigmaColor",
    "40",
    "--sigmaSpace",
    "2",
    "--sigma-units",
    "native",
    "--device",
    "cpu",
]
FILES = [
    *[
        (name, np.uint8, channels)
        for name, channels in [
            ("a.tif", 1),
            ("a.tiff", 4),
            ("a.bmp", 1),
            ("a.bmp", 3),
            ("a.webp", 3),
            ("a.pgm", 1),
            ("a.ppm", 3),
            ("a.npy", 4),
        ]
    ],
    *[
        (name, np.uint16, channels)
        for name, channels in [("a.tif", 1), ("a.tif", 3), ("a.pgm", 1), ("a.ppm", 3), ("a.npy", 1)]
    ],
    *[(name, np.float32, channels) for name in ["a.tif", "a.pfm", "a.npy"] for channels in [1, 3]],
]


def save(name, image):
    if name.endswith(".npy"):
        np.save(name, image)
    else:
        # OpenCV's own choice for float colour is a lossy one.
        cv2.imwrite(name, image, [cv2.IMWRITE_TIFF_COMPRESSION, 8] if ".tif" in name else [])


def load(name):
    return np.load(name) if name.endswith(".npy") else cv2.imread(name, cv2.IMREAD_UNCHANGED)


@pytest.mark.parametrize("name, dtype, channels", FILES)
def test_files_of_other_programs_come_back_filtered_or_are_refused_if_cut(
    name, dtype, channels, program, picture
):
    image = picture(dtype, channels)
    if channels == 4:
        image[..., 3] = 255
    save(name, image)
    program("run", name, "-o", f"out_{name}", *OPENCV_FLAGS)
    ours = load(f"out_{name}")
    assert ours.dtype == dtype
    np.testing.assert_allclose(ours, bilateral_filter(image, 7, 40, 2), rtol=1e-6)
    whole = Path(name).read_bytes()
    for tenths in (1, 5, 9):
        Path(name).write_bytes(whole[: len(whole) * tenths // 10])
        program("run", name, "-o", f"cut_{name}", refusal=name)


def test_depth_keeps_its_steps_and_holes(program):
    depth = np.full((24, 40), 1000, np.uint16)
    depth[:, 20:], depth[10, 10] = 1500, 0
    save("depth.png", depth)
    program("run", "depth.png", "-o", "out.png", "--sigma-units=native", "--no-data=0")
    assert np.array_equal(load("out.png"), depth)
    program("run", "depth.png", "-o", "out.png")
    assert load("out.png")[10, 10] > 900


def test_transparent_pixels_weigh_nothing_on_request(program):
    cutout = np.zeros((20, 20, 4), np.uint8)
    cutout[6:14, 6:14] = (40, 40, 40, 255)
    save("in.png", cutout)
    program("run", "in.png", "-o", "out.png", "--sigma-color=75", "--skip-transparent")
    assert np.array_equal(load("out.png"), cutout)
    program("run", "in.png", "-o", "out.png", "--sigma-color=75")
    assert load("out.png")[6, 6, 0] < 30


def test_a_png_keeps_what_it_says_about_colour(program, picture):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    chunks = (
        chunk(b"cICP\x09\x10\0\1") + chunk(b"gAMA\0\0\xb1\x8f") + chunk(b"cHRM" + bytes(range(32)))
    )
    plain = cv2.imencode(".png", picture(np.uint16, 3))[1].tobytes()
    Path("in.png").write_bytes(plain[:33] + chunks + plain[33:])
    program("run", "in.png", "-o", "out.png")
    assert chunks in Path("out.png").read_bytes() and load("out.png").shape == (48, 75, 3)
    assert "colour space" in program("run", "in.png", "-o", "out.tif")


def test_each_image_of_a_folder_finds_its_guide(program, picture):
    for folder in ("depth", "photos"):
        Path(folder).mkdir()
    for n in range(3):
        save(f"depth/{n}.npy", picture(np.float32, 1, n))
        save(f"photos/{n}.png", picture(np.uint8, 3, 9 + n))
    program("run", "depth", "--guide", "photos", "--passes=2", "-o", "out", *OPENCV_FLAGS)
    for n in range(3):
        expected = bilateral_filter(
            load(f"depth/{n}.npy"), 7, 40, 2, guide=load(f"photos/{n}.png"), passes=2
        )
        assert np.array_equal(load(f"out/{n}.npy"), expected)
    Path("photos/1.png").unlink()
    program("run", "depth", "--guide", "photos", "-o", "other", refusal='0 images are called "1"')


def test_doubtful_files_are_named(program, picture):
    grey = picture(np.uint8, 1)
    np.save("wide.npy", grey / 255)
    notes = program("run", "wide.npy", "-o", "out.pfm")
    assert "float64" in notes and "no edge will be kept" in notes
    Path("big.pfm").write_bytes(b"Pf\n1 2\n1.0\n" + struct.pack(">2f", 1, 100))
    program("run", "big.pfm", "-o", "out.npy", "--sigma-color=0")
    assert load("out.npy").tolist() == [[100], [1]]
    cv2.imwritemulti("stack.tif", [grey, grey])
    np.save("signed.npy", grey.astype(np.int16))
    np.save("planes.npy", np.stack([grey] * 3))
    Path("12.pgm").write_bytes(b"P5 1 1 4095\n\0\1")
    for name, words in [
        ("stack.tif", "several pages"),
        ("signed.npy", "I16"),
        ("planes.npy", "shape"),
        ("12.pgm", "4095"),
        ("wide.npy", "cannot hold"),
    ]:
        program("run", name, "-o", "out.png", refusal=words)
    program("run", "wide.npy", "-o", "out.npy", "--adaptive", refusal="adaptive")
