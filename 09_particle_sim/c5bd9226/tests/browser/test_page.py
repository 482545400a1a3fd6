"""The page in headless Chromium. `particle_sim` and `chromium` must be on the PATH."""

import io
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from scipy import ndimage

TOPIC = Path(__file__).resolve().parents[2]
COURSE = TOPIC / "samples/course"
RADIUS = 9.1e-31 * 1e6 / 1.6e-19


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        flags = ["--enable-unsafe-swiftshader"]
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium") or "chromium", args=flags
        )


def visualize(*arguments, code=0):
    command = [sys.executable, TOPIC / "scripts/visualize.py", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == code, done.stderr
    return done.stderr


def run(*arguments):
    outputs = ["-o", "t.npy", "--dtype", "f64", "--scene", "s.json", "--hits", "h.csv"]
    subprocess.run(["particle_sim", "run", *arguments, *outputs], check=True, capture_output=True)


def run_course(params):
    inputs = ["--particles", COURSE / "particles.txt", "--field", COURSE / "field.txt"]
    run(*inputs, "--params", COURSE / params, "--substeps", "auto")


def run_beams(seed="0"):
    subprocess.run(["particle_sim", "gen", "beams", "-o", f"b{seed}", "--seed", seed], check=True)
    run(*(f"--{name}=b{seed}/{name}.txt" for name in ("particles", "field", "params", "geometry")))


@pytest.fixture
def show(browser, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    faults = []

    def open_page(*flags, width=1000):
        visualize("t.npy", "--scene", "s.json", "--hits", "h.csv", *flags)
        page = browser.new_page(viewport={"width": width, "height": 760}, has_touch=True)
        page.on("pageerror", lambda error: faults.append(error))
        page.goto((tmp_path / "t.html").as_uri())
        expect(page.locator("#play")).to_have_text("Pause")
        page.locator("#time").press("End")
        page.locator("#time").blur()
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert not faults


def drawn(page, charge="+"):
    """The places in pixels of a charge's colour, and their mask."""
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    picture = np.array(Image.open(io.BytesIO(page.locator("canvas").screenshot())), int)
    mask = (picture[..., 0] - picture[..., 2]) * (1 if charge == "+" else -1) > 32
    return np.argwhere(mask)[:, ::-1], mask


def circle(page, charge="+"):
    """The centre and the radii of a drawn path, and the metres of a pixel by the scale bar."""
    points, _ = drawn(page, charge)
    fit = np.linalg.lstsq(np.c_[2 * points, np.ones(len(points))], (points**2).sum(axis=1))[0]
    bar = page.locator("#bar")
    metres, start, end = (float(bar.get_attribute(key)) for key in ("data-metres", "x1", "x2"))
    return fit[:2], np.linalg.norm(points - fit[:2], axis=1), metres / (end - start)


def test_the_course_s_page_opens_on_circles_of_the_right_radius(show):
    run_course("circles.txt")
    page = show()
    for charge in "+-":
        centre, radii, scale = circle(page, charge)
        assert np.median(radii) > 60
        assert np.percentile(radii * scale, [10, 90]) == pytest.approx([RADIUS] * 2, 0.025)
        sectors = np.arctan2(*(drawn(page, charge)[0] - centre).T) // (np.pi / 12)
        assert len(set(sectors)) >= 24
    expect(page.locator("#clock")).to_have_text("180 ps")
    expect(page.locator("#legend")).to_contain_text("positive● negative")
    expect(page.locator("#rulers")).to_contain_text("x (µm)")


def test_records_that_skip_turns_are_dots(show):
    run_course("params.txt")
    page = show("--focus", "0")
    expect(page.locator("#note")).to_contain_text("280 turns apart")
    _, radii, _ = circle(page)
    assert radii.min() > 0.95 * radii.max()
    assert ndimage.label(drawn(page)[1])[1] >= 5
    assert "skip turns" in visualize("t.npy")


def test_a_particle_is_shown_or_refused(show):
    run_beams()
    page = show("--max-particles", "20", "--max-records", "100", "--focus", "8")
    expect(page.locator("#clock")).to_have_text("9.6 ns")
    expect(page.locator("#marks")).to_contain_text("hit― detector― aperture― field")
    page.locator("#time").press("Home")
    assert len(drawn(page)[0]) + len(drawn(page, "-")[0]) > 200
    for typed in ("1.5", "-1", "999", "100"):
        page.locator("#focus").fill(typed)
        page.locator("#focus").press("Enter")
        expect(page.locator("#fault")).to_contain_text(f"no particle {typed};")
    for leave in (lambda: page.keyboard.press("Escape"), page.locator("#reset").click):
        page.locator("#focus").fill("8")
        page.locator("#focus").press("Enter")
        expect(page.locator("#fault")).to_be_hidden()
        leave()
        expect(page.locator("#focus")).to_have_value("")


def test_the_wheel_keys_and_fingers_move_the_view(show):
    run_course("circles.txt")
    page = show()
    top, (centre, radii, _) = page.locator("canvas").bounding_box()["y"], circle(page)
    page.mouse.move(centre[0], centre[1] + top)
    page.mouse.wheel(0, -200)
    moved, larger, _ = circle(page)
    assert moved == pytest.approx(centre, abs=3)
    assert np.median(larger) / np.median(radii) == pytest.approx(np.exp(1 / 3), 0.02)
    page.keyboard.press("Escape")
    page.keyboard.press("Shift+ArrowRight")
    assert circle(page)[0][0] > centre[0] + 10

    page.keyboard.press("Escape")
    touch = page.context.new_cdp_session(page)
    for kind, gap, lower in (("touchStart", 100, 0), ("touchMove", 50, 40)):
        x, y = centre[0], centre[1] + top + lower
        points = [{"x": x + side * gap, "y": y, "id": side + 1} for side in (-1, 1)]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    moved, smaller, _ = circle(page)
    assert moved == pytest.approx(centre + np.array([0, 40]), abs=3)
    assert np.median(smaller) / np.median(radii) == pytest.approx(0.5, 0.03)


def test_everything_fits_a_phone(show):
    run_beams()
    page = show(width=390)
    drawn(page)
    boxes = [own.bounding_box() for own in page.locator("header *, footer *, text").all()]
    assert all(box["x"] >= 0 and box["x"] + box["width"] <= 390 for box in boxes if box)
    assert page.locator("canvas").bounding_box()["height"] > 380
    assert page.locator(".tick").count() >= 3


def test_another_run_s_files_are_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_beams()
    Path("s.json").rename("old.json")
    Path("h.csv").rename("old.csv")
    run_beams("1")
    assert "end elsewhere" in visualize("t.npy", "--scene", "old.json", code=1)
    assert "scene's run" in visualize("t.npy", "--scene", "s.json", "--hits", "old.csv", code=1)
