# /// script
# dependencies = ["bitsandbytes>=0.50", "torch", "transformers"]
# ///
"""Times Llama-3-8B with random weights: dense, with bitsandbytes, and after `accelerate`.

It needs this folder's package, and a card with 40 GB.
"""

import argparse
import json
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import bitsandbytes as bnb
import torch
from nf4_dequant.torch import accelerate
from torch import nn
from transformers import LlamaConfig, LlamaForCausalLM, StaticCache

sys.path.append(str(Path(__file__).resolve().parents[3] / "common/scripts"))
from peers import median_ms

LLAMA = {
    "hidden_size": 4096,
    "intermediate_size": 14336,
    "num_hidden_layers": 32,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "vocab_size": 128256,
}
BATCHES = [1, 2, 4, 8, 16, 32, 64, 128, 256, 384, 385, 512, 1024, 2048, 8192]
PROMPT, CACHE = 128, 256


def quantized(layer: nn.Linear) -> nn.Module:
    """The layer as QLoRA has it."""
    with torch.device("meta"):
        small = bnb.nn.LinearNF4(layer.in_features, layer.out_features, False, torch.bfloat16)
    small.weight = bnb.nn.Params4bit(layer.weight.data, quant_type="nf4", module=small).cuda()
    return small


def replay_ms(work: Callable[[], object]) -> float:
    """The time of `work` as one CUDA graph."""
    work()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        work()
    return median_ms(graph.replay)


def layers_ms(layers: list[nn.Module], batch: int) -> float:
    """The time of all linear layers. Large batches take an eighth of them, which is still past L2."""
    share = 8 if batch > 256 else 1
    widths = {layer.in_features for layer in layers}
    inputs = {
        width: torch.randn(batch, width, dtype=torch.bfloat16, device="cuda") for width in widths
    }

    def run() -> None:
        for layer in layers[: len(layers) // share]:
            layer(inputs[layer.in_features])

    return share * replay_ms(run)


def host_ms(call: Callable[[], object], calls: int) -> float:
    """The wall time of one of many eager calls."""
    times = []
    for _ in range(6):
        start = time.perf_counter()
        for _ in range(calls):
            call()
        torch.cuda.synchronize()
        times.append(1e3 * (time.perf_counter() - start) / calls)
    return statistics.median(times[1:])


def tokens_per_second(model: LlamaForCausalLM) -> tuple[float, float]:
    """The rate of one sequence with a static cache: eager, and with each step as a CUDA graph."""
    cache = StaticCache(model.config, max_cache_len=CACHE)
    tokens = torch.randint(1000, (1, PROMPT), device="cuda")
    model(tokens, past_key_values=cache)
    mask = torch.zeros(1, 1, 1, CACHE, dtype=torch.bfloat16, device="cuda")

    def step() -> None:
        logits = model(tokens[:, :1], attention_mask=mask, past_key_values=cache).logits
        tokens[:, :1] = logits.argmax(-1)

    return 1e3 / host_ms(step, 4), 1e3 / replay_ms(step)


def main() -> None:
    """Prints the figures of each form of the model."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", type=Path, help="where to write the times, for figures.py")
    args = parser.parse_args()
    torch.set_default_dtype(torch.bfloat16)
    with torch.device("cuda"):
        model = LlamaForCausalLM(LlamaConfig(**LLAMA)).eval()
        small, x = nn.Linear(256, 256, bias=False), torch.randn(4, 256)
    blocks = model.model.layers
    names = [name for name, layer in blocks.named_modules() if isinstance(layer, nn.Linear)]
    curves = {}

    def report(form: str, small: nn.Module) -> None:
        layers = [blocks.get_submodule(name) for name in names]
        curves[form] = [layers_ms(layers, batch) for batch in BATCHES]
        print(
            form,
            *(f"{batch}: {ms:.3g} ms" for batch, ms in zip(BATCHES, curves[form], strict=True)),
            sep="; ",
        )
        print(f"  an eager call of a small layer: {host_ms(partial(small, x), 2000):.4f} ms")
        print(
            "  tokens a second: {:.1f} eager, {:.1f} as a graph".format(*tokens_per_second(model)),
            flush=True,
        )

    report("dense", small)
    for name in names:
        blocks.set_submodule(name, quantized(blocks.get_submodule(name)))
    small = quantized(small)
    report("bitsandbytes", small)
    accelerate(model)
    report("accelerate", accelerate(small))
    if args.json:
        rows = [
            {"case": f"batch_{batch}", "kernel": form, "ms": ms}
            for form, times in curves.items()
            for batch, ms in zip(BATCHES, times, strict=True)
        ]
        args.json.write_text(json.dumps({"rows": rows}))


if __name__ == "__main__":
    with torch.no_grad():
        main()
