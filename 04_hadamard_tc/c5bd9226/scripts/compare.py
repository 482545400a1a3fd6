# /// script
# dependencies = ["torch"]
# ///
"""Adds the times of peers to the JSON file of `bench`, for those that are installed.

The peers are HadaCore, as vLLM registers it, and the fast-hadamard-transform package.
"""

import argparse
import importlib
import importlib.util
import math
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

sys.path.append(str(Path(__file__).resolve().parents[3] / "common/scripts"))
from peers import Launch, add_rows, graph_ms

DTYPES = {"bf16": torch.bfloat16, "fp16": torch.float16, "fp32": torch.float32}
VALUES = 1 << 28

Peer = Callable[[torch.Tensor], Launch | None]


def hadacore(rows: torch.Tensor) -> Launch | None:
    """In place, which is the only way that it works in every release."""
    if rows.shape[1].bit_count() > 1 or rows.dtype == torch.float32:
        return None
    return partial(torch.ops._C.hadacore_transform, rows, True)


def dao(rows: torch.Tensor) -> Launch | None:
    """The package's function for this width, if it has one."""
    package = importlib.import_module("fast_hadamard_transform.fast_hadamard_transform_interface")
    width = rows.shape[1]
    suffix = {1: "", 3: "_12N", 5: "_20N", 7: "_28N"}.get(width // (width & -width))
    if suffix is None:
        return None
    return partial(getattr(package, f"hadamard_transform{suffix}"), rows, 1 / math.sqrt(width))


def installed_peers(library: Path | None) -> dict[str, Peer]:
    """The peers that can run here, by name."""
    peers: dict[str, Peer] = {}
    if library:
        torch.ops.load_library(str(library))
    elif importlib.util.find_spec("vllm"):
        importlib.import_module("vllm._custom_ops")
    if hasattr(torch.ops._C, "hadacore_transform"):
        peers["HadaCore"] = hadacore
    if importlib.util.find_spec("fast_hadamard_transform"):
        peers["Dao"] = dao
    return peers


def time_peers(peers: dict[str, Peer], case: str) -> dict[str, float]:
    """The time of each of `peers` that can do the case."""
    dtype, width = case.split("_")
    if dtype not in DTYPES:
        return {}
    rows = torch.randn(VALUES // int(width), int(width), device="cuda", dtype=DTYPES[dtype])
    return {name: graph_ms([launch]) for name, peer in peers.items() if (launch := peer(rows))}


def main() -> None:
    """Times each peer on each case that it can do."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path)
    parser.add_argument("--library", type=Path, help="a build of HadaCore, instead of all of vLLM")
    args = parser.parse_args()
    peers = installed_peers(args.library)
    if not peers:
        parser.error("install vllm or fast-hadamard-transform, or give --library")
    add_rows(args.json, peers, partial(time_peers, peers))


if __name__ == "__main__":
    main()
