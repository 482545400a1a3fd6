"""The interactive page: one HTML file that holds the viewer and the data."""

import base64
import json
from pathlib import Path

from tracks import COLOURS, Array, Tracks, bounds, side_by_side

VIEWER = Path(__file__).parent / "viewer"
SCRIPTS = ("camera.js", "renderer.js", "rulers.js", "controls.js")


def encode(array: Array, dtype: str) -> str:
    """The bytes of `array` as `dtype`, in Base64."""
    return base64.b64encode(array.astype(dtype).tobytes()).decode()


def render(tracks: Tracks, title: str, trail: int | None, view: tuple[float, float] | None) -> str:
    """The text of the page."""
    starts, shifts = tracks.points[:, :1], side_by_side(tracks)
    data = {
        "title": title,
        "description": tracks.description,
        "numbers": tracks.numbers.tolist(),
        "records": tracks.points.shape[1],
        "stride": tracks.stride,
        "secondsPerRecord": tracks.seconds_per_record,
        "lastRecord": tracks.last_record,
        "firstSeconds": tracks.first_seconds,
        "skipping": tracks.skipping,
        "shifts": None if shifts is None else shifts.tolist(),
        "charges": tracks.charges,
        "outlines": tracks.outlines,
        "bounds": [corner.tolist() for corner in bounds(tracks)],
        "focus": tracks.focus,
        "trail": trail or tracks.usual_trail,
        "view": view,
        "colours": COLOURS,
        # Apart, these keep the digits of a small orbit far from the origin.
        "starts": encode(starts, "<f8"),
        "offsets": encode(tracks.points - starts, "<f4"),
        "hits": encode(tracks.hits, "<f8"),
    }
    scripts = "\n".join((VIEWER / name).read_text(encoding="utf-8") for name in SCRIPTS)
    text = (VIEWER / "page.html").read_text(encoding="utf-8").replace("/* SCRIPTS */", scripts)
    # With no "<", the user's text cannot end the element that holds it.
    return text.replace('"DATA"', json.dumps(data).replace("<", "\\u003c"))
