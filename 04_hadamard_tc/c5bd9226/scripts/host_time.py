# /// script
# dependencies = ["torch"]
# ///
"""Prints the milliseconds of one eager call on a small CUDA tensor, which is the host's time."""

import statistics
import timeit
from collections.abc import Callable

import hadamard_tc
import torch
from hadamard_tc.torch import hadamard_transform

CALLS = 2000


def main() -> None:
    """Times our calls, and beside them a linear layer and the transform as a dense product."""
    x = torch.randn(1, 256, device="cuda", dtype=torch.bfloat16)
    layer = torch.nn.Linear(256, 256, device="cuda", dtype=torch.bfloat16)
    matrix = hadamard_transform(torch.eye(256, device="cuda", dtype=torch.bfloat16))
    calls: dict[str, Callable[[], object]] = {
        "nn.Linear": lambda: layer(x),
        "x @ H": lambda: x @ matrix,
        "hadamard_transform": lambda: hadamard_transform(x),
        "transform": lambda: hadamard_tc.transform(x),
        "quantize": lambda: hadamard_tc.quantize(x, "mxfp4", block=32),
    }
    torch.set_grad_enabled(False)
    for name, call in calls.items():
        seconds = statistics.median(
            timeit.repeat(call, torch.cuda.synchronize, number=CALLS, repeat=7)
        )
        print(f"{name:20} {1000 * seconds / CALLS:.4f}")


if __name__ == "__main__":
    main()
