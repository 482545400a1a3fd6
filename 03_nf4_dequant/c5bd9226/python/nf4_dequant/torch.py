"""Our kernels in a PyTorch model whose layers bitsandbytes has quantised."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable
from types import MethodType
from typing import Any, TypeVar

import bitsandbytes as bnb
import torch
from torch import Tensor, nn

from . import _native, _operators

__all__ = ["Linear4bit", "accelerate", "warm_up"]

Model = TypeVar("Model", bound=nn.Module)
_PLAIN_LAYERS = (bnb.nn.Linear4bit, bnb.nn.LinearNF4, bnb.nn.LinearFP4)
_BATCH_RANGES = (1, 8, 16, 32, 64, 128, 256, 512)


def _arguments(layer: bnb.nn.Linear4bit) -> tuple[list[Tensor], list[int], str, int]:
    """The layer's weights, as the operators take them."""
    state = layer.weight.quant_state
    parts = [layer.weight.data, state.absmax]
    if state.nested:
        parts += [state.state2.absmax, state.state2.code, state.offset]
    return parts, list(state.shape), state.quant_type, state.blocksize


class Linear4bit(bnb.nn.Linear4bit):  # type: ignore[misc]
    """bitsandbytes' layer, with its state and its rules for types, and our product."""

    # The checked weights, and by what to know that they are still the layer's.
    _checked: tuple[_native.Weights, int, object] | None = None

    def forward(self, x: Tensor) -> Tensor:
        """`x @ W.T + bias`, computed in `compute_dtype` or in autocast's, and given in x's type."""
        given, kind = x.dtype, "cuda" if x.is_cuda else "cpu"
        dtype = (
            torch.get_autocast_dtype(kind)
            if torch.is_autocast_enabled(kind)
            else self.compute_dtype or given
        )
        bias = self.bias
        if given is not dtype:
            x = x.to(dtype)
        if bias is not None and bias.dtype is not dtype:
            bias = bias.to(dtype)

        needs_gradient = x.requires_grad or (bias is not None and bias.requires_grad)
        y: Tensor
        if torch.compiler.is_compiling() or (needs_gradient and torch.is_grad_enabled()):
            y = _operators.linear(x, bias, *_arguments(self))
        else:
            y = _native.matmul(x, self._weights(), bias, None)
        return y if given is dtype else y.to(given)

    def _weights(self) -> _native.Weights:
        weight, checked = self.weight, self._checked
        # The weight's class would otherwise take the call into Python.
        with torch._C.DisableTorchFunctionSubclass():
            address = weight.data_ptr()
        if checked is None or checked[1] != address or checked[2] is not weight.quant_state:
            checked = (_operators.native_weights(*_arguments(self)), address, weight.quant_state)
            self._checked = checked
        return checked[0]

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> nn.Module:
        # A layer that moves must let go of its old memory.
        self._checked = None
        return super()._apply(fn, recurse)

    def __getstate__(self) -> dict[str, Any]:
        """Everything but the checked weights, which cannot be copied."""
        return {**super().__getstate__(), "_checked": None}


def _obstacle(layer: bnb.nn.Linear4bit) -> str | None:
    """Why bitsandbytes must keep `layer`."""
    state = getattr(layer.weight, "quant_state", None)
    if type(layer) not in _PLAIN_LAYERS:
        return f"their class, {type(layer).__name__}, may compute something else"
    if state is None or layer.weight.is_meta:
        return "they are not quantised yet, or are offloaded; move the model to its device first"
    if getattr(state, "packing_format_for_cpu", False):
        return (
            "bitsandbytes has repacked them for the CPU; accelerate before the first forward pass"
        )
    if state.nested and state.state2.blocksize != 256:
        return "their scales are not nested in groups of 256"
    try:
        weights = _operators.native_weights(*_arguments(layer))
        dtype = layer.compute_dtype or state.dtype
        is_fast = not layer.weight.is_cuda or _native.has_tensor_cores(weights, str(dtype))
    except (TypeError, ValueError, RuntimeError) as error:
        return str(error)
    if is_fast:
        return None
    if dtype == torch.float32:
        return "they compute in float32; set bnb_4bit_compute_dtype to bfloat16 or float16"
    return "our kernels need sm_80 or later, and a multiple of 32 inputs"


def accelerate(model: Model) -> Model:
    """Makes the 4-bit layers of `model` use our kernels, in place, and returns it.

    No weight is copied and the state dict stays the same. A warning tells of any layers that stay
    with bitsandbytes, and why.
    """
    layers = [layer for layer in model.modules() if isinstance(layer, bnb.nn.Linear4bit)]
    if not layers:
        raise ValueError("the model has no 4-bit bitsandbytes layer; load it with load_in_4bit")
    kept: Counter[str] = Counter()
    for layer in layers:
        if isinstance(layer, Linear4bit):
            continue
        if reason := _obstacle(layer):
            kept[reason] += 1
            continue
        layer.__class__ = Linear4bit
        # The hook that moves inputs between cards has kept the old method.
        if "_old_forward" in vars(layer):
            layer._old_forward = MethodType(Linear4bit.forward, layer)
    for reason, count in kept.items():
        warnings.warn(
            f"{count} of {len(layers)} layers stay with bitsandbytes: {reason}", stacklevel=2
        )
    return model


def warm_up(model: nn.Module, batches: Iterable[int] = _BATCH_RANGES) -> None:
    """Compiles now the kernels for so many tokens at a time; by default, for any number."""
    layers = (layer for layer in model.modules() if isinstance(layer, Linear4bit))
    kinds = {
        (layer.weight.device, layer.compute_dtype, *map(str, _arguments(layer)[1:])): layer
        for layer in layers
    }
    for batch in batches:
        for layer in kinds.values():
            dtype = layer.compute_dtype or layer.weight.quant_state.dtype
            with torch.no_grad():
                layer(
                    torch.zeros(batch, layer.in_features, dtype=dtype, device=layer.weight.device)
                )
