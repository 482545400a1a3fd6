# /// script
# requires-python = ">=3.11"
# dependencies = ["matplotlib"]
# ///
"""Writes the measured figures of each figures.json into the pages and the plots.

docs/measuring.md describes the files and the marks in the pages.
"""

import argparse
import json
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from PIL import Image
from plot_bench import draw, draw_curves

TABLE_MARK = re.compile(r"(<!-- figures: (\w+) -->\n)(?:\|.*\n)*")
NUMBER_MARK = re.compile(r"\d[\d.,]*(<!--(?:(\w+):)?(\w+)\.(\w+)\.(\w+)-->)")


class Number(str):
    """A JSON number with its digits as they are written, since 0.220 says more than 0.22."""

    @classmethod
    def rounded(cls, value: float) -> "Number":
        """To three digits, or to a whole number."""
        return cls(f"{value:#.3g}".rstrip(".") if value < 999.5 else f"{value:.0f}")


def key_of(heading: str) -> str:
    """The name by which marks and `bench` know a column."""
    return "_".join(re.findall(r"[a-z0-9]+", heading.lower()))


@dataclass
class Table:
    """One result. Each row has a name, and a cell under each of the `columns`."""

    columns: list[str]
    rows: dict[str, list[str]]
    # The least of these columns is bold. The first wins a tie, and is the one beside the ceiling.
    compared: list[str] = field(default_factory=list)
    # A column that is one column over another, times a factor.
    ratios: dict[str, list[str]] = field(default_factory=dict)
    # The rows that a page shows, if the others are only for a plot.
    listed: list[str] = field(default_factory=list)

    def cell(self, row: str, column: str) -> str:
        """What stands there."""
        if column not in self.ratios:
            return self.rows[row][[key_of(heading) for heading in self.columns].index(column)]
        over, under = (self.cell(row, part) for part in self.ratios[column][:2])
        factor = float(self.ratios[column][2])
        return Number.rounded(factor * float(over) / float(under)) if over and under else ""

    def markdown(self) -> str:
        """The table in a page, with its numbers to the right."""
        keys = [key_of(heading) for heading in self.columns]
        has_numbers = (any(isinstance(self.cell(r, k), Number) for r in self.rows) for k in keys)
        rule = "".join("|--:" if is_right else "|---" for is_right in has_numbers)
        lines = [f"| {' | '.join(self.columns)} |", rule + "|"]
        for row in self.listed or self.rows:
            timed = [key for key in self.compared if isinstance(self.cell(row, key), Number)]
            best = min(timed, key=lambda key: float(self.cell(row, key)), default=None)
            cells = [(shown(self.cell(row, key)), key == best) for key in keys]
            line = " | ".join(f"**{text}**" if is_best else text for text, is_best in cells)
            lines.append(re.sub(" +", " ", f"| {line} |"))
        return "\n".join(lines) + "\n"

    def record(self, results: list[dict[str, Any]]) -> int:
        """Takes the `results` of `bench` that it has cells for, and counts them."""
        keys, count = [key_of(heading) for heading in self.columns], 0
        for result in results:
            row, kernel = self.rows.get(result["case"]), key_of(result["kernel"])
            if row is None or kernel not in keys:
                continue
            row[keys.index(kernel)], count = Number.rounded(result["ms"]), count + 1
            if self.compared[:1] != [kernel]:
                continue
            if "gb_s" in keys:
                row[keys.index("gb_s")] = Number.rounded(result["gbps"])
            if "share_of_ceiling" in keys and result.get("ceiling_ms"):
                row[keys.index("share_of_ceiling")] = f"{result['ceiling_ms'] / result['ms']:.0%}"
        return count


def shown(cell: str) -> str:
    """A cell as a page has it."""
    is_long = isinstance(cell, Number) and cell.isdigit() and len(cell) > 4
    return f"{int(cell):,}" if is_long else cell


def to_json(value: object, indent: str = "") -> str:
    """JSON with each list on one line, and each `Number` as it is."""
    if isinstance(value, dict):
        inner = indent + "  "
        items = (f"{inner}{to_json(key)}: {to_json(own, inner)}" for key, own in value.items())
        return "{\n" + ",\n".join(items) + f"\n{indent}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(to_json, value))}]"
    return value if isinstance(value, Number) else json.dumps(value, ensure_ascii=False)


