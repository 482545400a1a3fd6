"""A PNG of whole paths or a GIF of the motion, drawn by Matplotlib with one artist for all."""

from pathlib import Path

import numpy as np
from matplotlib import style
from matplotlib.animation import FuncAnimation, PillowWriter
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator
from mpl_toolkits.mplot3d.art3d import Line3DCollection
from mpl_toolkits.mplot3d.axes3d import Axes3D
from tracks import COLOURS, Array, Tracks, bounds, side_by_side

CHARGE_NAMES = {"+": "positive", "-": "negative", "0": "neutral"}


def frame_axes(axes: Axes3D, low: Array, high: Array) -> None:
    """Shows the box at one scale on all axes, none of which is flat."""
    sides = np.maximum(high - low, 0.25 * ((high - low).max() or 1))
    power = int(np.clip(np.log10(10 * sides.max()) // 3, -3, 3))
    unit, prefix = 1000.0**power, "nµm kMG"[power + 3].strip()
    for name, centre, side in zip("xyz", (low + high) / 2, sides, strict=True):
        axes.set(**{f"{name}lim": (centre - side / 2, centre + side / 2)})
        axis = getattr(axes, f"{name}axis")
        # A small orbit far out is measured from a round number near it.
        origin = round(centre / unit, -1) * unit if abs(centre) > 100 * side else 0
        shift = f" {-origin:+.9g} m" if origin else ""
        axis.set_label_text(f"{name}{shift} ({prefix}m)")
        axis.set_major_formatter(lambda at, _, origin=origin: f"{round((at - origin) / unit, 4):g}")
        axis.set_major_locator(MaxNLocator(2 + int(3 * side / sides.max())))
        axis.set_pane_color((1, 1, 1, 0.02))
    axes.set_box_aspect(sides, zoom=0.88)
    axes.grid(False)
    axes.tick_params(labelsize=8)


def colours_of(tracks: Tracks) -> Array:
    """By charge if that is known, and else by particle."""
    if tracks.charges:
        return np.asarray(to_rgba_array([COLOURS[sign] for sign in tracks.charges]))
    return 0.65 + 0.35 * np.cos(2 * np.pi * (0.618 * tracks.numbers[:, None] + [0, 0.33, 0.67]))


def save(
    tracks: Tracks,
    path: Path,
    title: str,
    trail: int | None,
    view: tuple[float, float],
    frames: int | None,
) -> None:
    """Writes a GIF of `frames`, or without them a PNG of the last record."""
    style.use(["dark_background", {"text.parse_math": False}])
    figure = Figure(figsize=(6.4, 5.2), facecolor=COLOURS["background"])
    axes = Axes3D(figure, (0, 0.03, 1, 0.95), facecolor=COLOURS["background"])
    figure.add_axes(axes)
    axes.view_init(*view)
    points, colours, hits = tracks.points, colours_of(tracks), tracks.hits
    shifts = side_by_side(tracks)
    if tracks.focus is None and shifts is not None:
        points, title = points + shifts[:, None], f"{title}, with the paths moved side by side"
        hits = np.c_[hits[:, :3] + shifts[hits[:, 4].astype(int)], hits[:, 3:]]
        frame_axes(axes, points.min(axis=(0, 1)), points.max(axis=(0, 1)))
    elif tracks.focus is None:
        frame_axes(axes, *bounds(tracks))
        for outline in tracks.outlines:
            for line in outline["lines"]:
                axes.plot(*np.transpose(line), color=outline["colour"], linewidth=0.6, alpha=0.6)
    else:
        points, colours = points[[tracks.focus]], colours[[tracks.focus]]
        hits = hits[hits[:, 4] == tracks.focus]
        frame_axes(axes, points[0].min(axis=0), points[0].max(axis=0))
    signs = [sign for sign in CHARGE_NAMES if sign in (tracks.charges or "")]
    keys = [Line2D([], [], color=COLOURS[sign], label=CHARGE_NAMES[sign]) for sign in signs]
    roles = {outline["role"]: "-" for outline in tracks.outlines} | (
        {"hit": "."} if len(hits) else {}
    )
    keys += [
        axes.plot([], [], mark, color=COLOURS[role], label=role)[0] for role, mark in roles.items()
    ]
    figure.legend(handles=keys, loc="upper right", frameon=False, fontsize=9)
    caption = figure.text(0.02, 0.97, "", va="top")

    records, opacity = points.shape[1], float(np.clip(8 / len(points) ** 0.5, 0.15, 0.9))
    length = trail or (tracks.usual_trail if frames else records)
    trails = Line3DCollection(points[:, :1], colors=colours, linewidths=0.7, alpha=opacity)
    axes.add_collection(trails, autolim=False)
    heads = axes.scatter(*points[:, 0].T, c=colours, s=10 * opacity, linewidths=0, depthshade=False)
    (marks,) = axes.plot([], [], [], ".", color=COLOURS["hit"], markersize=1, alpha=0.7)

    def show(record: int) -> None:
        recent = points[:, max(0, record - length) : record + 1]
        # Each dot is a line of no length.
        trails.set_segments(
            recent.reshape(-1, 1, 3).repeat(2, axis=1) if tracks.skipping else recent
        )
        if tracks.skipping:
            trails.set(
                color=colours.repeat(recent.shape[1], axis=0), linewidth=1.5, capstyle="round"
            )
        heads.set_offsets(points[:, record, :2])
        heads.set_3d_properties(points[:, record, 2], "z")
        marks.set_data_3d(*hits[hits[:, 3] <= record, :3].T)
        number, seconds = tracks.record_numbers[record], tracks.seconds_per_record
        since = number / tracks.stride * (seconds or 0)
        time = EngFormatter("s", 1)(tracks.first_seconds + since) if seconds else f"record {number}"
        caption.set_text(f"{title}\n{time}" + ("; records skip turns" if tracks.skipping else ""))

    if frames is None:
        show(records - 1)
        figure.savefig(path, dpi=150, facecolor=COLOURS["background"])
    else:
        shown = np.unique(np.linspace(records - 1, 0, frames).round().astype(int))
        animation = FuncAnimation(figure, show, shown)
        background = {"facecolor": COLOURS["background"]}
        animation.save(path, PillowWriter(fps=20), dpi=90, savefig_kwargs=background)
