# /// script
# dependencies = ["torch"]
# ///
"""Adds PyTorch's time for each case to the JSON file of `primitives bench`."""

import argparse
import json
import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

LEN, WIDTH = 1 << 28, 4096


def launch_of(case: str) -> Callable[[], object]:
    """The same work as the case. PyTorch's scan is inclusive, which costs the same."""
    operation, dtype = case.rsplit("_", 1)
    if dtype in ("i32", "u32"):
        count = 10**8 if operation == "sum" else LEN
        digits = torch.randint(10, (count,), device="cuda", dtype=torch.int32)
        return digits.sum if operation == "sum" else partial(digits.cumsum, 0, dtype=torch.int32)
    floats = torch.float16 if dtype == "f16" else torch.float32
    a, b, c = torch.randn(3, LEN, device="cuda", dtype=floats)
    launches: dict[str, Callable[[], object]] = {
        "sum": a.sum,
        "max": a.max,
        "dot": partial(torch.dot, a, b),
        "lerp": partial(torch.lerp, a, b, 0.3),
        "addcmul": partial(torch.addcmul, a, b, c, value=0.5),
        "addcmul_rows": partial(torch.addcmul, a[:WIDTH], b.view(-1, WIDTH), c[:WIDTH], value=0.5),
        "clip": partial(torch.clamp, a, -1, 1),
    }
    return launches[operation]


def graph_ms(launch: Callable[[], object]) -> float:
    """One launch's median time, by the method of `bench`."""
    launch()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        for _ in range(8):
            launch()
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(22)]
    for mark in marks:
        graph.replay()
        mark.record()
    marks[-1].synchronize()
    return float(statistics.median(map(torch.cuda.Event.elapsed_time, marks, marks[1:]))) / 8


def main() -> None:
    """Times each case of the file."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path)
    path = parser.parse_args().json
    report = json.loads(path.read_text())
    report["rows"] = [row for row in report["rows"] if row["kernel"] != "PyTorch"]
    for case in dict.fromkeys(row["case"] for row in report["rows"]):
        ms = graph_ms(launch_of(case))
        report["rows"].append({"case": case, "kernel": "PyTorch", "ms": ms})
        print(f"{case:18} PyTorch {ms:.4f} ms")
    path.write_text(json.dumps(report, indent=2) + "\n")


if __name__ == "__main__":
    main()
