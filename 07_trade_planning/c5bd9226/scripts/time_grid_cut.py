# /// script
# requires-python = ">=3.11"
# dependencies = ["numpy", "PyMaxflow", "scikit-image"]
# ///
"""Times the installed package's graph cut of a photograph, beside PyMaxflow."""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import maxflow
import numpy as np
import skimage
import trade_planning
from numpy.typing import NDArray

Costs = NDArray[np.int64]


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    """Its result and its milliseconds."""
    start = time.perf_counter()
    return work(), 1e3 * (time.perf_counter() - start)


def by_pymaxflow(source_caps: Costs, sink_caps: Costs, weights: list[Costs]) -> tuple[int, Any]:
    """The same cut, from arrays to mask."""
    graph = maxflow.Graph[int](source_caps.size, 2 * source_caps.size)
    cells = graph.add_grid_nodes(source_caps.shape)
    down, right = np.zeros((2, 3, 3))
    down[2, 1] = right[1, 2] = 1
    graph.add_grid_edges(cells, np.pad(weights[0], [(0, 1), (0, 0)]), down, symmetric=True)
    graph.add_grid_edges(cells, np.pad(weights[1], [(0, 0), (0, 1)]), right, symmetric=True)
    graph.add_grid_tedges(cells, source_caps, sink_caps)
    return graph.maxflow(), graph.get_grid_segments(cells)


def photograph(device: str) -> None:
    """The README's example, and the same with stronger smoothing, which is harder."""
    photo = skimage.data.camera().astype(int)
    for smoothing in (200, 5000):
        weights = [smoothing // (1 + abs(np.diff(photo, axis=axis))) for axis in (0, 1)]
        problem = abs(photo - 30), abs(photo - 180), weights
        cuts: dict[str, Callable[..., Any]] = {
            "ours": partial(trade_planning.grid_cut, device=device),
            "PyMaxflow": by_pymaxflow,
        }
        costs = set()
        for name, cut in cuts.items():
            runs = [timed(partial(cut, *problem)) for _ in range(7)]
            costs |= {cost for (cost, _), _ in runs}
            print(
                f"smoothing {smoothing}, {name}: {statistics.median(ms for _, ms in runs):.1f} ms"
            )
        if len(costs) != 1:
            raise SystemExit(f"the costs differ: {costs}")


def main() -> None:
    """Prints the times."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    photograph(args.device)


if __name__ == "__main__":
    main()
