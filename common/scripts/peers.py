"""What the topics' compare.py scripts share: the method of `bench`, and its JSON file."""

import json
import math
import statistics
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

Launch = Callable[[], object]
SAMPLES, MIN_LAUNCHES = 21, 8


def median_ms(launch: Launch) -> float:
    """The median device time of calls that queue work with PyTorch."""
    import torch  # Not every peer needs it.

    marks = [torch.cuda.Event(enable_timing=True) for _ in range(SAMPLES + 1)]
    for mark in marks:
        launch()
        mark.record()
    torch.cuda.synchronize()
    return float(statistics.median(map(torch.cuda.Event.elapsed_time, marks, marks[1:])))


def graph_ms(launches: Sequence[Launch]) -> float:
    """The time of one of `launches`, replayed in turn from a CUDA graph: no Python is in it."""
    import torch

    launches = list(launches) * math.ceil(MIN_LAUNCHES / len(launches))
    launches[0]()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        # Holding the results gives each launch its own output buffer.
        results = [launch() for launch in launches]
    return median_ms(graph.replay) / len(results)


def add_rows(path: Path, peers: Collection[str], times: Callable[[str], dict[str, float]]) -> None:
    """Replaces the rows of `peers` in the file of `bench` by their `times` for each case."""
    report = json.loads(path.read_text())
    ours = [row for row in report["rows"] if row["kernel"] not in peers]
    theirs = []
    for case in dict.fromkeys(row["case"] for row in ours):
        best = min(row["ms"] for row in ours if row["case"] == case)
        for peer, ms in times(case).items():
            print(f"{case:28} {peer} {ms:.4g} ms, ours {best:.4g} ms, {ms / best:.2f}x", flush=True)
            theirs.append({"case": case, "kernel": peer, "ms": ms})
    path.write_text(json.dumps(report | {"rows": ours + theirs}, indent=2) + "\n")
