"""Reading the outputs of `run`, and choosing as much of them as can be drawn."""

import csv
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# More points make a page of over 40 MB.
MAX_POINTS = 2_500_000
MAX_HITS = 200_000
# By the sign of the charge, and by the role of an outline.
COLOURS = {
    "+": "#ff7a59",
    "-": "#4db8ff",
    "0": "#c9d1d9",
    "field": "#8a7fd4",
    "detector": "#4fd18b",
    "aperture": "#d9b44a",
    "hit": "#fff3b0",
    "background": "#0d1117",
}


@dataclass(frozen=True)
class Selection:
    """How much to show, and a particle that must be among it."""

    max_particles: int
    max_records: int
    focus: int | None


@dataclass
class Tracks:
    """The part of a run that is shown."""

    # (particles, records, 3), in m.
    points: Array
    # Each particle's number in the file.
    numbers: Array
    # Its place in `numbers`.
    focus: int | None
    # The file's records in one of these.
    stride: int
    description: str
    # "+", "-" or "0" for each particle.
    charges: str | None = None
    seconds_per_record: float | None = None
    outlines: list[dict[str, Any]] = field(default_factory=list)
    # Rows of x, y, z, the record and the particle's place.
    hits: Array = field(default_factory=lambda: np.empty((0, 5)))

    @property
    def usual_trail(self) -> int:
        """Records behind each particle: the more particles, the fewer."""
        particles, records, _ = self.points.shape
        return max(2, int(records * min(1, max(0.04, 50 / particles))))


@contextmanager
def blaming(path: Path, expected: str) -> Iterator[None]:
    """Turns whatever a malformed file causes into one message that names it."""
    try:
        yield
    except (ValueError, LookupError, TypeError, EOFError, csv.Error) as cause:
        raise ValueError(f"{path}: expected {expected}: {cause}") from cause


def open_trajectory(path: Path) -> Array:
    """Maps the file, so that only the part that is shown is read."""
    with blaming(path, "a trajectory"):
        array: Array
        if path.suffix.lower() == ".npy":
            array = np.load(path, mmap_mode="r")
        else:
            particles, records = map(int, np.fromfile(path, "<i4", count=2))
            size, actual = 8 + 12 * particles * records, path.stat().st_size
            if size != actual:
                raise ValueError(f"the header describes {size} bytes, but there are {actual}")
            array = np.memmap(path, "<f4", "r", offset=8, shape=(particles, records, 3))
        if array.ndim != 3 or array.shape[2] != 3 or array.size == 0:
            raise ValueError(f"the shape {array.shape} is not (particles, records, 3)")
        return array


def select(array: Array, selection: Selection) -> Tracks:
    """Drops particles rather than records, because a thinned helix looks like another curve."""
    particles, records, _ = array.shape
    stride = -(-records // selection.max_records)
    kept = len(range(0, records, stride))
    count = min(particles, selection.max_particles, max(1, MAX_POINTS // kept))
    # Every other particle might be every positive one.
    numbers = np.random.default_rng(0).choice(particles, count, replace=False)
    focus = selection.focus
    if focus is not None and focus not in numbers:
        if not 0 <= focus < particles:
            raise ValueError(f"--focus takes 0 to {particles - 1}")
        numbers[0] = focus
    numbers.sort()
    points = np.array(array[:, ::stride][numbers], dtype=np.float64)
    if not np.isfinite(points).all():
        raise ValueError("the trajectory holds values that are not finite")
    place = None if focus is None else int(np.searchsorted(numbers, focus))
    description = f"{count} of {particles} particles, {kept} of {records} records"
    return Tracks(points, numbers, place, stride, description)


def pick_charges(signs: str, tracks: Tracks, particles: int) -> str:
    """The signs of the particles that are shown."""
    if len(signs) != particles or set(signs) - set("+-0"):
        raise ValueError(f"it has {len(signs)} charges for {particles} particles")
    return "".join(signs[number] for number in tracks.numbers)


def read_hits(path: Path, tracks: Tracks, seconds_per_record: float) -> Array:
    """The first hits of the particles that are shown."""
    places = {int(number): place for place, number in enumerate(tracks.numbers)}
    hits: list[list[float]] = []
    with path.open(encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file):
            place = places.get(int(row["particle"]))
            if place is not None and len(hits) < MAX_HITS:
                x, y, z, time = (float(row[key]) for key in "xyzt")
                hits.append([x, y, z, time / seconds_per_record, place])
    return np.array(hits).reshape(-1, 5)


def load(
    trajectory: Path,
    selection: Selection,
    scene: Path | None,
    particles: Path | None,
    hits: Path | None,
) -> Tracks:
    """Reads the files. `hits` needs `scene`."""
    array = open_trajectory(trajectory)
    tracks = select(array, selection)
    if particles:
        with blaming(particles, "eight numbers a line (for other tables, use --scene)"):
            charges = np.loadtxt(particles, ndmin=2, encoding="utf-8-sig").reshape(-1, 8)[:, 6]
            signs = "".join("0+-"[int(sign)] for sign in np.sign(charges))
            tracks.charges = pick_charges(signs, tracks, len(array))
    if scene:
        with blaming(scene, "this trajectory's scene"):
            content = json.loads(scene.read_bytes())
            tracks.charges = pick_charges(content["charges"], tracks, len(array))
            tracks.seconds_per_record = float(content["seconds_per_record"]) * tracks.stride
            tracks.outlines = [
                {"colour": COLOURS[outline["role"]], "lines": outline["lines"]}
                for outline in content["outlines"]
            ]
    if hits and tracks.seconds_per_record:
        with blaming(hits, "a table of hits"):
            tracks.hits = read_hits(hits, tracks, tracks.seconds_per_record)
    return tracks


def bounds(tracks: Tracks) -> tuple[Array, Array]:
    """The box to look at. A few particles that fly far away do not widen it."""
    share = 0.01 if len(tracks.points) > 100 else 0
    lows, highs = tracks.points.min(axis=1), tracks.points.max(axis=1)
    corners = [np.quantile(lows, share, axis=0), np.quantile(highs, 1 - share, axis=0)]
    outlines = [point for outline in tracks.outlines for line in outline["lines"] for point in line]
    points = np.array(corners + outlines)
    return points.min(axis=0), points.max(axis=0)
