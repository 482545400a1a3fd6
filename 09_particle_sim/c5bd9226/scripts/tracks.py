"""Reading the outputs of `run`, and choosing as much of them as can be drawn."""

import csv
import json
import warnings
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
# Past this angle between two records, a straight line between them is not the path.
MAX_RADIANS = np.pi / 2
# Paths smaller than this part of the space that they lie in are shown side by side, if they are few.
TINY, MAX_SIDE_BY_SIDE = 0.01, 100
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
    # The file's records in one of these. The last may come sooner, as the file's own last.
    stride: int
    last_record: int
    description: str
    # "+", "-" or "0" for each particle.
    charges: str | None = None
    seconds_per_record: float | None = None
    first_seconds: float = 0.0
    # Why the records are shown as dots, if they are.
    skipping: str | None = None
    outlines: list[dict[str, Any]] = field(default_factory=list)
    # Rows of x, y, z, the record and the particle's place.
    hits: Array = field(default_factory=lambda: np.empty((0, 5)))

    @property
    def usual_trail(self) -> int:
        """Records behind each particle: the more particles, the fewer."""
        particles, records, _ = self.points.shape
        return max(2, int(records * min(1, max(0.04, 50 / particles))))

    @property
    def record_numbers(self) -> Array:
        """The place in the file of each record that is shown."""
        return np.minimum(np.arange(self.points.shape[1]) * self.stride, self.last_record)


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
    stride = max(1, -(-(records - 1) // max(1, selection.max_records - 1)))
    chosen = np.r_[0 : records - 1 : stride, records - 1]
    kept = len(chosen)
    count = min(particles, selection.max_particles, max(1, MAX_POINTS // kept))
    # Every other particle might be every positive one.
    numbers = np.random.default_rng(0).choice(particles, count, replace=False)
    focus = selection.focus
    if focus is not None and focus not in numbers:
        if not 0 <= focus < particles:
            raise ValueError(f"--focus takes 0 to {particles - 1}")
        numbers[0] = focus
    numbers.sort()
    points = np.array(array[numbers[:, None], chosen], dtype=np.float64)
    if not np.isfinite(points).all():
        raise ValueError("the trajectory holds values that are not finite")
    place = None if focus is None else int(np.searchsorted(numbers, focus))
    description = f"{count} of {particles} particles, {kept} of {records} records"
    return Tracks(points, numbers, place, stride, records - 1, description)


def pick_charges(signs: str, tracks: Tracks, particles: int) -> str:
    """The signs of the particles that are shown."""
    if len(signs) != particles or set(signs) - set("+-0"):
        raise ValueError(f"it has {len(signs)} charges for {particles} particles")
    return "".join(signs[number] for number in tracks.numbers)


def read_hits(path: Path, tracks: Tracks, expected: dict[str, Any] | None) -> Array:
    """The hits of the particles that are shown, or a random part of too many."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        headings = next(csv.reader(file), [])
        columns = [headings.index(key) for key in ("x", "y", "z", "t", "particle")]
        with warnings.catch_warnings(action="ignore"):  # A table may have no rows.
            rows = np.loadtxt(
                file, delimiter=",", usecols=columns, quotechar='"', comments=None, ndmin=2
            )
    if expected:
        if len(rows) != expected["count"]:
            raise ValueError(f"it has {len(rows)} hits, but the scene's run {expected['count']}")
        if abs(rows[:, 3].sum() - expected["seconds"]) > 1e-7 * abs(rows[:, 3]).sum():
            raise ValueError("its times are not those of the scene's run")
    rows = rows[np.isin(rows[:, 4], tracks.numbers)]
    if len(rows) > MAX_HITS:
        tracks.description += f", {MAX_HITS} of their {len(rows)} hits"
        rows = rows[np.random.default_rng(0).choice(len(rows), MAX_HITS, replace=False)]
    records = (rows[:, 3] - tracks.first_seconds) / (tracks.seconds_per_record or 1) * tracks.stride
    rows[:, 3] = np.interp(records, tracks.record_numbers, np.arange(tracks.points.shape[1]))
    rows[:, 4] = np.searchsorted(tracks.numbers, rows[:, 4])
    return rows


def add_scene(content: dict[str, Any], tracks: Tracks, array: Array) -> None:
    """Takes over what `run --scene` wrote, if that is of the run that wrote `array`."""
    tracks.charges = pick_charges(content["charges"], tracks, len(array))
    if content.get("records", array.shape[1]) != array.shape[1]:
        raise ValueError(f"it is of {content['records']} records, not {array.shape[1]}")
    ends = np.array(array[[0, -1], -1], np.float32)
    if not np.array_equal(np.array(content.get("ends", ends), np.float32), ends):
        raise ValueError("its particles end elsewhere")
    tracks.seconds_per_record = float(content["seconds_per_record"]) * tracks.stride
    tracks.first_seconds = float(content.get("first_seconds", 0))
    tracks.outlines = [
        {"role": outline["role"], "colour": COLOURS[outline["role"]], "lines": outline["lines"]}
        for outline in content["outlines"]
    ]
    radians = float(content.get("radians_per_record", 0))
    if radians * tracks.stride > MAX_RADIANS:
        apart = f"The records are up to {radians * tracks.stride / (2 * np.pi):.3g} turns apart"
        seconds = float(content["seconds_per_record"]) * 0.1 / radians
        remedy = f"run with --dt {seconds:.1e} --record-interval 1 --num-steps 200"
        remedy = remedy if radians > MAX_RADIANS else "raise --max-records"
        tracks.skipping = f"{apart}, so they are shown as dots. For the orbits, {remedy}."


def zigzags(points: Array) -> bool:
    """Whether most steps of some paths turn too sharply to be steps along a curve."""
    chords = np.diff(points[:100], axis=1)
    turns_back = (chords[:, 1:] * chords[:, :-1]).sum(axis=2) < 0
    return bool(turns_back.size and turns_back.mean(axis=1).max() > 0.5)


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
            add_scene(content, tracks, array)
        if hits:
            with blaming(hits, "this run's table of hits"):
                tracks.hits = read_hits(hits, tracks, content.get("hits"))
    if not tracks.skipping and zigzags(tracks.points):
        tracks.skipping = (
            "The records skip turns, so they are shown as dots. "
            "For the orbits, run with the dt and record interval that `run` names."
        )
    return tracks


def side_by_side(tracks: Tracks) -> Array | None:
    """For tiny paths that lie far apart, the shifts that bring them together at their true size."""
    lows, highs = tracks.points.min(axis=1), tracks.points.max(axis=1)
    sizes, count = (highs - lows).max(axis=0), len(lows)
    if count > MAX_SIDE_BY_SIDE or not 0 < sizes.max() < TINY * np.ptp(lows, axis=0).max():
        return None
    # They are laid out in the plane in which they are widest.
    across, up = sorted(np.argsort(sizes, kind="stable")[1:])
    places = np.zeros((count, 3))
    places[:, up], places[:, across] = np.divmod(np.arange(count), int(np.ceil(count**0.5)))
    shifts: Array = 1.3 * sizes.max() * places - (lows + highs) / 2
    return shifts


def bounds(tracks: Tracks) -> tuple[Array, Array]:
    """The box to look at. A few particles that fly far away do not widen it."""
    share = 0.01 if len(tracks.points) > 100 else 0
    lows, highs = tracks.points.min(axis=1), tracks.points.max(axis=1)
    corners = [np.quantile(lows, share, axis=0), np.quantile(highs, 1 - share, axis=0)]
    outlines = [point for outline in tracks.outlines for line in outline["lines"] for point in line]
    points = np.array(corners + outlines)
    return points.min(axis=0), points.max(axis=0)
