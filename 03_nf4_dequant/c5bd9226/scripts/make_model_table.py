# /// script
# dependencies = ["torch", "transformers>=5"]
# ///
"""Prints data/models.txt: for each model type of transformers, the modules that must stay dense.

It builds every class of every type, without weights, and looks at what its modules are.
Set HF_HUB_OFFLINE=1, since some classes would otherwise download a part.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import torch
import transformers
from transformers import AutoConfig, PreTrainedConfig, PreTrainedModel
from transformers.conversion_mapping import get_model_conversion_mapping
from transformers.core_model_loading import (
    WeightConverter,
    WeightRenaming,
    rename_source_key,
    revert_weight_conversion,
)
from transformers.models.auto import modeling_auto
from transformers.pytorch_utils import Conv1D
from transformers.quantizers.base import get_keys_to_not_convert
from transformers.quantizers.quantizers_utils import should_convert_module

# Enough to reach the first mixture-of-experts layer of a hybrid.
LAYERS = 6
SELECTION = (Path(__file__).parents[1] / "src/convert/selection.rs").read_text()
DENSE_NAMES = set(re.findall(r'^    "(\w+)",$', SELECTION, re.MULTILINE))


@dataclass
class Modules:
    """A type's modules, by their names in files and in the loaded model, with # for a number."""

    quantized: set[str] = field(default_factory=set)
    dense: set[str] = field(default_factory=set)
    has_conv1d: bool = False
    is_renamed: bool = False


def module_of(key: str) -> str:
    """The module of a weight, with # for each number."""
    return re.sub(r"(?<![^.])\d+(?![^.])", "#", key.removesuffix(".weight"))


def is_dense_by_name(name: str) -> bool:
    """The rule of selection.rs, which needs no table."""
    return any("embed" in part or part in DENSE_NAMES for part in name.split("."))


def shrunk(config: PreTrainedConfig) -> PreTrainedConfig:
    """The configuration with few layers, and with sizes where it has none by default."""
    heads = getattr(config, "num_attention_heads", None)
    for key, size in {"head_dim": 64, "num_key_value_heads": heads, "vocab_size": 512}.items():
        if vars(config).get(key, 0) is None:
            setattr(config, key, size)
    for key, value in vars(config).items():
        if isinstance(value, PreTrainedConfig):
            shrunk(value)
        elif key in ("num_hidden_layers", "depth") and isinstance(value, int):
            setattr(config, key, min(value, LAYERS))
    return config


def default_skips(model: PreTrainedModel) -> list[str]:
    """What transformers leaves dense, but for a last module that is one of many layers."""
    last = list(model.named_parameters())[-1][0].removesuffix(".weight")
    chosen = get_keys_to_not_convert(model)
    always = model._keep_in_fp32_modules or []
    return [name for name in chosen if name != last or module_of(name) == name] + list(always)


def survey(model: PreTrainedModel, found: Modules) -> None:
    """Adds the modules of one class."""
    steps = get_model_conversion_mapping(model)
    renamings = [step for step in steps if isinstance(step, WeightRenaming)]
    converters = [step for step in steps if isinstance(step, WeightConverter)]
    weights = model.state_dict()

    def loaded_as(key: str) -> tuple[str, bool]:
        name, converter = rename_source_key(
            key, renamings, converters, model.base_model_prefix, weights
        )
        return name, converter is None

    # One layer stands for all, but its tensors must go together: some are stored fused.
    firsts = {module_of(key): key for key in reversed(weights)}
    saved = revert_weight_conversion(model, {key: weights[key] for key in firsts.values()})
    stored_names = defaultdict(list)
    for key, tensor in saved.items():
        if tensor.ndim == 2 and key.endswith(".weight"):
            name, is_kept = loaded_as(key)
            scales_follow = loaded_as(f"{key}.absmax")[0].endswith("weight.absmax")
            stored_names[name if is_kept and scales_follow else None].append(module_of(key))

    skips = default_skips(model)
    modules = dict(model.named_modules(remove_duplicate=False))
    skipped = {module_of(name) for name in modules if not should_convert_module(name, skips)}
    for name, module in modules.items():
        own = module_of(name)
        if firsts.get(own) != f"{name}.weight" or weights[firsts[own]].ndim != 2:
            continue
        stored = stored_names.pop(f"{name}.weight", [])
        is_linear = type(module) is torch.nn.Linear or isinstance(module, Conv1D)
        names = [own, *stored]
        if is_linear and stored and own not in skipped and not any(map(is_dense_by_name, names)):
            found.quantized.update(names)
            found.has_conv1d |= isinstance(module, Conv1D)
            found.is_renamed |= not all(own.endswith(other) for other in stored)
            continue
        # A loader must be told of a linear layer, even if its name keeps it dense here.
        found.dense.update(other for other in names if not is_dense_by_name(other))
        found.dense.update([own] if is_linear else [])
    others = (name for names in stored_names.values() for name in names)
    found.dense.update(name for name in others if not is_dense_by_name(name))


def endings(name: str) -> Iterator[str]:
    """The name's last part, its last two, and so on, none starting with a number.

    An expert's start further up, since other layers of a model may have its last part.
    """
    parts = name.split(".")
    latest = parts.index("experts") if "experts" in parts else len(parts) - 1
    tails = (".".join(parts[start:]) for start in range(latest, -1, -1))
    return (tail for tail in tails if not tail.startswith("#"))


def shortest_endings(dense: Iterable[str], quantized: set[str]) -> list[str]:
    """For each dense module, the shortest ending that no quantised one has, or else all of it."""
    taken = {ending for name in quantized for ending in endings(name)}
    return sorted({next((e for e in endings(name) if e not in taken), name) for name in dense})


def classes_by_type() -> dict[str, set[str]]:
    """The names of the classes that the Auto classes know."""
    classes: dict[str, set[str]] = defaultdict(set)
    for mapping in (name for name in dir(modeling_auto) if name.endswith("_MAPPING_NAMES")):
        for model_type, names in getattr(modeling_auto, mapping).items():
            listed = [names] if isinstance(names, str) else names
            classes[model_type].update(name for name in listed if not name.endswith("Config"))
    return classes


def main() -> None:
    """Prints the table, and on standard error the classes that could not be built."""
    transformers.logging.set_verbosity_error()
    print(f"# Made by scripts/make_model_table.py from transformers {transformers.__version__}.")
    print("# A model type, its marks, and the endings of its dense modules' names; # is a number.")
    for model_type, names in sorted(classes_by_type().items()):
        found = Modules()
        for name in sorted(names):
            try:
                with torch.device("meta"):
                    config = shrunk(AutoConfig.for_model(model_type))
                    survey(getattr(transformers, name)(config), found)
            except Exception as error:  # noqa: BLE001 - many types have no usable defaults.
                print(f"{name}: {error!r:.100}", file=sys.stderr)
        if found.quantized or found.dense:
            marks = ["+conv1d"] * found.has_conv1d + ["+renamed"] * found.is_renamed
            print(model_type, *marks, *shortest_endings(found.dense, found.quantized), flush=True)


if __name__ == "__main__":
    main()
