# /// script
# requires-python = ">=3.11"
# dependencies = ["numpy"]
# ///
"""Times the whole job from two FASTQ files to SAM, and to a sorted, duplicate-marked and indexed BAM.

It needs wgsim. The pipelines of bwa and minimap2 run too if they and samtools are on PATH.
"""

import argparse
import json
import shutil
import statistics
import struct
import subprocess
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from compare import THREADS, WGSIM_PARTS

# A NovaSeq gives one of four qualities; these are their shares of 100 bases.
QUALITIES = np.frombuffer(88 * b"F" + 7 * b":" + 4 * b"," + b"#", np.uint8)
LENGTH = 150
GZIP_HEADER = b"\x1f\x8b\x08\0\0\0\0\0\0\x03"
FINISH = (
    f"samtools fixmate -@{THREADS} -u -m - - | samtools sort -@{THREADS} -u"
    f" | samtools markdup -@{THREADS} --write-index - out.bam"
)


def shell(command: str, folder: Path) -> float:
    """The seconds that a pipeline takes in `folder`."""
    start = time.perf_counter()
    subprocess.run(
        ["bash", "-o", "pipefail", "-c", command], cwd=folder, capture_output=True, check=True
    )
    return time.perf_counter() - start


def with_qualities(path: Path, seed: int) -> bytes:
    """The FASTQ file that wgsim wrote, which has one quality for all bases, with a NovaSeq's."""
    text = np.fromfile(path, np.uint8)
    path.unlink()
    places = np.flatnonzero(text == ord("\n"))[3::4, None] - np.arange(1, LENGTH + 1)
    text[places] = QUALITIES[
        np.random.default_rng(seed).integers(100, size=places.shape, dtype=np.uint8)
    ]
    return text.tobytes()


def deflated(text: bytes) -> bytes:
    """A piece of a deflate stream at the level of `gzip -4`, which others may follow."""
    zipper = zlib.compressobj(4, wbits=-15)
    return zipper.compress(text) + zipper.flush(zlib.Z_SYNC_FLUSH)


def simulate(pairs: int, folder: Path) -> None:
    """Writes 1.fq and 2.fq, and each as one gzip member, from parts that are made side by side."""
    flags = f"-N {pairs // WGSIM_PARTS} -1 {LENGTH} -2 {LENGTH} -e 0.005 -r 0.001 -d 400"
    seeds = range(1, WGSIM_PARTS + 1)
    with ThreadPoolExecutor(THREADS) as pool:
        list(
            pool.map(
                shell,
                [f"wgsim -S {n} {flags} genome.fa {n}_1 {n}_2" for n in seeds],
                WGSIM_PARTS * [folder],
            )
        )
        for side in (1, 2):
            texts = list(
                pool.map(
                    with_qualities,
                    [folder / f"{n}_{side}" for n in seeds],
                    [2 * n + side for n in seeds],
                )
            )
            with (folder / f"{side}.fq").open("wb") as plain:
                plain.writelines(texts)
            pieces, checksum = pool.map(deflated, texts), 0
            for text in texts:
                checksum = zlib.crc32(text, checksum)
            trailer = zlib.compressobj(wbits=-15).flush() + struct.pack(
                "<II", checksum, sum(map(len, texts)) % 2**32
            )
            (folder / f"{side}.fq.gz").write_bytes(b"".join([GZIP_HEADER, *pieces, trailer]))


def main() -> None:
    """Prints each job's seconds and the size of its output."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the seq_align executable")
    parser.add_argument("reference", type=Path, help="FASTA, plain or gzip")
    parser.add_argument(
        "folder", type=Path, help="where to work; reads and indexes there are used again"
    )
    parser.add_argument("--pairs", type=int, default=2_000_000)
    parser.add_argument("--device", default="gpu")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--json", type=Path, help="the times, for plot_bench.py")
    args = parser.parse_args()
    folder, rows = args.folder, []
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "2.fq.gz").exists():
        shell(f"zcat -f '{args.reference.resolve()}' > genome.fa", folder)
        simulate(args.pairs, folder)

    def report(program: str, command: str, output: str, runs: int, reads: str = ".fq.gz") -> None:
        times = []
        for _ in range(runs):
            (folder / output).unlink(missing_ok=True)
            times.append(shell(command, folder))
        seconds, size = statistics.median(times[-5:]), (folder / output).stat().st_size
        print(f"{program:22} {reads:6} {output} {seconds:8.3f} s {size / 1e6:7.1f} MB", flush=True)
        case = (
            f"{args.pairs:,} pairs, {reads} to {'SAM' if output == 'out.sam' else 'a finished BAM'}"
        )
        rows.append({"case": case, "kernel": program, "ms": round(1000 * seconds), "bytes": size})

    inputs = "genome.fa 1.fq.gz 2.fq.gz"
    ours = f"'{args.program.resolve()}' mem --device {args.device} -t{THREADS} {inputs}"
    report("seq_align", f"{ours.replace('.fq.gz', '.fq')} -o out.sam", "out.sam", 6, ".fq")
    report("seq_align", f"{ours} -o out.sam", "out.sam", 6)
    report("seq_align", f"{ours} --mark-duplicates -o out.bam", "out.bam", 6)
    for peer, flags in {"minimap2": "-axsr", "bwa": "mem"}.items():
        if args.no_peers or not shutil.which(peer):
            continue
        if peer == "bwa" and not (folder / "genome.fa.sa").exists():
            shell("bwa index genome.fa", folder)
        report(
            f"{peer} and samtools", f"{peer} {flags} -t{THREADS} {inputs} | {FINISH}", "out.bam", 1
        )
    if args.json:
        args.json.write_text(json.dumps({"device": f"{THREADS} CPU threads", "rows": rows}))


if __name__ == "__main__":
    main()
