# /// script
# dependencies = []
# ///
"""Prints how many frames a second of 4K yuv420p `stream` filters, from start to exit, beside `cat`."""

import argparse
import shlex
import subprocess
import tempfile
import time
from pathlib import Path

WIDTH, HEIGHT = 3840, 2160
RAW_HEADER_BYTES = 12


def main() -> None:
    """Writes a clip, and times the best of several runs of each command."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the bilateral_filter executable")
    parser.add_argument(
        "--frames", type=int, default=1200, help="of 12 MB each, in a temporary file"
    )
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--device", default="gpu")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        still, clip = Path(folder, "still.raw"), Path(folder, "clip.y4m")
        size = f"--size={WIDTH}x{HEIGHT * 3 // 2}"
        subprocess.run([args.program, "gen", size, "--pix-fmt=gray", "-o", still], check=True)
        frame = b"FRAME\n" + still.read_bytes()[RAW_HEADER_BYTES:]
        with clip.open("wb") as file:
            file.write(f"YUV4MPEG2 W{WIDTH} H{HEIGHT} F30:1 C420jpeg\n".encode())
            file.writelines(args.frames * [frame])
        ours, name = (
            shlex.join([args.program, "stream", "--device", args.device]),
            shlex.quote(str(clip)),
        )
        for label, command in {
            "from a cached file": f"{ours} < {name}",
            "between two pipes": f"cat {name} | {ours} | cat",
            "cat between them": f"cat {name} | cat | cat",
        }.items():
            seconds = []
            for _ in range(args.runs):
                start = time.perf_counter()
                subprocess.run(
                    ["bash", "-o", "pipefail", "-c", f"{command} > /dev/null"],
                    capture_output=True,
                    check=True,
                )
                seconds.append(time.perf_counter() - start)
            print(f"{label:20} {args.frames / min(seconds):6.1f}")


if __name__ == "__main__":
    main()
