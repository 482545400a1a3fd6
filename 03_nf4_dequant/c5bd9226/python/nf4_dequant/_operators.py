"""The product as a PyTorch operator, which autograd and torch.compile understand."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import FunctionCtx

from . import _native


def native_weights(
    parts: list[Tensor], shape: list[int], quant_type: str, blocksize: int
) -> _native.Weights:
    """`parts` are the codes and the scales, and then the second level's scales, table and offset."""
    nested = (parts[2], parts[3], parts[4]) if len(parts) > 2 else None
    return _native.Weights(parts[0], parts[1], nested, shape, quant_type, blocksize)


@torch.library.custom_op("nf4_dequant::dequantize", mutates_args=())
def dequantize(
    parts: list[Tensor], shape: list[int], quant_type: str, blocksize: int, dtype: torch.dtype
) -> Tensor:
    """The decoded weights."""
    dense: Tensor = _native.dequantize(
        native_weights(parts, shape, quant_type, blocksize), str(dtype), None
    )
    return dense


@torch.library.custom_op("nf4_dequant::linear", mutates_args=())
def linear(
    x: Tensor,
    bias: Tensor | None,
    parts: list[Tensor],
    shape: list[int],
    quant_type: str,
    blocksize: int,
) -> Tensor:
    """`x @ W.T + bias`."""
    return _native.matmul(x, native_weights(parts, shape, quant_type, blocksize), bias, None)


def _dequantize_shape(
    parts: list[Tensor], shape: list[int], quant_type: str, blocksize: int, dtype: torch.dtype
) -> Tensor:
    return parts[0].new_empty(shape, dtype=dtype)


def _linear_shape(
    x: Tensor,
    bias: Tensor | None,
    parts: list[Tensor],
    shape: list[int],
    quant_type: str,
    blocksize: int,
) -> Tensor:
    return x.new_empty((*x.shape[:-1], shape[0]))


def _remember(ctx: FunctionCtx, inputs: tuple[Any, ...], output: Tensor) -> None:
    _, _, parts, *ctx.layout = inputs
    ctx.save_for_backward(*parts)


def _backward(ctx: FunctionCtx, gradient: Tensor) -> tuple[Any, ...]:
    parts = list(ctx.saved_tensors)
    of_x = of_bias = None
    if ctx.needs_input_grad[0]:
        of_x = gradient @ dequantize(parts, *ctx.layout, gradient.dtype)
    if ctx.needs_input_grad[1]:
        of_bias = gradient.reshape(-1, gradient.shape[-1]).sum(0)
    return of_x, of_bias, [None] * len(parts), None, None, None


dequantize.register_fake(_dequantize_shape)
linear.register_fake(_linear_shape)
linear.register_autograd(_backward, setup_context=_remember)
