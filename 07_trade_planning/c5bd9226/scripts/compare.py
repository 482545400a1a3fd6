# /// script
# requires-python = ">=3.11"
# dependencies = ["numpy", "ortools"]
# ///
"""Times OR-Tools and the CPU path on the hard query of generated networks, and compares values."""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from ortools.graph.python import max_flow

SAMPLES = ["uniform", "rmat", "grid", "rmf"]


def with_or_tools(graph: Path, source: int, sink: int) -> tuple[int, float]:
    """The value, and the seconds of `solve`, which also arranges the arcs and returns excess."""
    words = np.fromfile(graph, dtype="<i4")
    nodes, arcs = words[:2]
    offsets, heads, capacities = np.split(words[2:], [nodes + 1, nodes + 1 + arcs])
    tails = np.repeat(np.arange(nodes, dtype=np.int32), np.diff(offsets))
    solver = max_flow.SimpleMaxFlow()
    solver.add_arcs_with_capacity(tails, heads, capacities.astype(np.int64))
    start = time.perf_counter()
    solver.solve(source, sink)
    return solver.optimal_flow(), time.perf_counter() - start


def with_ours(program: str, graph: Path, source: int, sink: int) -> tuple[int, float]:
    """The value, and the seconds of the whole run on one thread, with a flow and its proof."""
    log = graph.with_suffix(".json")
    flags = f"--source {source} --sink {sink} --device cpu --threads 1 --verify".split()
    command = [program, "run", str(graph), "--log", str(log), *flags]
    line = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return int(line.split()[2]), json.loads(log.read_text())["total_time_ms"] / 1e3


def main() -> None:
    """Prints a row for each network."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the trade_planning binary")
    parser.add_argument("samples", nargs="*", default=SAMPLES)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        graph, queries = Path(folder, "g.csr"), Path(folder, "q.txt")
        for sample in args.samples:
            subprocess.run(
                [args.program, "gen", sample, "-o", graph, "--queries", queries], check=True
            )
            source, sink = map(int, queries.read_text().split()[:2])
            value, ours = with_ours(args.program, graph, source, sink)
            expected, theirs = with_or_tools(graph, source, sink)
            if value != expected:
                raise SystemExit(f"{sample}: the flow is {value}, but {expected} by OR-Tools")
            print(f"{sample}: {value} in {ours:.1f} s; OR-Tools {theirs:.1f} s", flush=True)


if __name__ == "__main__":
    main()
