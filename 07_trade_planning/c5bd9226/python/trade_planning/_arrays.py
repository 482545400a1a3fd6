"""Arrays of NumPy, PyTorch and CuPy, to the host and back."""

import importlib
import sys
from types import ModuleType
from typing import Any, TypeAlias

# The frameworks are optional, so their types cannot be named.
Array: TypeAlias = Any


def numpy() -> ModuleType:
    """NumPy, imported late: it starts threads, which the wheel's program must not have."""
    return importlib.import_module("numpy")


def _package(array: Array) -> str:
    names = (kind.__module__.partition(".")[0] for kind in type(array).__mro__)
    return next((name for name in names if name in ("torch", "cupy")), "numpy")


def on_host(name: str, array: Array) -> Array:
    """The real numbers of the argument `name` as a NumPy array."""
    if _package(array) == "torch":
        array = (array.double() if array.is_floating_point() else array).numpy(force=True)
    elif _package(array) == "cupy":
        array = array.get()
    if numpy().ma.is_masked(array):
        raise ValueError(f"{name} has masked values; fill them")
    array = numpy().asarray(array)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} has {array.dtype} values, but needs real numbers")
    return array


def like(model: Array, values: Array) -> Array:
    """NumPy's `values` in the framework of `model`, and on its device."""
    if _package(model) == "torch":
        return sys.modules["torch"].from_numpy(values).to(model.device)
    if _package(model) == "cupy":
        with model.device:
            return sys.modules["cupy"].asarray(values)
    return values


def device_of(array: Array) -> str:
    """The card that `array` is on, or `cpu`."""
    if _package(array) == "cupy":
        return f"cuda:{array.device.id}"
    return str(array.device) if getattr(array, "is_cuda", False) else "cpu"
