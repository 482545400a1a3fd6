# /// script
# dependencies = ["bitsandbytes==0.50.2", "safetensors", "torch"]
# ///
"""Writes tests/data/variants*.safetensors: what bitsandbytes makes of every kind of weight."""

import itertools
from pathlib import Path

import torch
from bitsandbytes.functional import dequantize_4bit, quantize_4bit
from safetensors.torch import save_file

DATA = Path(__file__).resolve().parent.parent / "tests" / "data"
DTYPES = [torch.bfloat16, torch.float16, torch.float32]
BLOCKSIZES = [32, 64, 128, 256, 512, 1024, 2048, 4096]


def main() -> None:
    """Quantises and decodes seeded weights with bitsandbytes' CUDA kernels.

    Its CPU back end is no reference for FP4: for some shapes it falls back to PyTorch code that
    loses the sign of zero, and it breaks ties another way.
    """
    torch.manual_seed(0)
    source: dict[str, torch.Tensor] = {}
    stored: dict[str, torch.Tensor] = {}
    expected: dict[str, torch.Tensor] = {}

    def add(
        label: str,
        weights: torch.Tensor,
        quant_type: str = "nf4",
        blocksize: int = 64,
        nested: bool = True,
        storage: torch.dtype = torch.uint8,
    ) -> None:
        name = f"{label}.weight"
        packed, state = quantize_4bit(
            weights.cuda(),
            blocksize=blocksize,
            compress_statistics=nested,
            quant_type=quant_type,
            quant_storage=storage,
        )
        source[name], stored[name] = weights, packed
        for key, part in state.as_dict(packed=True).items():
            stored[f"{name}.{key}"] = part.clone()
        expected[name] = dequantize_4bit(packed, state).reshape(weights.shape)

    kinds = itertools.product(["nf4", "fp4"], BLOCKSIZES)
    for index, (quant_type, blocksize) in enumerate(kinds):
        weights = torch.randn(3, blocksize // 2 + 5).to(DTYPES[index % 3])
        nested = index // 8 == index % 2
        add(f"{quant_type}_{blocksize}", weights, quant_type, blocksize, nested)
    for storage in DTYPES:
        label = str(storage).replace("torch.", "stored_as_")
        add(label, torch.randn(16, 40).bfloat16(), storage=storage)
    add("two_groups_f32", torch.randn(67, 129), blocksize=32)
    add("rank_1", torch.randn(77).half())
    add("rank_3", torch.randn(3, 5, 14).bfloat16(), "fp4")
    add("subnormal_fp16", (torch.randn(4, 48) * 1e-5).half(), nested=False)
    stored["dense.bias"] = expected["dense.bias"] = torch.randn(5)
    stored["dense.steps"] = expected["dense.steps"] = torch.arange(3)

    for suffix, tensors in [("", stored), (".source", source), (".expected", expected)]:
        save_file(tensors, DATA / f"variants{suffix}.safetensors", {"format": "pt"})


if __name__ == "__main__":
    main()
