"""The functions of fast-hadamard-transform, for autograd, torch.compile and CUDA graphs.

As there, the scale is 1 by default, and a row whose width does not fit is padded with zeros,
transformed, and cut back. The first call for a width, type and scale compiles its kernel, so make
one before capturing a graph.
"""

from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import FunctionCtx

from . import Transform, _native, transform

__all__ = [
    "hadamard_transform",
    "hadamard_transform_12N",
    "hadamard_transform_20N",
    "hadamard_transform_28N",
    "hadamard_transform_40N",
]

_MAX_SIZE = 32768


def hadamard_transform(x: Tensor, scale: float = 1.0) -> Tensor:
    """Multiplies the last axis by `scale` times Sylvester's matrix."""
    return _dispatch(x, 1, scale)


def hadamard_transform_12N(x: Tensor, scale: float = 1.0) -> Tensor:
    """The same for 12 times a power of two."""
    return _dispatch(x, 12, scale)


def hadamard_transform_20N(x: Tensor, scale: float = 1.0) -> Tensor:
    """The same for 20 times a power of two."""
    return _dispatch(x, 20, scale)


def hadamard_transform_28N(x: Tensor, scale: float = 1.0) -> Tensor:
    """The same for 28 times a power of two."""
    return _dispatch(x, 28, scale)


def hadamard_transform_40N(x: Tensor, scale: float = 1.0) -> Tensor:
    """The same for 40 times a power of two."""
    return _dispatch(x, 40, scale)


def _dispatch(x: Tensor, order: int, scale: float) -> Tensor:
    if not isinstance(x, Tensor):
        raise TypeError(f"x is a {type(x).__name__}, not a tensor")
    # PyTorch's dispatcher costs more than the rest of the call, so plain eager calls go around it.
    is_plain = not torch.compiler.is_compiling() and type(x) is Tensor and not x.is_meta
    if is_plain and not (x.requires_grad and torch.is_grad_enabled()):
        return _compute(x, order, float(scale), False)
    result: Tensor = _operator(x, order, float(scale), False)
    return result


@cache
def _kept(order: int, scale: float, transposed: bool) -> _native.Transform:
    if order == 1:
        return Transform(scale=scale)._native
    if not transposed:
        return Transform(scale=scale, order=order)._native
    # Row i of this is what the unit vector i becomes, which is column i of the matrix.
    columns = transform(np.eye(order, dtype=np.float32), scale=1.0, order=order)
    return Transform(scale=scale, matrix=columns)._native


def _compute(x: Tensor, order: int, scale: float, transposed: bool) -> Tensor:
    if x.ndim == 0 or x.shape[-1] == 0:
        raise ValueError("x has no last axis to transform")
    width = x.shape[-1]
    size = order * max(4, 1 << ((width - 1) // order).bit_length())
    if size != width:
        padded = torch.nn.functional.pad(x, (0, size - width))
        return _compute(padded, order, scale, transposed)[..., :width].contiguous()
    if size > _MAX_SIZE and order > 1:
        # Too long for one launch: the runs first, and then across them.
        runs = _kept(1, 1.0, False).apply(x.float().unflatten(-1, (order, -1)), None)
        return _kept(order, scale, transposed).apply(runs.mT, None).mT.flatten(-2).to(x.dtype)
    return _kept(order, scale, transposed).apply(x, None)


_operator = torch.library.custom_op("hadamard_tc::transform", _compute, mutates_args=())


def _result_like(x: Tensor, order: int, scale: float, transposed: bool) -> Tensor:
    return x.new_empty(x.shape)


def _remember(ctx: FunctionCtx, inputs: tuple[Any, ...], output: Tensor) -> None:
    _, ctx.order, ctx.scale, ctx.transposed = inputs


def _backward(ctx: FunctionCtx, gradient: Tensor) -> tuple[Any, ...]:
    return _operator(gradient, ctx.order, ctx.scale, not ctx.transposed), None, None, None


_operator.register_fake(_result_like)
_operator.register_autograd(_backward, setup_context=_remember)
