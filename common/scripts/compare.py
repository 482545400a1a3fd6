# /// script
# dependencies = ["torch"]
# ///
"""Adds PyTorch's time for each case to the JSON file of `primitives bench`."""

import argparse
from functools import partial
from pathlib import Path

import torch
from peers import Launch, add_rows, graph_ms

LEN, WIDTH = 1 << 28, 4096


def launch_of(case: str) -> Launch:
    """The same work as the case. PyTorch's scan is inclusive, which costs the same."""
    operation, dtype = case.rsplit("_", 1)
    if dtype in ("i32", "u32"):
        count = 10**8 if operation == "sum" else LEN
        digits = torch.randint(10, (count,), device="cuda", dtype=torch.int32)
        return digits.sum if operation == "sum" else partial(digits.cumsum, 0, dtype=torch.int32)
    floats = torch.float16 if dtype == "f16" else torch.float32
    a, b, c = torch.randn(3, LEN, device="cuda", dtype=floats)
    launches: dict[str, Launch] = {
        "sum": a.sum,
        "max": a.max,
        "dot": partial(torch.dot, a, b),
        "lerp": partial(torch.lerp, a, b, 0.3),
        "addcmul": partial(torch.addcmul, a, b, c, value=0.5),
        "addcmul_rows": partial(torch.addcmul, a[:WIDTH], b.view(-1, WIDTH), c[:WIDTH], value=0.5),
        "clip": partial(torch.clamp, a, -1, 1),
    }
    return launches[operation]


def main() -> None:
    """Times each case of the file."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path)
    path = parser.parse_args().json
    add_rows(path, ["PyTorch"], lambda case: {"PyTorch": graph_ms([launch_of(case)])})


if __name__ == "__main__":
    main()
