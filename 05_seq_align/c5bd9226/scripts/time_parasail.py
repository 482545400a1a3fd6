# /// script
# dependencies = ["parasail"]
# ///
"""Times parasail on as many Smith-Waterman cells as `bench`'s exhaustive case, on all threads.

It finds scores alone, with the fastest of parasail's vector routines.
"""

import argparse
import os
import random
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import parasail

GENOME_BASES, READ_BASES = 4_640_000, 150
# parasail's cost of opening a gap includes its first base.
GAP_OPEN, GAP_EXTEND = 7, 1
# Its scan in 8 bits cannot hold these scores.
ROUTINES = ["sw_striped_8", "sw_striped_16", "sw_scan_16"]


def align_ms(routine: Callable[..., Any], reads: list[str], genome: bytes) -> float:
    """The wall time of all `reads`, which must each be found without an error."""
    matrix = parasail.matrix_create("ACGT", 1, -4)
    start = time.perf_counter()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        found = pool.map(lambda read: routine(read, genome, GAP_OPEN, GAP_EXTEND, matrix), reads)
        scores = {result.score for result in found}
    if scores != {READ_BASES}:
        raise SystemExit(f"{routine.__name__} gave the scores {scores}")
    return 1e3 * (time.perf_counter() - start)


def main() -> None:
    """Prints the routine and its time."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=float, default=1e12)
    count = max(1, round(parser.parse_args().cells / (GENOME_BASES * READ_BASES)))
    random.seed(0)
    genome = bytes(random.choices(b"ACGT", k=GENOME_BASES))
    starts = random.sample(range(GENOME_BASES - READ_BASES), count)
    reads = [genome[start : start + READ_BASES].decode() for start in starts]
    trials = [
        (align_ms(getattr(parasail, name), reads[:32], genome), name) for name in ROUTINES * 3
    ]
    best = min(trials)[1]
    print(f"{best}: {align_ms(getattr(parasail, best), reads, genome):.0f} ms")


if __name__ == "__main__":
    main()
