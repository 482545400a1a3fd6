import subprocess

import cv2
import numpy as np
import pytest

# With IPP, OpenCV truncates some grey images.
cv2.ipp.setUseIPP(False)


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param


@pytest.fixture
def program(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, refusal=None):
        done = subprocess.run(
            ["bilateral_filter", *map(str, arguments)], capture_output=True, text=True, check=False
        )
        assert done.returncode == (1 if refusal else 0), done.stderr
        assert (refusal or "") in done.stderr
        return done.stderr

    return run


@pytest.fixture
def picture():
    def make(dtype, channels, seed=0):
        """Steps with noise, which span most of 0 to 255 or, in 16 bits, a hundred times that."""
        random = np.random.default_rng(seed)
        steps = random.uniform(30, 220, (4, 5, channels)).repeat(12, 0).repeat(15, 1)
        levels = (steps + random.normal(0, 8, steps.shape)).clip(1, 255) * (
            100 if dtype == np.uint16 else 1
        )
        return levels.astype(dtype).squeeze()

    return make
