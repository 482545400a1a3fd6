# /// script
# requires-python = ">=3.11"
# dependencies = ["numpy"]
# ///
"""Runs `seq_align mem` and `bwa mem` on reads from one human chromosome, and grades both.

It needs bwa, wgsim, samtools, bcftools, delly and Picard. Debian's vt-examples has GRCh37's
chromosome 20. What bwa computes is kept in the work folder, so a second run is quick.
"""

import argparse
import csv
import os
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from compare import NOT_PRIMARY, UNMAPPED, grade
from numpy.typing import NDArray

THREADS = len(os.sched_getaffinity(0))
LENGTHS, DIVERGENCES = [50, 100, 150, 250], [0.005, 0.02, 0.05]
EVENTS = [("DEL", 50), ("DEL", 100), ("DEL", 300), ("DEL", 2000), ("DUP", 500), ("INV", 800)]
# Ten of each kind of event, far enough apart not to share pairs.
PATIENT_START, EVENT_SPACING, EVENT_COUNT, DEPTH = 14_000_000, 15_000, 60, 25
REAL_REGION = "10000000-10100000"


def shell(command: str) -> str:
    """What a pipeline prints."""
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command], capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        raise RuntimeError(f"{command}\n{done.stdout}{done.stderr}")
    return done.stdout


def made(name: str, command: str) -> str:
    """A file that `command` prints, unless it is there already."""
    if not Path(name).exists():
        shell(f"({command}) > partial && mv partial {name}")
    return name


@dataclass
class Genome:
    """The chromosome, and the two mappers on it."""

    name: str
    bases: str
    program: str

    def sams(self, label: str, reads: str) -> dict[str, str]:
        """Each mapper's SAM file."""
        arguments = f"mem -t {THREADS} -R '@RG\\tID:1\\tSM:1\\tPL:ILLUMINA' genome.fa {reads}"
        shell(f"{self.program} {arguments} > {label}.ours.sam")
        return {
            "seq_align": f"{label}.ours.sam",
            "bwa": made(f"{label}.bwa.sam", f"bwa {arguments}"),
        }

    def bams(self, label: str, reads: str) -> dict[str, str]:
        """The same, sorted and indexed."""
        sams = self.sams(label, reads)
        for sam in sams.values():
            shell(f"samtools sort -o {sam}.bam {sam} && samtools index {sam}.bam")
        return {mapper: f"{sam}.bam" for mapper, sam in sams.items()}


def simulated(label: str, source: str, pairs: int, length: int, divergence: float) -> list[str]:
    """Pairs with 0.5% errors, from a genome that has the rest of the divergence, a tenth as indels."""
    files = [f"{label}_1.fq", f"{label}_2.fq"]
    if not Path(files[1]).exists():
        flags = f"-S 1 -h -e 0.005 -r {max(divergence - 0.005, 0)} -R 0.1 -d {2 * length + 150}"
        shell(
            f"wgsim {flags} -N {pairs} -1 {length} -2 {length} {source} {' '.join(files)} > /dev/null"
        )
    return files


def report(genome: Genome, label: str, files: list[str], length: int) -> None:
    """Prints both mappers' grades on the first reads alone, and on the pairs."""
    for kind, reads in [("single", files[0]), ("paired", " ".join(files))]:
        grades = (
            grade(Path(sam), length) for sam in genome.sams(f"{label}_{kind}", reads).values()
        )
        print(f"{label:22} {kind}", *grades, sep=" |", flush=True)


def accuracy(genome: Genome, args: argparse.Namespace) -> None:
    """Right, at MAPQ 30, and wrong there: ours, then bwa's."""
    for length in LENGTHS:
        for divergence in DIVERGENCES:
            label = f"{length}_bases_{divergence}"
            report(
                genome, label, simulated(label, "genome.fa", args.pairs, length, divergence), length
            )


