# /// script
# dependencies = ["matplotlib"]
# ///
"""Draws the JSON file of a `bench` command: one panel per case, one bar per GPU kernel."""

import argparse
import json
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

FASTEST_COLOUR, OTHER_COLOUR = "#2a7f3f", "#9aa3ab"


def draw(device: str, times: dict[str, dict[str, float]], unit: str = "Milliseconds") -> Figure:
    """Bars of `times`, which maps each case to the time of each kernel."""
    figure = Figure(figsize=(max(5.5, 3.4 * len(times)), 2.1), layout="constrained")
    figure.suptitle(f"{unit} on {device}; shorter is faster", fontsize=10, parse_math=False)
    for panel, (case, kernels) in enumerate(times.items(), 1):
        names = sorted(kernels, key=kernels.__getitem__)
        colours = [FASTEST_COLOUR] + [OTHER_COLOUR] * (len(names) - 1)
        axes = figure.add_subplot(1, len(times), panel)
        bars = axes.barh(names, [kernels[name] for name in names], color=colours)
        axes.bar_label(bars, fmt=lambda ms: f"{ms:.3g}" if ms < 1000 else f"{ms:.0f}", padding=3)
        axes.set_title(case, fontsize=10, parse_math=False)
        axes.set_xticks([])
        axes.margins(x=0.25)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    return figure


def draw_curves(device: str, points: dict[int, dict[str, float]], x_label: str) -> Figure:
    """Curves through `points`, which maps each size to the time of each kernel."""
    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    for name in next(iter(points.values())):
        axes.loglog(list(points), [times[name] for times in points.values()], ".-", label=name)
    axes.set_xscale("log", base=4)
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter("{x:g}")
    axes.set(xlabel=x_label, ylabel="Milliseconds", title=f"On {device}")
    axes.grid(alpha=0.3)
    axes.legend()
    return figure


def main() -> None:
    """Plots the chosen cases."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path)
    parser.add_argument("picture", type=Path)
    parser.add_argument("cases", nargs="+")
    args = parser.parse_args()
    report = json.loads(args.json.read_text())
    times: dict[str, dict[str, float]] = {case: {} for case in args.cases}
    for row in report["rows"]:
        if row["case"] in times and row["kernel"] != "cpu":
            times[row["case"]][row["kernel"]] = row["ms"]
    if missing := [case for case, kernels in times.items() if not kernels]:
        parser.error(f"{args.json} has no GPU rows for {', '.join(missing)}")
    draw(report["device"], times).savefig(args.picture, dpi=110)


if __name__ == "__main__":
    main()
