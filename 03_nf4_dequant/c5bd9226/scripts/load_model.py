# /// script
# dependencies = ["accelerate", "bitsandbytes>=0.50", "torch", "transformers"]
# ///
"""Loads language models with transformers, and prints how well each predicts a short text."""

import argparse
import sys

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

TEXT = (
    "The river rises in the mountains and flows south through a wide valley. Farmers have grown "
    "wheat on its banks for thousands of years, and most of the region's towns stand beside it. "
    "In spring, when the snow melts, the water often covers the lower fields for several weeks."
)


def perplexity(folder: str) -> float:
    """The model's perplexity on TEXT. Fails if transformers had to make up or reshape a weight."""
    model, loading = AutoModelForCausalLM.from_pretrained(folder, output_loading_info=True)
    if faults := [*loading["missing_keys"], *loading["mismatched_keys"]]:
        sys.exit(f"{folder}: not loaded: {faults}")
    tokens = AutoTokenizer.from_pretrained(folder)(TEXT, return_tensors="pt").input_ids
    tokens = tokens.to(model.device)
    with torch.no_grad():
        return float(model(tokens, labels=tokens).loss.exp())


def main() -> None:
    """Reports on each folder."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+")
    for folder in parser.parse_args().folders:
        print(f"{folder}: perplexity {perplexity(folder):.2f}")


if __name__ == "__main__":
    main()
