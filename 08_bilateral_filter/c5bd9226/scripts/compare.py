# /// script
# dependencies = ["cupy-cuda13x", "numpy", "opencv-contrib-python-headless"]
# ///
"""Runs OpenCV, and NVIDIA's NPP, on the work that bilateral_filter does."""

import argparse
import ctypes
import json
import statistics
import sys
import time
from collections.abc import Callable
from ctypes import c_float, c_int, c_size_t, c_void_p
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

sys.path.append(str(Path(__file__).resolve().parents[3] / "common/scripts"))
from peers import add_rows

SIGMA_SPATIAL, SIGMA_COLOR = 3.0, 30.0
NPP_BORDER_REPLICATE = 2
# Beyond this, timing OpenCV on a 4K frame takes minutes.
MAX_RADIUS = 16


class NppPair(ctypes.Structure):
    """NppiSize and NppiPoint."""

    _fields_ = (("x", c_int), ("y", c_int))


class NppContext(ctypes.Structure):
    """NppStreamContext."""

    _fields_ = (
        ("stream", c_void_p),
        ("device", c_int),
        ("multiprocessors", c_int),
        ("threads_per_multiprocessor", c_int),
        ("threads_per_block", c_int),
        ("shared_bytes", c_size_t),
        ("major", c_int),
        ("minor", c_int),
        ("stream_flags", c_int),
        ("reserved", c_int),
    )


def read_raw(path: Path) -> NDArray[np.uint8]:
    """A course image as [height, width, channels]."""
    width, height, channels = np.fromfile(path, "<i4", 3)
    return np.fromfile(path, "u1", offset=12).reshape(height, width, channels)


def median_ms(work: Callable[[], object]) -> float:
    """The median wall time of 5 calls after a warm-up, as in `bench`."""
    marks = []
    for _ in range(6):
        work()
        marks.append(time.perf_counter())
    return 1e3 * statistics.median(map(float.__sub__, marks[1:], marks))


def opencv_ms(
    image: NDArray[np.uint8 | np.float32], radius: int, spatial: float, color: float
) -> float:
    """OpenCV's time on all threads, with Intel's IPP or without, whichever is faster."""
    work = partial(cv2.bilateralFilter, image, 2 * radius + 1, color, spatial, np.empty_like(image))
    times = []
    for use_ipp in (True, False):
        cv2.ipp.setUseIPP(use_ipp)
        times.append(median_ms(work))
    return min(times)


def joint_ms(image: NDArray[np.uint8], radius: int) -> float:
    """The time of OpenCV's filter with a guide, which is a smoother copy of the image."""
    guide, width = cv2.blur(image, (3, 3)), 2 * radius + 1
    joint = cv2.ximgproc.jointBilateralFilter
    return median_ms(partial(joint, guide, image, width, SIGMA_COLOR, SIGMA_SPATIAL))


def npp_ms(image: NDArray[np.uint8], radius: int) -> float:
    """The time of NPP's kernel. It defines the filter differently, so only its speed compares."""
    import cupy  # Only this needs a GPU.

    height, width, channels = image.shape
    name = f"nppiFilterBilateralGaussBorder_8u_C{channels}R_Ctx"
    function = getattr(ctypes.CDLL("libnppif.so"), name)
    card = cupy.cuda.runtime.getDeviceProperties(0)
    keys = "multiProcessorCount maxThreadsPerMultiProcessor maxThreadsPerBlock sharedMemPerBlock"
    context = NppContext(None, 0, *(card[key] for key in [*keys.split(), "major", "minor"]))
    source = cupy.asarray(image)
    target, size, pitch = cupy.empty_like(source), NppPair(width, height), width * channels
    arguments = (
        *(c_void_p(source.data.ptr), pitch, size, NppPair(0, 0)),
        *(c_void_p(target.data.ptr), pitch, size, radius, 1),
        *(c_float(SIGMA_COLOR**2), c_float(SIGMA_SPATIAL**2), NPP_BORDER_REPLICATE, context),
    )
    launches = 8

    def work() -> None:
        for _ in range(launches):
            if status := function(*arguments):
                raise RuntimeError(f"{name} returned {status}")
        cupy.cuda.runtime.deviceSynchronize()

    return median_ms(work) / launches


def bench(args: argparse.Namespace) -> None:
    """Adds the peers' rows to the JSON file of `bench`, for the raw frame that `gen` writes."""
    frame, has_gpu = read_raw(args.frame), json.loads(args.json.read_text())["ceilings"]
    images = {"rgb": frame, "grey": frame[..., 1:2].copy()}

    def times(case: str) -> dict[str, float]:
        kind, _, radius = case.rpartition("_r")
        if kind == "joint_rgb":
            return {"opencv": joint_ms(frame, int(radius))}
        if kind == "f32_grey":
            floats = images["grey"].astype(np.float32)
            return {"opencv": opencv_ms(floats, int(radius), SIGMA_SPATIAL, SIGMA_COLOR)}
        if kind not in images or int(radius) > MAX_RADIUS:
            return {}
        opencv = {"opencv": opencv_ms(images[kind], int(radius), SIGMA_SPATIAL, SIGMA_COLOR)}
        return opencv | {"npp": npp_ms(images[kind], int(radius))} if has_gpu else opencv

    add_rows(args.json, ["opencv", "npp"], times)


def course(args: argparse.Namespace) -> None:
    """Writes the raw image for `run --reference`, and prints the time for `--baseline-ms`."""
    image = read_raw(args.image)
    print(f"{opencv_ms(image, args.radius, args.sigma_spatial, args.sigma_color):.4f}")
    # IPP truncates instead of rounding on grey images with a radius under 3.
    cv2.ipp.setUseIPP(False)
    out = cv2.bilateralFilter(image, 2 * args.radius + 1, args.sigma_color, args.sigma_spatial)
    args.output.write_bytes(args.image.read_bytes()[:12] + out.tobytes())


def main() -> None:
    """Runs the chosen comparison."""
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    for_bench = commands.add_parser("bench", help=bench.__doc__)
    for_bench.set_defaults(action=bench)
    for_bench.add_argument("json", type=Path)
    for_bench.add_argument("frame", type=Path)
    for_course = commands.add_parser("course", help=course.__doc__)
    for_course.set_defaults(action=course)
    for_course.add_argument("image", type=Path)
    for_course.add_argument("output", type=Path)
    for_course.add_argument("--radius", type=int, default=5)
    for_course.add_argument("--sigma-spatial", type=float, default=SIGMA_SPATIAL)
    for_course.add_argument("--sigma-color", type=float, default=SIGMA_COLOR)
    args = parser.parse_args()
    args.action(args)


if __name__ == "__main__":
    main()
