"""Times a change and its query in the stream of `run --queries -`, beside a fresh query."""

import argparse
import csv
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

CHANGES = 11


def changes(table: Path, factor: int) -> list[str]:
    """Lines that multiply the capacities of some random arcs of `table`."""
    with table.open() as file:
        rows = list(csv.DictReader(file))
    chosen = random.Random(0).sample(rows, min(CHANGES, len(rows)))
    return [f"set {row['from']} {row['to']} {factor * int(row['capacity'])}\n" for row in chosen]


def report(program: str, sample: str, device: str, folder: Path) -> str:
    """A rise doubles an arc of the cut, and a fall closes an arc that carries flow."""
    graph, queries, flows, cut = (folder / name for name in ("g.csr", "q", "f.csv", "c.csv"))
    subprocess.run([program, "gen", sample, "-o", graph, "--queries", queries], check=True)
    source, sink = queries.read_text().split()[:2]
    run = [program, "run", str(graph), "--device", device]
    outputs = ["--flows", str(flows), "--cut", str(cut)]
    subprocess.run([*run, "--source", source, "--sink", sink, *outputs], check=True)
    pipe = subprocess.PIPE
    with subprocess.Popen([*run, "--queries", "-"], stdin=pipe, stdout=pipe, bufsize=0) as server:

        def query_ms(change: str) -> float:
            assert server.stdin and server.stdout
            start = time.perf_counter()
            server.stdin.write(f"{change}{source} {sink}\n".encode())
            if not server.stdout.readline():
                raise SystemExit("the program has ended")
            return 1e3 * (time.perf_counter() - start)

        query_ms("")
        kinds = {"fresh": [""], "rise": changes(cut, 2), "fall": changes(flows, 0)}
        times = {kind: statistics.median(map(query_ms, lines)) for kind, lines in kinds.items()}
    return ", ".join(f"{kind} {ms:.2f} ms" for kind, ms in times.items())


def main() -> None:
    """Prints the medians for each network."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the trade_planning binary")
    parser.add_argument("samples", nargs="*", default=["course", "grid"])
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    for sample in args.samples:
        with tempfile.TemporaryDirectory() as folder:
            print(f"{sample}: {report(args.program, sample, args.device, Path(folder))}")


if __name__ == "__main__":
    main()
