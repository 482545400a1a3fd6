# /// script
# dependencies = ["bitsandbytes>=0.50", "numpy", "safetensors", "torch"]
# ///
"""Runs bitsandbytes on the work that nf4_dequant does, for its times and its answers."""

import argparse
import math
import struct
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from bitsandbytes import matmul_4bit
from bitsandbytes.functional import (
    QuantState,
    dequantize_4bit,
    get_4bit_type,
    quantize_4bit,
)
from safetensors.torch import load_file

sys.path.append(str(Path(__file__).resolve().parents[3] / "common/scripts"))
from peers import add_rows, graph_ms, median_ms

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
DTYPES = {"bf16": torch.bfloat16, "fp16": torch.float16, "fp32": torch.float32}
STATE_KEY = ".quant_state.bitsandbytes__"


def cold_copies(input_bytes: int) -> int:
    """How many inputs to take in turn to keep L2 cold, by the rule of `bench`."""
    l2_bytes = torch.cuda.get_device_properties(0).L2_cache_size
    return min(64, math.ceil(8 * l2_bytes / max(input_bytes, 1)))


def time_case(case: str) -> dict[str, float]:
    """The times of bitsandbytes, and for a large batch of dense weights, for a case of `bench`."""
    operation, shape, *options = case.split("_")
    rows, cols = map(int, shape.split("x"))
    weights = torch.randn(rows, cols, device="cuda", dtype=torch.bfloat16)
    quantize = partial(quantize_4bit, weights, compress_statistics=True, quant_type="nf4")
    if operation == "quantize":
        # It copies a table from the host on every call, which a graph cannot capture.
        return {"bitsandbytes": median_ms(quantize)}
    copies = [quantize() for _ in range(cold_copies(rows * cols // 2))]
    if operation == "dequant":
        return {"bitsandbytes": graph_ms([partial(dequantize_4bit, *copy) for copy in copies])}
    batch = int(options[0].removeprefix("batch").removeprefix("m")) if options else 1
    x = torch.randn(batch, cols, device="cuda", dtype=torch.bfloat16)
    products = [partial(matmul_4bit, x, packed.t(), state) for packed, state in copies]
    times = {"bitsandbytes": graph_ms(products)}
    if operation == "gemm":
        dense = (weights.clone() for _ in range(cold_copies(2 * rows * cols)))
        times["dense"] = graph_ms([partial(torch.nn.functional.linear, x, own) for own in dense])
    return times


def bench(args: argparse.Namespace) -> None:
    """Adds the peers' rows to each case in the JSON file of `bench`, and prints them."""
    add_rows(args.json, ["bitsandbytes", "dense"], time_case)


def read_course(path: Path, dtype: torch.dtype) -> tuple[torch.Tensor, QuantState]:
    """An unpadded course weight file as bitsandbytes' own objects."""
    with path.open("rb") as file:
        rows, cols, blocksize = struct.unpack("<qqi", file.read(20))
        blocks = math.ceil(rows * cols / blocksize)
        sections = [
            ("u1", (rows * cols + 1) // 2),
            ("u1", blocks),
            ("<f2", math.ceil(blocks / 256)),
            ("<f2", 256),
            ("<f4", 1),
        ]
        packed, absmax, absmax2, code2, offset = (
            torch.from_numpy(np.fromfile(file, kind, count)).to(DEVICE) for kind, count in sections
        )
        if offset.numel() != 1 or file.read(1):
            sys.exit(f"{path}: the length does not fit {rows} x {cols} unpadded weights")
    nested = QuantState(absmax2.float(), code=code2.float(), blocksize=256, dtype=torch.float32)
    state = QuantState(
        absmax,
        shape=torch.Size([rows, cols]),
        code=get_4bit_type("nf4", DEVICE),
        blocksize=blocksize,
        quant_type="nf4",
        dtype=dtype,
        offset=offset[0],
        state2=nested,
    )
    return packed.reshape(-1, 1), state


def raw_bytes(tensor: torch.Tensor) -> torch.Tensor:
    """The bytes of a tensor, row-major, on the host."""
    return tensor.contiguous().flatten().view(torch.uint8).cpu()


def course(args: argparse.Namespace) -> None:
    """Writes the file for `run --reference` and, on a GPU, prints the time for `--baseline-ms`."""
    load = partial(read_course, args.weights, DTYPES[args.dtype])
    raw_bytes(dequantize_4bit(*load())).numpy().tofile(args.output)
    if DEVICE == "cuda":
        copies = range(cold_copies(args.weights.stat().st_size))
        print(f"{graph_ms([partial(dequantize_4bit, *load()) for _ in copies]):.5f}")


def check(args: argparse.Namespace) -> None:
    """Fails unless a dense file has the bits of bitsandbytes' decoding of a quantised one."""
    stored, dense = load_file(args.quantized, DEVICE), load_file(args.dense)
    names = [key.split(STATE_KEY)[0] for key in stored if STATE_KEY in key]
    if not names:
        sys.exit(f"{args.quantized}: no 4-bit weights")
    for name in names:
        parts = {key: part for key, part in stored.items() if key.startswith(f"{name}.")}
        expected = dequantize_4bit(stored[name], QuantState.from_dict(parts, DEVICE))
        if not torch.equal(raw_bytes(dense[name]), raw_bytes(expected)):
            sys.exit(f"{name} differs from bitsandbytes")
    weights = sum(dense[name].numel() for name in names)
    print(f"{len(names)} tensors, {weights} weights: identical to bitsandbytes on {DEVICE}")


def main() -> None:
    """Runs the chosen comparison."""
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)

    def command(
        action: Callable[[argparse.Namespace], None], *paths: str
    ) -> argparse.ArgumentParser:
        subparser = commands.add_parser(action.__name__, help=action.__doc__)
        subparser.set_defaults(action=action)
        for path in paths:
            subparser.add_argument(path, type=Path)
        return subparser

    command(bench, "json")
    command(course, "weights", "output").add_argument("--dtype", choices=DTYPES, default="bf16")
    command(check, "quantized", "dense")
    args = parser.parse_args()
    with torch.inference_mode():
        args.action(args)


if __name__ == "__main__":
    main()
