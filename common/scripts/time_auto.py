"""Times each program's `run` from start to exit on the CPU, the GPU and `--device auto`.

The programs must be on the PATH. Each job has a small size, one at which the devices come close,
and a large one.
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

DEVICES = ("cpu", "gpu", "auto")


@dataclass
class Job:
    """The arguments that make a program's input and that run it. `SIZE` stands for each size."""

    program: str
    sizes: list[str]
    preparations: list[str]
    run: str


JOBS = [
    Job(
        "nf4_dequant",
        ["4096", "16384", "65536"],
        ["gen --rows SIZE --cols 8192 -o weights.bin"],
        "weights.bin -o out.bf16",
    ),
    Job(
        "hadamard_tc",
        ["1024", "16384", "65536"],
        ["gen --shape SIZE,4096 -o x.safetensors"],
        "x.safetensors -o out.safetensors",
    ),
    Job(
        "seq_align",
        ["10000", "300000", "2000000"],
        ["gen reference --length 5M -o ref.fa", "gen reads ref.fa --count SIZE -o reads.fq"],
        "ref.fa reads.fq -o out.txt",
    ),
    Job(
        "photon_sim",
        ["1e7", "2e8", "1e9"],
        ["gen -o course"],
        "--geometry course/geometry.txt --materials course/materials.csv "
        "--source course/source.txt --photons SIZE -o out.raw",
    ),
    Job(
        "trade_planning",
        ["10000", "100000", "500000"],
        ["gen --nodes SIZE -o graph.csr --queries queries.txt"],
        "graph.csr --queries queries.txt -o out.txt",
    ),
    Job(
        "bilateral_filter",
        ["5", "10", "20"],
        ["gen -o frame.raw"],
        "frame.raw --radius SIZE -o out.raw",
    ),
    Job(
        "particle_sim",
        ["10000", "200000", "1000000"],
        ["gen cloud --particles SIZE -o cloud"],
        "--particles cloud/particles.txt --field cloud/field.txt --params cloud/params.txt -o out.bin",
    ),
]


def command_ms(command: str, folder: Path) -> float:
    """The wall time of one command, which finds no output to replace."""
    for output in folder.glob("out.*"):
        output.unlink()
    start = time.perf_counter()
    ran = subprocess.run(command.split(), cwd=folder, capture_output=True, text=True, check=False)
    if ran.returncode:
        raise SystemExit(f"{command}: {ran.stderr}")
    return 1e3 * (time.perf_counter() - start)


def times_ms(job: Job, size: str, devices: list[str], runs: int) -> dict[str, float]:
    """The median on each device. They take turns, after a run that fills the kernel cache."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for preparation in job.preparations:
            command_ms(f"{job.program} {preparation}".replace("SIZE", size), folder)
        run = f"{job.program} run {job.run} --device".replace("SIZE", size)
        if "gpu" in devices:
            command_ms(f"{run} gpu", folder)
        rounds = [{on: command_ms(f"{run} {on}", folder) for on in devices} for _ in range(runs)]
    return {on: statistics.median(times[on] for times in rounds) for on in devices}


def main() -> None:
    """Prints a line for each job and size."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", nargs="+", choices=[job.program for job in JOBS])
    parser.add_argument("--devices", nargs="+", choices=DEVICES, default=DEVICES)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    for job in JOBS:
        for size in job.sizes if job.program in (args.programs or [job.program]) else []:
            times = times_ms(job, size, args.devices, args.runs)
            print(job.program, size, *(f"{on} {ms:.0f}" for on, ms in times.items()), flush=True)


if __name__ == "__main__":
    main()
