"""The Hadamard transform of the last axis, on arrays of NumPy, PyTorch and CuPy.

An array on a card is used there, on its framework's current stream. One on the host takes the CPU,
or with `device="cuda"` goes to the card and back. A result is of the same kind as its input.
For gradients and torch.compile, see `hadamard_tc.torch`.
"""

import os
import sys
from dataclasses import dataclass
from functools import cache
from types import ModuleType
from typing import Any, Generic, Literal, TypeVar

import numpy as np

from . import _native

__all__ = ["Quantized", "Transform", "quantize", "transform"]

Array = TypeVar("Array")
Format = Literal["fp8", "int8", "int4", "mxfp4", "nvfp4"]


@dataclass(frozen=True, eq=False)
class Quantized(Generic[Array]):
    """Codes and scales. A value is its code, times its group's scale, times `global_scale` if any."""

    codes: Array
    """int8 for INT8, and otherwise uint8. Of two 4-bit codes, the even one is the low half."""
    scales: Array
    """float32, or as uint8 the E8M0 scales of MXFP4 and the E4M3 ones of NVFP4."""
    global_scale: Any = None
    """NVFP4's: what was given, or else a float32 beside the codes."""


class Transform:
    """The settings of a transform, named as the flags of `hadamard_tc run`, and its compiled kernels.

    `scale` is 1 / sqrt(n) by default. `signs` and `matrix` are arrays of 1 and -1, or files.
    `dtype` is a type of the array's own framework, to round the input to.
    """

    def __init__(
        self,
        *,
        scale: float | None = None,
        inverse: bool = False,
        signs: object = None,
        sign_seed: int | None = None,
        block: int | None = None,
        pad: bool = False,
        convention: Literal["dao", "quarot"] = "dao",
        order: int | None = None,
        matrix: object = None,
        dtype: object = None,
    ) -> None:
        _check_counts(sign_seed=sign_seed, block=block, order=order)
        self._pads, self._dtype = pad, dtype
        self._native = _native.Transform(
            scale=scale,
            inverse=inverse,
            signs=_table(signs),
            sign_seed=sign_seed,
            block=block,
            convention=convention,
            order=order,
            matrix=_table(matrix),
        )

    def __call__(self, x: Array, *, device: str | None = None) -> Array:
        """Transforms bfloat16, float16 or float32 values. Sums are in float32, and rounded once."""
        return self._native.apply(self._prepared(x), device)

    def quantize(
        self,
        x: Array,
        format: Format,
        *,
        group: int | None = None,
        clip: float = 1.0,
        global_scale: object = None,
        device: str | None = None,
    ) -> Quantized[Array]:
        """Transforms and quantises in one launch, with the bits that two steps would give.

        A scale serves `group` values: by default a row, or what an FP4 format lays down. Without a
        `global_scale`, NVFP4 first transforms once more to find it.
        """
        _check_counts(group=group)
        x = self._prepared(x)
        if global_scale is None and format.lower() == "nvfp4":
            global_scale = _global_scale_of(self._native.apply(x, device))
        codes, scales = self._native.quantize(x, format, group, clip, global_scale, device)
        return Quantized(codes, scales, global_scale)

    def _prepared(self, x: Array) -> Array:
        array: Any = x
        if getattr(array, "requires_grad", False) and sys.modules["torch"].is_grad_enabled():
            raise ValueError("this records no gradient; use torch.no_grad(), or hadamard_tc.torch")
        if self._dtype is not None:
            array = _converted(array, _framework_of(array), self._dtype)
        if self._pads and getattr(array, "ndim", 0) > 0:
            extra = self._native.padded_width(array.shape[-1]) - array.shape[-1]
            if extra and (framework := _framework_of(array)).__name__ == "torch":
                array = framework.nn.functional.pad(array, (0, extra))
            elif extra:
                array = framework.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, extra)])
        prepared: Array = array
        return prepared


def transform(x: Array, *, device: str | None = None, **settings: object) -> Array:
    """`Transform(**settings)(x)`. With `signs` or a `matrix`, keeping a `Transform` is quicker."""
    return _transform_with(settings)(x, device=device)


def quantize(
    x: Array,
    format: Format,
    *,
    group: int | None = None,
    clip: float = 1.0,
    global_scale: object = None,
    device: str | None = None,
    **settings: object,
) -> Quantized[Array]:
    """`Transform(**settings).quantize(x, format, ...)`."""
    return _transform_with(settings).quantize(
        x, format, group=group, clip=clip, global_scale=global_scale, device=device
    )


# Nothing is evicted, since a captured CUDA graph may still read a transform's tables.
_kept_transform = cache(Transform)


def _transform_with(settings: dict[str, Any]) -> Transform:
    for name in settings.keys() & {"signs", "matrix"}:
        settings[name] = _table(settings[name])
    return _kept_transform(**settings)


def _table(table: object) -> str | tuple[float, ...] | None:
    if table is None:
        return None
    if isinstance(table, str | os.PathLike):
        return str(table)
    entries: Any = table.tolist() if hasattr(table, "tolist") else table
    return tuple(np.ravel(entries).tolist())


def _check_counts(**counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None and not 0 <= count < 2**64:
            raise ValueError(f"{name} cannot be {count}")


def _framework_of(array: object) -> ModuleType:
    for name, kind in [("torch", "Tensor"), ("numpy", "ndarray"), ("cupy", "ndarray")]:
        if name in sys.modules and isinstance(array, getattr(sys.modules[name], kind)):
            return sys.modules[name]
    raise TypeError(f"x is a {type(array).__name__}, not an array of NumPy, PyTorch or CuPy")


def _converted(array: Array, framework: ModuleType, dtype: object) -> Array:
    given: Any = array
    converted: Array = given.to(dtype) if framework.__name__ == "torch" else given.astype(dtype)
    return converted


def _global_scale_of(array: object) -> object:
    """The largest finite magnitude over 448 x 6, found where the array is and with no wait."""
    rotated: Any = array
    framework = _framework_of(rotated)
    magnitudes = framework.nan_to_num(abs(rotated), posinf=0)
    peak = magnitudes.sum() if 0 in rotated.shape else magnitudes.max()
    peak = _converted(peak, framework, framework.float32)
    # PyTorch would divide by a plain number through its reciprocal.
    return framework.maximum(
        peak / framework.full_like(peak, 448 * 6), framework.full_like(peak, 2.0**-100)
    )