def repeat_regions(bases: str) -> dict[str, NDArray[np.bool_]]:
    """Which pieces of 100 bases are in minisatellites, and which in segmental duplications."""
    letters = np.frombuffer(bases.encode(), np.uint8)
    words: NDArray[Any] = np.zeros(len(letters) - 23, np.uint64)
    for offset in range(24):
        words = words << np.uint64(2) | (letters[offset:][: len(words)] >> 1 & 3)
    order = np.argsort(words, kind="stable")
    order = order[letters[order] != ord("N")]
    is_again = words[order[1:]] == words[order[:-1]]
    distances = np.diff(order)
    kinds = np.cumsum(np.r_[0, ~is_again])
    is_rare = np.bincount(kinds)[kinds[1:]] <= 10

    def dense(is_marked: NDArray[np.bool_], pieces: int, share: float) -> NDArray[np.bool_]:
        marks = np.zeros(len(letters) // 100 * 100 + 100, bool)
        marks[order[1:][is_marked]] = marks[order[:-1][is_marked]] = True
        means = np.convolve(marks.reshape(-1, 100).mean(1), np.ones(pieces) / pieces, "same")
        return np.asarray(means > share)

    return {
        "minisatellites": dense(is_again & (distances >= 10) & (distances <= 300), 3, 0.4),
        "duplications": dense(is_again & is_rare & (distances > 5000), 10, 0.5),
    }


def repeats(genome: Genome, args: argparse.Namespace) -> None:
    """The same for reads of 150 bases from each kind of repeat."""
    if not Path("duplications.fa").exists():
        for label, is_in in repeat_regions(genome.bases).items():
            edges = 100 * np.flatnonzero(np.diff(np.r_[False, is_in, False])).reshape(-1, 2)
            spans = [(start - 150, end + 150) for start, end in edges if end - start >= 400]
            Path(f"{label}.fa").write_text(
                "".join(
                    f">{genome.name}@{start}\n{genome.bases[start:end]}\n" for start, end in spans
                )
            )
    for label in ["minisatellites", "duplications"]:
        report(genome, label, simulated(label, f"{label}.fa", args.pairs // 2, 150, 0.006), 150)


def slack(bases: str, kind: str, start: int, end: int) -> int:
    """How far a breakpoint can slide without changing the patient's sequence."""
    pairs: list[Callable[[int], bool]] = (
        [
            lambda n: bases[start + n] + bases[end - 1 - n] in "ATA CGC",
            lambda n: bases[start - 1 - n] + bases[end + n] in "ATA CGC",
        ]
        if kind == "INV"
        else [
            lambda n: bases[start + n] == bases[end + n],
            lambda n: bases[start - 1 - n] == bases[end - 1 - n],
        ]
    )
    return max(next(n for n in range(1000) if not is_same(n)) for is_same in pairs)


def variants(genome: Genome, _: argparse.Namespace) -> None:
    """The planted structural variants that Delly passes, and those with exact breakpoints."""
    bases, patient, planted = genome.bases, [], []
    for number in range(EVENT_COUNT):
        (kind, size), first = EVENTS[number % len(EVENTS)], PATIENT_START + number * EVENT_SPACING
        start = first + EVENT_SPACING // 2
        piece = bases[start : start + size]
        changed = {
            "DEL": "",
            "DUP": 2 * piece,
            "INV": piece[::-1].translate(str.maketrans("ACGT", "TGCA")),
        }
        patient += [bases[first:start], changed[kind], bases[start + size : first + EVENT_SPACING]]
        planted.append((kind, start, start + size))
    span = EVENT_COUNT * EVENT_SPACING
    Path("patient.fa").write_text(
        f">changed\n{''.join(patient)}\n>same\n{bases[PATIENT_START:][:span]}\n"
    )
    files = simulated("patient", "patient.fa", DEPTH * span // 300, 150, 0.006)
    for mapper, bam in genome.bams("patient", " ".join(files)).items():
        shell(f"delly call -g genome.fa -o {bam}.bcf {bam}")
        table = shell(f"bcftools query -i 'FILTER=\"PASS\"' -f '%SVTYPE %POS %END\\n' {bam}.bcf")
        calls = [
            (kind, int(start), int(end)) for kind, start, end in map(str.split, table.splitlines())
        ]
        misses = [
            min(
                (
                    max(abs(own[1] - call[1]), abs(own[2] - call[2]))
                    for call in calls
                    if call[0] == own[0]
                ),
                default=span,
            )
            - slack(bases, *own)
            for own in planted
        ]
        # Delly gives a breakpoint as the base on one side of it or the other.
        found, exact = (sum(miss <= most for miss in misses) for most in (100, 1))
        print(f"{mapper:10} {found} of {EVENT_COUNT} found, {exact} exactly, in {len(calls)} calls")


def primaries(bam: str) -> Iterator[tuple[tuple[str, int], int, int]]:
    """Each placed read's name and side, its position, and its MAPQ."""
    for line in shell(f"samtools view -F {NOT_PRIMARY | UNMAPPED} {bam}").splitlines():
        name, flag, _, position, quality, _ = line.split("\t", 5)
        yield (name, int(flag) & 0xC0), int(position), int(quality)


def real(genome: Genome, args: argparse.Namespace) -> None:
    """NA12878's pairs: agreement with bwa, Genome in a Bottle's variants, and Picard's verdict."""
    bams = genome.bams("real", f"{args.real}/na12878_1.fq.gz {args.real}/na12878_2.fq.gz")
    ours = {read: position for read, position, _ in primaries(bams["seq_align"])}
    sure = [
        ours.get(read) == position
        for read, position, quality in primaries(bams["bwa"])
        if quality >= 30
    ]
    print(f"{100 * sum(sure) / len(sure):.3f}% of bwa's {len(sure)} sure reads are at its position")
    with (args.real / "na12878.giab.tsv").open() as file:
        truth = {
            f"{row['pos']} {row['ref']} {alt}"
            for row in csv.DictReader(file, delimiter="\t")
            for alt in row["alt"].split(",")
        }
    for mapper, bam in bams.items():
        calls = shell(
            f"bcftools mpileup -f genome.fa -r {genome.name}:{REAL_REGION} {bam} | bcftools call -mv"
            " | bcftools norm -m- -f genome.fa | bcftools query -i 'QUAL>=20' -f '%POS %REF %ALT\\n'"
        ).splitlines()
        verdict = shell(f"PicardCommandLine ValidateSamFile -I {bam} -R genome.fa").splitlines()[-1]
        print(
            f"{mapper:10} {len(truth & set(calls))} of {len(truth)} true variants, in {len(calls)} calls; {verdict}"
        )


def main() -> None:
    """Runs the chosen parts."""
    parts = {part.__name__: part for part in (accuracy, repeats, variants, real)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the seq_align executable")
    parser.add_argument("chromosome", type=Path, help="FASTA, plain or gzip")
    parser.add_argument("folder", type=Path, help="where to work")
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--pairs", type=int, default=100_000, help="of each simulated set")
    parser.add_argument(
        "--real", type=lambda path: Path(path).resolve(), help="the folder of NA12878's files"
    )
    args = parser.parse_args()
    program, chromosome = args.program.resolve(), args.chromosome.resolve()
    args.folder.mkdir(parents=True, exist_ok=True)
    os.chdir(args.folder)
    header, _, lines = (
        Path(made("genome.fa", f"zcat -f '{chromosome}'")).read_text().partition("\n")
    )
    made("indexed", "bwa index genome.fa && samtools faidx genome.fa")
    genome = Genome(header[1:].split()[0], lines.replace("\n", "").upper(), f"'{program}'")
    for part in args.parts:
        print(f"\n{parts[part].__doc__}")
        parts[part](genome, args)


if __name__ == "__main__":
    main()
