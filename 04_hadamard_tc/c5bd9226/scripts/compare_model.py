# /// script
# dependencies = ["compressed-tensors", "torch", "transformers"]
# ///
"""Rotates a language model, and prints how its logits and its perplexity on a text change."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import torch
from huggingface_hub import snapshot_download
from transformers import AutoModelForCausalLM, AutoTokenizer, PreTrainedModel

WINDOW = 1024


def load(folder: str) -> PreTrainedModel:
    """The model, in float32."""
    return AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)


def int4(values: torch.Tensor, group: int) -> torch.Tensor:
    """What is left of `values` after the program's INT4."""
    groups = values.reshape(-1, group)
    scales = (groups.abs().amax(1, keepdim=True) / 7).clamp(min=1e-30)
    return ((groups / scales).round() * scales).view_as(values)


def linear_layers(model: PreTrainedModel) -> list[torch.nn.Linear]:
    """All but the head."""
    return [layer for layer in model.model.modules() if isinstance(layer, torch.nn.Linear)]


def main() -> None:
    """Prints a line for each comparison."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the hadamard_tc executable")
    parser.add_argument("model", help="a folder, or a name on the Hugging Face Hub")
    parser.add_argument("text", type=Path)
    parser.add_argument("--group", type=int, default=64)
    args = parser.parse_args()
    folder = (
        args.model
        if Path(args.model).is_dir()
        else snapshot_download(args.model, allow_patterns=["*.json", "*.safetensors"])
    )
    tokens = torch.tensor(AutoTokenizer.from_pretrained(folder).encode(args.text.read_text()))
    windows = tokens[: len(tokens) // WINDOW * WINDOW].view(-1, 1, WINDOW)
    torch.set_grad_enabled(False)

    def perplexity(model: PreTrainedModel) -> str:
        return f"{torch.stack([model(window, labels=window).loss for window in windows]).mean().exp():.2f}"

    with tempfile.TemporaryDirectory() as scratch:
        for name, flags in {"dense": [], "int4": ["--quant=int4", f"--group={args.group}"]}.items():
            subprocess.run(
                [args.program, "rotate", folder, "--dtype=fp32", "-o", f"{scratch}/{name}", *flags],
                check=True,
            )
        plain, rotated = load(folder), load(f"{scratch}/dense")
        expected, found = (model(windows[0]).logits for model in (plain, rotated))
        print(f"logits: {(found - expected).norm() / expected.norm():.1e} relative, in the L2 norm")
        print(f"perplexity on {windows.numel()} tokens, as it is and rotated")
        print("dense:", perplexity(plain), perplexity(rotated))
        for layer in linear_layers(plain):
            layer.weight.copy_(int4(layer.weight, args.group))
        pair = [plain, load(f"{scratch}/int4")]
        print("INT4 weights:", *map(perplexity, pair))
        for layer in linear_layers(pair[0]) + linear_layers(pair[1]):
            layer.register_forward_pre_hook(lambda _, inputs: int4(inputs[0], args.group))
        print("INT4 weights and inputs:", *map(perplexity, pair))


if __name__ == "__main__":
    main()
