"""visualize.py, run as a user would."""

import base64
import json
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
from PIL import Image

TOPIC = Path(__file__).resolve().parent.parent
SAMPLE = TOPIC / "tests/data/sample"
POSITIVE, NEGATIVE = (0xFF, 0x7A, 0x59), (0x4D, 0xB8, 0xFF)


class Visualize(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def call(self, *arguments, code=0):
        command = [sys.executable, TOPIC / "scripts/visualize.py", *map(str, arguments)]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, code, done.stderr)
        return done.stderr

    def page(self, *arguments):
        """The page's data, with its positions put together as the viewer does."""
        self.call(*arguments, "-o", "page.html")
        text = (self.folder / "page.html").read_text(encoding="utf-8")
        self.assertNotRegex(text, r"https?:|src=|href=")
        data = json.loads(re.search(r'application/json">(.*?)</script>', text)[1])
        starts = np.frombuffer(base64.b64decode(data["starts"]), "<f8").reshape(-1, 1, 3)
        offsets = np.frombuffer(base64.b64decode(data["offsets"]), "<f4")
        return data, starts + offsets.reshape(len(starts), data["records"], 3)

    def scene(self, charges):
        outline = {"role": "detector", "lines": [[[0, 0, 0], [0, 0, 9]]]}
        scene = {"seconds_per_record": 2.0, "charges": charges, "outlines": [outline]}
        (self.folder / "scene.json").write_text(json.dumps(scene))
        return "scene.json"

    def test_the_page_holds_the_course_layout(self):
        data, points = self.page(SAMPLE / "ref_traj.bin", "--particles", SAMPLE / "particles.txt")
        expected = np.fromfile(SAMPLE / "ref_traj.bin", "<f4", offset=8).reshape(2, 201, 3)
        np.testing.assert_array_equal(points, expected)
        self.assertEqual(data["charges"], "+-")

    def test_a_small_orbit_far_out_keeps_its_digits(self):
        expected = 1e3 + 1e-6 * np.sin(np.arange(60.0)).reshape(1, 20, 3)
        np.save(self.folder / "t.npy", expected)
        np.testing.assert_allclose(self.page("t.npy")[1], expected, rtol=0, atol=1e-12)

    def test_a_selection_keeps_charges_times_and_hits_with_their_particles(self):
        whole = np.arange(100 * 10 * 3, dtype="f4").reshape(100, 10, 3)
        np.save(self.folder / "t.npy", whole)
        (self.folder / "h.csv").write_text("particle,surface,t,x,y,z\n77,a,12,1,2,3\n")
        limits = ["--max-particles", 20, "--max-records", 4, "--focus", 77, "--hits", "h.csv"]
        data, points = self.page("t.npy", "--scene", self.scene("+-" * 50), *limits)
        np.testing.assert_array_equal(points, whole[data["numbers"], ::3])
        self.assertEqual((len(points), data["numbers"][data["focus"]]), (20, 77))
        self.assertEqual(data["charges"], "".join("+-"[n % 2] for n in data["numbers"]))
        hits = np.frombuffer(base64.b64decode(data["hits"])).tolist()
        self.assertEqual((data["secondsPerRecord"], hits), (6, [1, 2, 3, 2, data["focus"]]))

    def test_thinning_keeps_the_end_and_says_what_it_drops(self):
        whole = np.arange(12 * 3, dtype="f4").reshape(1, 12, 3)
        np.save(self.folder / "t.npy", whole)
        (self.folder / "h.csv").write_text("particle,t,x,y,z\n" + "0,22,1,2,3\n" * 200_001)
        flags = ["--scene", self.scene("+"), "--hits", "h.csv", "--max-records", 4]
        data, points = self.page("t.npy", *flags)
        np.testing.assert_array_equal(points, whole[:, [0, 4, 8, 11]])
        self.assertEqual(np.frombuffer(base64.b64decode(data["hits"]))[3], 3)
        self.assertIn("200000 of their 200001 hits", data["description"])

    def test_a_title_stays_text(self):
        title = '</script><b>"DATA" $x^$ /* SCRIPTS */'
        self.assertEqual(self.page(SAMPLE / "ref_traj.bin", "--title", title)[0]["title"], title)
        self.call(SAMPLE / "ref_traj.bin", "--title", title, "-o", "a.png")

    def test_pictures_show_both_charges_and_move(self):
        uniform = TOPIC / "tests/data/uniform"
        inputs = [uniform / "ref_traj.bin", "--particles", uniform / "particles.txt"]
        self.call(*inputs, "-o", "a.png")
        with Image.open(self.folder / "a.png") as png:
            below_legend = np.array(png.convert("RGB"), dtype=int)[png.height // 5 :]
        for colour in POSITIVE, NEGATIVE:
            self.assertGreater((np.abs(below_legend - colour).sum(axis=2) < 60).sum(), 20)
        self.call(*inputs, "-o", "a.gif", "--frames", 4, "--focus", 0)
        with Image.open(self.folder / "a.gif") as gif:
            self.assertEqual(gif.n_frames, 4)

    def test_bad_input_gets_one_line_and_spares_the_old_output(self):
        good = SAMPLE / "ref_traj.bin"
        (self.folder / "short.bin").write_bytes(good.read_bytes()[:-1])
        (self.folder / "empty.npy").write_bytes(b"")
        (self.folder / "page.html").write_text("old")
        np.save(self.folder / "flat.npy", np.zeros((4, 3)))
        cases = [
            (["short.bin"], "describes 4832 bytes, but there are 4831"),
            (["empty.npy"], "empty.npy: expected a trajectory"),
            (["flat.npy"], "the shape (4, 3) is not"),
            (["missing.bin"], "missing.bin"),
            ([good, "--focus", 2], "--focus takes 0 to 1"),
            ([good, "--scene", self.scene("+")], "1 charges for 2 particles"),
            ([good, "--particles", SAMPLE / "params.txt"], "use --scene"),
        ]
        for arguments, cause in cases:
            (message,) = self.call(*arguments, "-o", "page.html", code=1).splitlines()
            self.assertIn(cause, message)
        self.assertEqual((self.folder / "page.html").read_text(), "old")
