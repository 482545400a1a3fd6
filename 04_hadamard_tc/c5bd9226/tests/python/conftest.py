import subprocess

import pytest


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param


@pytest.fixture
def program():
    def run(*arguments, refusal=None):
        done = subprocess.run(
            ["hadamard_tc", *map(str, arguments)], capture_output=True, text=True, check=False
        )
        assert done.returncode == (1 if refusal else 0), done.stderr
        assert (refusal or "") in done.stderr
        return done.stderr

    return run
