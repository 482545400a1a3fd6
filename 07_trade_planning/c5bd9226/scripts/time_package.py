# /// script
# requires-python = ">=3.11"
# dependencies = ["numpy", "PyMaxflow", "scikit-image"]
# ///
"""Times the installed package: a photograph's graph cut beside PyMaxflow, and what-if changes."""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import maxflow
import numpy as np
import skimage
import trade_planning
from numpy.typing import NDArray

Costs = NDArray[np.int64]
CHANGES = 21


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


def what_if(graph: Path, source: int, sink: int, device: str) -> None:
    """Doubles arcs of the cut, and closes arcs that carry flow, each followed by a query."""
    words = np.fromfile(graph, dtype="<i4")
    offsets, heads, capacities = np.split(words[2:], [words[0] + 1, words[0] + 1 + words[1]])
    tails = np.repeat(np.arange(words[0]), np.diff(offsets))
    network = trade_planning.Network(tails, heads, capacities, device=device)
    query = partial(network.max_flow, source, sink, flows=False)
    print(f"fresh: {timed(query)[1]:.1f} ms")
    flow, rng = network.max_flow(source, sink), np.random.default_rng(0)
    is_cut = flow.source_side[tails] & ~flow.source_side[heads]

    def change(arc: int, factor: int) -> None:
        network.set_capacity(tails[arc], heads[arc], factor * capacities[arc])
        query()

    for name, is_chosen, factor in ("rise", is_cut, 2), ("fall", flow.flows > 0, 0):
        arcs = rng.permutation(np.flatnonzero(is_chosen))[:CHANGES]
        times = [timed(partial(change, arc, factor))[1] for arc in arcs]
        print(f"{name}: {statistics.median(times):.1f} ms, at most {max(times):.1f}")


def main() -> None:
    """Prints the times."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph", type=Path, help="a CSR file from `gen`")
    parser.add_argument("queries", type=Path, help="its queries, of which the first is taken")
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    photograph(args.device)
    source, sink = map(int, args.queries.read_text().split()[:2])
    what_if(args.graph, source, sink, args.device)


if __name__ == "__main__":
    main()
