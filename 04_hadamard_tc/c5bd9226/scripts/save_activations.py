# /// script
# dependencies = ["numpy", "torch", "transformers"]
# ///
"""Saves what goes into one layer of a language model as it reads a text, as fp16 rows in .npy."""

import argparse
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer


def main() -> None:
    """Runs the model once, on at most 512 tokens."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a name on the Hugging Face hub, or a folder")
    parser.add_argument("layer", help="such as model.layers.5.mlp.down_proj")
    parser.add_argument("text", type=Path)
    parser.add_argument("output", type=Path)
    args = parser.parse_args()
    tokenizer = AutoTokenizer.from_pretrained(args.model)
    tokens = tokenizer(args.text.read_text(), return_tensors="pt", truncation=True, max_length=512)
    model = AutoModelForCausalLM.from_pretrained(args.model, dtype=torch.float32)

    def save(_: torch.nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
        np.save(args.output, inputs[0][0].half().numpy())

    model.get_submodule(args.layer).register_forward_pre_hook(save)
    with torch.no_grad():
        model(**tokens)


if __name__ == "__main__":
    main()
