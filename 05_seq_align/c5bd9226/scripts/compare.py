# /// script
# requires-python = ">=3.11"
# dependencies = []
# ///
"""Times seq_align, and the peers that are on PATH, on reads from wgsim, and grades their SAM."""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

THREADS = len(os.sched_getaffinity(0))
WGSIM_PARTS = 16
TOLERANCE = 20
UNMAPPED, REVERSE, NOT_PRIMARY = 0x4, 0x10, 0x900


def run(command: list[str], output: Path) -> float:
    """The seconds that `command` takes to write `output`."""
    output.unlink(missing_ok=True)
    with output.open("wb") as file:
        start = time.perf_counter()
        subprocess.run(command, stdout=file, stderr=subprocess.DEVNULL, check=True)
        return time.perf_counter() - start


def simulate(reference: Path, count: int, length: int, folder: Path) -> list[Path]:
    """The files of `count` pairs, made in parts side by side."""

    def part(seed: int) -> list[Path]:
        files = [folder / f"part{seed}_{side}.fq" for side in (1, 2)]
        flags = f"-e 0.01 -r 0.001 -R 0.3 -1 {length} -2 {length} -N {count // WGSIM_PARTS}"
        command = ["wgsim", *flags.split(), f"-S{seed}", str(reference), *map(str, files)]
        run(command, folder / f"variants{seed}")
        return files

    with ThreadPoolExecutor(THREADS) as pool:
        parts = list(pool.map(part, range(1, WGSIM_PARTS + 1)))
    joined = [folder / "reads_1.fq", folder / "reads_2.fq"]
    for side, path in enumerate(joined):
        run(["cat", *(str(files[side]) for files in parts)], path)
    return joined


def leading_clip(cigar: str) -> int:
    """The bases before the first that is aligned."""
    return int(clip[1]) if (clip := re.match(r"(\d+)S", cigar)) else 0


def grade(sam: Path, length: int) -> str:
    """The part of the reads that is right, the part with MAPQ 30, and how many of those are wrong."""
    reads = right = sure = surely_wrong = 0
    with sam.open() as lines:
        for line in lines:
            if line.startswith("@"):
                continue
            name, flags, contig, position, quality, cigar, _ = line.split("\t", 6)
            flag = int(flags)
            if flag & NOT_PRIMARY:
                continue
            origin, left, last, *_ = name.rsplit("_", 5)
            # Reads from a piece of a contig have its offset after an @.
            origin, _, offset = origin.partition("@")
            start = int(offset or 0) + (int(last) - length + 1 if flag & REVERSE else int(left))
            start += leading_clip(cigar)
            is_near = contig == origin and abs(int(position) - start) <= TOLERANCE
            is_right, is_sure = is_near and not flag & UNMAPPED, int(quality) >= 30
            reads += 1
            right += is_right
            sure += is_sure
            surely_wrong += is_sure and not is_right
    return f"{100 * right / reads:8.3f}% {100 * sure / reads:8.3f}% {surely_wrong:6}"


def main() -> None:
    """Prints a row for each program."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the seq_align executable")
    parser.add_argument("reference", type=Path, help="plain FASTA")
    parser.add_argument("--count", type=int, default=2_000_000, help="reads or pairs")
    parser.add_argument("--length", type=int, default=150)
    parser.add_argument("--paired", action="store_true")
    parser.add_argument("--devices", nargs="+", default=["gpu", "cpu"])
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--json", type=Path, help="the times, for plot_bench.py")
    args = parser.parse_args()
    rows = []

    def report(program: str, seconds: float, sam: Path) -> None:
        print(f"{program:14} {seconds:8.3f} {grade(sam, args.length)}", flush=True)
        case = f"{args.count:,} {'pairs' if args.paired else 'reads'}, FASTQ to SAM"
        rows.append({"case": case, "kernel": program, "ms": round(1000 * seconds)})

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        reference, sam = str(shutil.copy(args.reference, folder / "genome.fa")), folder / "out.sam"
        files = simulate(args.reference, args.count, args.length, folder)
        inputs = [reference, *map(str, files[: 1 + args.paired])]
        print(f"{'program':14} {'seconds':>8} {'right':>9} {'MAPQ 30':>9} {'wrong':>6}")
        for device in args.devices:
            command = [args.program, "map", "--device", device, *inputs]
            seconds = statistics.median([run(command, sam) for _ in range(4)][1:])
            report(f"seq_align {device}", seconds, sam)
        for peer, flags in {"strobealign": [], "minimap2": ["-axsr"], "bwa": ["mem"]}.items():
            if args.no_peers or not shutil.which(peer):
                continue
            if peer == "bwa":
                run(["bwa", "index", reference], sam)
            report(peer, run([peer, *flags, f"-t{THREADS}", *inputs], sam), sam)
    if args.json:
        args.json.write_text(json.dumps({"device": f"{THREADS} CPU threads", "rows": rows}))


if __name__ == "__main__":
    main()
