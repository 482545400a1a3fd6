"""4-bit NF4 and FP4 weights as bitsandbytes stores them, on arrays of NumPy, PyTorch and CuPy.

An array on a card is used there, on its framework's current stream. One on the host takes the CPU,
or with `device="cuda"` goes to the card and back. A result is of the same kind as its input.
For models and gradients, see `nf4_dequant.torch`.
"""

import sys
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

from . import _native

__all__ = ["Quantized", "dequantize", "matmul", "quantize"]

Array = TypeVar("Array")
QuantType = Literal["nf4", "fp4"]


@dataclass(frozen=True, eq=False)
class Quantized(Generic[Array]):
    """A 4-bit tensor. Its parts have the names and the layout that they have in a checkpoint."""

    packed: Array
    """Two codes to a byte, the high nibble first, under any dtype."""
    absmax: Array
    """The scale of each block: float32, or uint8 if nested."""
    shape: tuple[int, ...]
    dtype: str = "float32"
    """What it decodes to by default."""
    quant_type: QuantType = "nf4"
    blocksize: int = 64
    nested_absmax: Array | None = None
    nested_quant_map: Array | None = None
    nested_offset: Array | None = None
    """An array of one float32."""

    def _weights(self) -> _native.Weights:
        nested = (self.nested_absmax, self.nested_quant_map, self.nested_offset)
        is_nested = any(part is not None for part in nested)
        return _native.Weights(
            self.packed,
            self.absmax,
            nested if is_nested else None,
            self.shape,
            self.quant_type,
            self.blocksize,
        )


def _name_of(dtype: object) -> str:
    return getattr(dtype, "__name__", str(dtype)).removeprefix("torch.")


def quantize(
    values: Array,
    *,
    quant_type: QuantType = "nf4",
    blocksize: int = 64,
    nested: bool = True,
    device: str | None = None,
) -> Quantized[Array]:
    """Quantises finite values of bfloat16, float16 or float32. On a card it waits to check them."""
    packed, absmax, *second = _native.quantize(values, quant_type, blocksize, nested, device)
    array: Any = values
    about = (
        tuple(array.shape),
        getattr(array.dtype, "name", _name_of(array.dtype)),
        quant_type,
        blocksize,
    )
    if not second:
        return Quantized(packed, absmax, *about)
    codes, table, offset = second
    return Quantized(packed, codes, *about, absmax, table, offset)


def dequantize(
    weights: Quantized[Array], *, dtype: object = None, device: str | None = None
) -> Array:
    """Decodes exactly as bitsandbytes does, in the weights' own type or in `dtype`."""
    name = _name_of(weights.dtype if dtype is None else dtype)
    dense: Array = _native.dequantize(_checked(weights), name, device)
    return dense


def matmul(
    x: Array, weights: Quantized[Any], bias: Array | None = None, *, device: str | None = None
) -> Array:
    """`x @ W.T + bias` for W of the shape `(out, in)`, in the type of x, which may have any rank."""
    needs_gradient = any(getattr(array, "requires_grad", False) for array in (x, bias))
    if needs_gradient and sys.modules["torch"].is_grad_enabled():
        raise ValueError("matmul records no gradient; use torch.no_grad(), or nf4_dequant.torch")
    return _native.matmul(x, _checked(weights), bias, device)


def _checked(weights: object) -> _native.Weights:
    if not isinstance(weights, Quantized):
        raise TypeError(f"the weights are a {type(weights).__name__}, not a Quantized")
    return weights._weights()
