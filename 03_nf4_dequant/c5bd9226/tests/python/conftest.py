import bitsandbytes as bnb
import pytest


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param


@pytest.fixture(autouse=True)
def same_layout_on_every_cpu(monkeypatch):
    """On some processors bitsandbytes repacks a layer at its first call."""
    monkeypatch.setattr(bnb.nn.modules, "has_avx512bf16", lambda: False)
