# /// script
# dependencies = ["numpy", "safetensors", "torch"]
# ///
"""Writes PyTorch's answers for addcmul, clip and lerp, with the command that must give each.

A case NAME has the tensors NAME.0, NAME.1... and NAME.out. Its command is in the metadata, with
0.npy, 1.npy... for the inputs.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from math import inf, nan
from pathlib import Path

import torch
from safetensors.torch import save_file

Case = tuple[str, Callable[..., torch.Tensor], list[torch.Tensor]]
F16, F32, F64, I32, I64 = torch.float16, torch.float32, torch.float64, torch.int32, torch.int64
ADDCMUL, LERP = "addcmul 0.npy 1.npy 2.npy", "lerp 0.npy 1.npy --weight"


def random(dtype: torch.dtype, *shape: int) -> torch.Tensor:
    """Normal floats, or integers over all of int32."""
    if dtype.is_floating_point:
        return torch.randn(shape).to(dtype)
    return torch.randint(-(2**31), 2**31, shape, dtype=dtype)


def specials(dtype: torch.dtype) -> list[torch.Tensor]:
    """Three arrays that broadcast to every triple of special values."""
    values = torch.tensor([nan, inf, -inf, 0, 1, -2.5, 0.5], dtype=dtype)
    return [values.view(-1, 1, 1), values.view(-1, 1), values]


def addcmul_cases() -> Iterator[Case]:
    """With wrapping integers, a truncated value and mixed types."""
    for dtype in F32, F16, I32:
        operands = [random(dtype, 3, 1, 5), random(dtype, 4, 1), random(dtype, 5)]
        yield f"{ADDCMUL} --value -2.7", partial(torch.addcmul, value=-2.7), operands
        yield ADDCMUL, torch.addcmul, [random(dtype, 37) for _ in range(3)]
    for dtype in F32, F16:
        yield f"{ADDCMUL} --value 0", partial(torch.addcmul, value=0), specials(dtype)
    yield ADDCMUL, torch.addcmul, [random(F16, 9), random(F32, 9), random(I32, 9) % 100]
    yield ADDCMUL, torch.addcmul, [random(F16, 9), random(F64), random(I64, 9) % 100]
    yield ADDCMUL, torch.addcmul, [random(I32, 9) % 100, random(F64), random(I32)]
    yield ADDCMUL, torch.addcmul, [random(F32, 0, 3), random(F32, 3), random(F32, 1, 1)]


def clip_cases() -> Iterator[Case]:
    """With crossed bounds, NaN, and integers that f32 cannot hold."""
    tensor_bounds = "clip 0.npy --min 1.npy --max 2.npy"
    for dtype in F32, F16:
        yield tensor_bounds, torch.clamp, specials(dtype)
        for low, high in (-0.3, 0.7), (1, -1), (nan, 1):
            clamp = partial(torch.clamp, min=low, max=high)
            yield f"clip 0.npy --min {low} --max {high}", clamp, specials(dtype)[:1]
        yield "clip 0.npy --max 1e-3", partial(torch.clamp, max=1e-3), [random(dtype, 2, 9)]
    yield tensor_bounds, torch.clamp, [random(I32, 6, 7), random(I32, 7), random(I32, 6, 1)]
    integers = torch.tensor([16777217, -16777219, 3], dtype=I32)
    yield "clip 0.npy --min -16777217", partial(torch.clamp, min=-16777217), [integers]
    yield "clip 0.npy --min 3.5", partial(torch.clamp, min=3.5), [integers]
    yield "clip 0.npy --min 1.npy", torch.clamp, [random(F16, 9), random(F32, 9)]


def lerp_cases() -> Iterator[Case]:
    """With both ends, weights outside 0..1 and a weight of another type."""
    for dtype in F32, F16:
        for weight in 0, 0.3, 0.5, 1, -7.5:
            ends = [random(dtype, 4, 9), random(dtype, 9)]
            yield f"{LERP} {weight}", partial(torch.lerp, weight=weight), ends
        yield f"{LERP} 2.npy", torch.lerp, [random(dtype, 5, 1), random(dtype), random(dtype, 8)]
        yield f"{LERP} 2.npy", torch.lerp, specials(dtype)
        yield f"{LERP} 2.npy", torch.lerp, [random(dtype, 9), random(dtype, 9), random(F64)]
    yield f"{LERP} 1", partial(torch.lerp, weight=1), [torch.tensor([1e8]), torch.tensor([1.0])]
    thousands = [torch.full([3], 1000, dtype=F16)] * 2
    yield f"{LERP} 100", partial(torch.lerp, weight=100), thousands


def main() -> None:
    """Runs every case on the CPU."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    args = parser.parse_args()
    torch.manual_seed(0)
    tensors, commands = {}, {}
    cases = [*addcmul_cases(), *clip_cases(), *lerp_cases()]
    for number, (command, function, inputs) in enumerate(cases):
        commands[f"{number:02}"] = command
        tensors[f"{number:02}.out"] = function(*inputs).contiguous()
        tensors |= {f"{number:02}.{index}": each.clone() for index, each in enumerate(inputs)}
    save_file(tensors, args.output, commands)


if __name__ == "__main__":
    main()
