"""figures.py on a small tree."""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[1] / "scripts/figures.py"
FIGURES = """{"tables": {"kernels": {
    "columns": ["Case", "CPU", "`tuned`", "Gain", "Share of ceiling"],
    "compared": ["tuned", "cpu"], "ratios": {"gain": ["cpu", "tuned", 1]},
    "rows": {"sum": ["A sum", 22000, 0.220, "", "90%"]}}},
  "plots": {"speed.png": {"table": "kernels", "device": "a card", "rows": ["sum"], "columns": ["cpu", "tuned"]}}}"""


class Figures(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.topic = self.root / "03_topic/me"
        self.topic.mkdir(parents=True)
        (self.topic / "figures.json").write_text(FIGURES)
        (self.topic / "README.md").write_text("<!-- figures: kernels -->\n| old |\n\nAfter.\n")
        (self.root / "README.md").write_text("It takes 1<!--03:kernels.sum.tuned--> ms.\n")
        self.assertEqual(self.figures(), "")

    def figures(self, *arguments):
        command = [sys.executable, SCRIPT, "--root", self.root, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        return done.stderr if done.returncode else ""

    def test_pages_get_the_digits_as_written(self):
        table = (self.topic / "README.md").read_text()
        self.assertIn("| A sum | 22,000 | **0.220** | 100,000 | 90% |\n\nAfter.", table)
        self.assertIn("takes 0.220<", (self.root / "README.md").read_text())
        self.assertEqual(self.figures("--check"), "")

    def test_a_changed_figure_fails_the_check_of_every_copy(self):
        (self.topic / "figures.json").write_text(FIGURES.replace("0.220", "0.221"))
        message = self.figures("--check")
        for stale in self.root / "README.md", self.topic / "README.md", self.topic / "speed.png":
            self.assertIn(str(stale), message)

    def test_an_unknown_mark_fails(self):
        (self.root / "README.md").write_text("1<!--03:kernels.sum.fast-->")
        self.assertIn("names no figure", self.figures("--check"))

    def test_a_bench_file_is_recorded(self):
        bench = self.root / "bench.json"
        row = {"case": "sum", "kernel": "tuned", "ms": 0.10004, "ceiling_ms": 0.08}
        bench.write_text(json.dumps({"rows": [row]}))
        self.assertEqual(self.figures("--record", "03", bench), "")
        self.assertIn("**0.100** | 220,000 | 80% |", (self.topic / "README.md").read_text())
        self.assertEqual(self.figures("--check"), "")
        bench.write_text(json.dumps({"rows": [row | {"case": "other"}]}))
        self.assertIn("none of the cases", self.figures("--record", "03", bench))

    def test_a_curve_follows_rows_that_no_page_lists(self):
        table = {"columns": ["Case", "Ours"], "listed": ["batch_1"]}
        plot = {"table": "kernels", "device": "a card", "columns": ["ours"], "x_label": "Batch"}

        def store(last):
            rows = {"batch_1": ["One", 2], "batch_16": ["Sixteen", last], "eager": ["Eager", ""]}
            content = {"tables": {"kernels": table | {"rows": rows}}, "plots": {"batch.png": plot}}
            (self.topic / "figures.json").write_text(json.dumps(content))

        store(3)
        (self.root / "README.md").write_text("")
        self.assertEqual(self.figures(), "")
        self.assertIn("--:|\n| One | 2 |\n\nAfter.", (self.topic / "README.md").read_text())
        store(4)
        self.assertTrue(self.figures("--check").endswith(f"stale: {self.topic / 'batch.png'}\n"))