def chart(plot: dict[str, Any], rows: list[str], times: dict[str, dict[str, float]]) -> Figure:
    """The `times` of those `rows` as curves, if the `plot` names an axis for them, or else as bars."""
    if "x_label" not in plot:
        return draw(plot["device"], times, plot.get("unit", "Milliseconds"))
    places = [int(row.rpartition("_")[2]) for row in rows]
    points = dict(zip(places, times.values(), strict=True))
    return draw_curves(plot["device"], points, plot["x_label"])


class Figures:
    """One figures.json."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.content = json.loads(path.read_bytes(), parse_float=Number, parse_int=Number)
        self.tables = {name: Table(**table) for name, table in self.content["tables"].items()}

    def record(self, bench: Path) -> None:
        """Stores the times of a file that `bench --json` wrote."""
        results = json.loads(bench.read_bytes())["rows"]
        if not sum(table.record(results) for table in self.tables.values()):
            sys.exit(f"error: {self.path} has none of the cases of {bench}")
        self.path.write_text(to_json(self.content) + "\n", encoding="utf-8")

    def stale_plots(self, mend: bool) -> list[Path]:
        """Those that show other figures. Each PNG notes what it was drawn from."""
        stale = []
        for name, plot in self.content.get("plots", {}).items():
            path, table = self.path.parent / name, self.tables[plot["table"]]
            # Curves go through the rows whose names end in a number, as batch_16 does.
            rows = plot.get("rows") or [row for row in table.rows if row[-1].isdigit()]
            times = {
                table.rows[row][0]: {
                    heading.strip("`"): float(table.cell(row, key_of(heading)))
                    for heading in table.columns
                    if key_of(heading) in plot["columns"]
                }
                for row in rows
            }
            source = json.dumps([plot["device"], times])
            if not path.exists() or Image.open(path).info.get("Description") != source:
                stale.append(path)
                if mend:
                    figure = chart(plot, rows, times)
                    figure.savefig(path, dpi=110, metadata={"Description": source})
        return stale


def with_figures(text: str, own: Figures | None, topics: dict[str, Figures]) -> str:
    """A page with current figures at its marks."""

    def table(name: str, topic: str | None = None) -> Table:
        figures = topics[topic] if topic else own
        return (figures.tables if figures else {})[name]

    text = TABLE_MARK.sub(lambda mark: mark[1] + table(mark[2]).markdown(), text)
    return NUMBER_MARK.sub(
        lambda mark: shown(table(mark[3], mark[2]).cell(mark[4], mark[5])) + mark[1], text
    )


def main() -> None:
    """Brings the pages and plots up to date, or lists those that are not."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--root", type=Path, default=Path(__file__).resolve().parents[2])
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument("--check", action="store_true", help="change nothing; fail if any is stale")
    modes.add_argument(
        "--record", nargs=2, metavar=("TOPIC", "FILE"), help="first take new times, as in 08 b.json"
    )
    args = parser.parse_args()
    files = [*args.root.glob("common/figures.json"), *args.root.glob("0*/*/figures.json")]
    topics = {path.relative_to(args.root).parts[0].split("_")[0]: Figures(path) for path in files}
    if args.record:
        if args.record[0] not in topics:
            parser.error(f"the topics are {', '.join(sorted(topics))}")
        topics[args.record[0]].record(Path(args.record[1]))

    pages: list[tuple[Path, Figures | None]] = [(args.root / "README.md", None)]
    stale = []
    for figures in topics.values():
        pages += [(page, figures) for page in figures.path.parent.rglob("*.md")]
        stale += figures.stale_plots(mend=not args.check)
    for page, own in pages:
        text = page.read_text(encoding="utf-8")
        try:
            current = with_figures(text, own, topics)
        except (KeyError, ValueError) as unknown:
            sys.exit(f"error: {page}: a mark names no figure: {unknown}")
        if current != text:
            stale.append(page)
            if not args.check:
                page.write_text(current, encoding="utf-8")
    if args.check and stale:
        sys.exit(f"error: run figures.py, for these are stale: {', '.join(map(str, stale))}")


if __name__ == "__main__":
    main()
