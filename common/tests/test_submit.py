"""submit.py on a mock checkout of the course."""

import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
THEIRS = {
    "README.md": "the course",
    "LICENSE": "its licence",
    ".gitignore": "build/\n",
    "03_nf4_dequant/README.md": "the task",
    "03_nf4_dequant/other/main.cu": "somebody's kernel",
    "05_seq_align/rustacean/Cargo.toml": "not even TOML",
    "01_other_topic/李明-2/main.cu": "the same submitter's, without Rust",
}


class Submit(unittest.TestCase):
    def setUp(self):
        self.course = Path(self.enterContext(tempfile.TemporaryDirectory(suffix=" course")))
        self.git("init")
        self.commit(THEIRS)

    def git(self, *arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        command = ["git", *identity, *arguments]
        return subprocess.run(command, cwd=self.course, check=True, capture_output=True).stdout

    def commit(self, files):
        for name, text in files.items():
            (self.course / name).parent.mkdir(parents=True, exist_ok=True)
            (self.course / name).write_text(text)
        self.git("add", "--all")
        self.git("commit", "--message", "more")

    def submit(self, *arguments):
        command = [sys.executable, ROOT / "common/scripts/submit.py", self.course, *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def assert_links_work(self):
        for page in self.course.rglob("*.md"):
            for link in re.findall(r"\]\((?!\w+:)([^)#]+)", page.read_text()):
                self.assertTrue((page.parent / link).exists(), f"{page}: {link}")

    def test_it_only_adds(self):
        self.assertEqual(self.submit("李明-2").stderr, "")
        self.assertEqual(self.git("diff", "HEAD"), b"")
        self.assertEqual(len(list(self.course.glob("0*/李明-2/tests/suite/main.rs"))), 7)
        self.assert_links_work()

    def test_without_tests_it_compiles(self):
        self.assertEqual(self.submit("李明-2", "--no-tests").stderr, "")
        self.assertEqual(list(self.course.rglob("tests")), [])
        self.assert_links_work()
        # Ours has the dependencies built.
        environment = {**os.environ, "CARGO_TARGET_DIR": str(ROOT / "target")}
        command = ["cargo", "check", "--quiet", "--workspace", "--locked"]
        subprocess.run(command, cwd=self.course, env=environment, check=True)

    def test_only_the_named_topics_are_copied(self):
        self.assertIn("no topic 5", self.submit("me", "--topics", "5").stderr)
        self.assertEqual(self.submit("me", "--topics", "03", "seq_align").stderr, "")
        copied = sorted(path.parent.name for path in self.course.glob("*/me"))
        self.assertEqual(copied, ["03_nf4_dequant", "05_seq_align"])
        self.assert_links_work()
        command = ["cargo", "tree", "--depth", "0", "--offline", "--workspace"]
        tree = subprocess.run(command, cwd=self.course, check=True, capture_output=True, text=True)
        self.assertEqual(
            re.findall(r"(\w+) v0", tree.stdout), ["common", "nf4_dequant", "seq_align"]
        )
        self.assertNotIn("photon_sim", (self.course / "Cargo.toml").read_text())

    def test_a_committed_copy_is_replaced(self):
        self.submit("me")
        self.assertIn("has changes", self.submit("me").stderr)
        self.commit({"common/stale.rs": ""})
        self.assertIn("no earlier copy under this id", self.submit("you").stderr)
        self.assertEqual(self.submit("me").stderr, "")
        self.git("add", "--all")
        self.assertEqual(self.git("status", "--short"), b"D  common/stale.rs\n")

    def test_what_is_not_ours_is_refused(self):
        self.assertIn("03_nf4_dequant/other exists", self.submit("other").stderr)
        self.assertEqual(self.submit("../up").returncode, 2)
        self.commit({"common/theirs.h": ""})
        self.assertIn("common exists", self.submit("me").stderr)
        self.assertEqual(self.git("status", "--short"), b"")
