# /// script
# requires-python = ">=3.11"
# dependencies = ["numpy>=1.26", "matplotlib>=3.8"]
# ///
"""Shows a trajectory file as an interactive 3-D page, a GIF or a PNG. Needs no display."""

import argparse
import sys
import tempfile
from pathlib import Path

import page
from tracks import Selection, load


def positive(text: str) -> int:
    """Parses a count of at least 1."""
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_arguments() -> argparse.Namespace:
    """The command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("trajectory", type=Path, help="what `run -o` wrote: the course's layout, or .npy")
    add("-o", "--output", type=Path, help=".html, .gif or .png [default: TRAJECTORY as .html]")
    add("--scene", type=Path, help="what `run --scene` wrote: charges, times and outlines")
    add("--particles", type=Path, help="the charges alone, from the course's particle file")
    add("--hits", type=Path, help="what `run --hits` wrote; needs --scene")
    add("--focus", type=int, metavar="N", help="fit the view to particle N, counted from 0")
    add("--title", help="[default: the trajectory's name]")
    add("--trail", type=positive, metavar="N", help="records behind each particle")
    add("--max-particles", type=positive, default=5000, metavar="N", help="[default: 5000]")
    add("--max-records", type=positive, default=4000, metavar="N", help="[default: 4000]")
    add("--frames", type=positive, default=80, metavar="N", help="of a GIF [default: 80]")
    add("--view", type=float, nargs=2, metavar=("ELEVATION", "AZIMUTH"))
    arguments = parser.parse_args()
    arguments.output = arguments.output or arguments.trajectory.with_suffix(".html")
    if arguments.output.suffix.lower() not in (".html", ".gif", ".png"):
        parser.error("the output's name must end in .html, .gif or .png")
    if arguments.hits and not arguments.scene:
        parser.error("--hits needs the times of --scene")
    return arguments


def visualize(arguments: argparse.Namespace) -> None:
    """Writes the output, whole or not at all."""
    selection = Selection(arguments.max_particles, arguments.max_records, arguments.focus)
    tracks = load(
        arguments.trajectory, selection, arguments.scene, arguments.particles, arguments.hits
    )
    output: Path = arguments.output
    title = arguments.title or arguments.trajectory.stem
    with tempfile.TemporaryDirectory(dir=output.parent, prefix=".partial-") as folder:
        partial = Path(folder) / output.name
        if output.suffix.lower() == ".html":
            text = page.render(tracks, title, arguments.trail, arguments.view)
            partial.write_text(text, encoding="utf-8")
        else:
            import picture  # The page does without Matplotlib.

            frames = arguments.frames if output.suffix.lower() == ".gif" else None
            picture.save(
                tracks, partial, title, arguments.trail, arguments.view or (20, -60), frames
            )
        partial.replace(output)
    print(f"{output}: {tracks.description}", file=sys.stderr)
    if tracks.skipping:
        print(tracks.skipping, file=sys.stderr)


if __name__ == "__main__":
    try:
        visualize(parse_arguments())
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")
