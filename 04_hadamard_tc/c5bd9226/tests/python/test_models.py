import json

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoConfig, AutoModelForCausalLM

TOKENS = torch.arange(3, 43).view(2, 20)
SIZES = {
    "vocab_size": 64,
    "hidden_size": 96,
    "intermediate_size": 160,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
}
EXPERTS = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 32}
MODELS = {
    "biases": ("llama", {"attention_bias": True, "mlp_bias": True}),
    "tied": ("llama", {"tie_word_embeddings": True}),
    "blocks": ("llama", {"hidden_size": 216, "num_attention_heads": 6, "head_dim": 18}),
    "mistral": ("mistral", {"head_dim": 40}),
    "ministral": ("ministral", {"head_dim": 32}),
    "qwen2": ("qwen2", {"tie_word_embeddings": True}),
    "qwen3": ("qwen3", {"head_dim": 32, "attention_bias": True}),
    "mixtral": ("mixtral", {"num_local_experts": 4}),
    "qwen2_moe": ("qwen2_moe", EXPERTS | {"shared_expert_intermediate_size": 48}),
    "qwen3_moe": ("qwen3_moe", EXPERTS),
}


def saved(folder, model_type="llama", settings=(), **saving):
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(
        AutoConfig.for_model(model_type, **(SIZES | dict(settings)))
    )
    for name, weight in model.named_parameters():
        weight.data.normal_(float("norm" in name), 0.3 if weight.ndim == 1 else 0.05)
    model.save_pretrained(folder, **saving)
    return folder


def logits(folder):
    model, report = AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, output_loading_info=True
    )
    assert not any(report.values()), report
    with torch.no_grad():
        return model(TOKENS).logits


def distance(folder, expected):
    return (logits(folder) - expected).norm() / expected.norm()


def config_of(folder):
    return json.loads((folder / "config.json").read_text())


@pytest.mark.parametrize("name", MODELS)
def test_a_rotated_model_computes_the_same(name, program, tmp_path):
    source = saved(
        tmp_path / "model",
        *MODELS[name],
        max_shard_size="100KB" if name.startswith("qwen") else "1GB",
    )
    notes = program("rotate", source, "-o", tmp_path / "out", "--device=cpu")
    assert ("head is rotated in blocks of 2" in notes) == (name == "blocks")
    assert ("no longer tied" in notes) == config_of(source)["tie_word_embeddings"]
    assert distance(tmp_path / "out", logits(source)) < 1e-5


def test_outliers_are_spread_in_the_stream_and_in_each_head(program, device, tmp_path):
    source = saved(tmp_path / "model")
    weights = load_file(source / "model.safetensors")
    weights["model.embed_tokens.weight"][0] = torch.eye(96)[5]
    weights["model.layers.0.self_attn.v_proj.weight"].zero_()[30, 7] = 1
    save_file(weights, source / "model.safetensors", {"format": "pt"})
    program(
        "rotate",
        source,
        "-o",
        tmp_path / "out",
        "--verify",
        "--device",
        "gpu" if device == "cuda" else "cpu",
    )
    rotated = load_file(tmp_path / "out/model.safetensors")
    torch.testing.assert_close(
        rotated["model.embed_tokens.weight"][0].abs(), torch.full([96], 96**-0.5)
    )
    values = rotated["model.layers.0.self_attn.v_proj.weight"].abs()
    assert not values[:24].any() and torch.allclose(values[24:], values.max())


def test_a_head_stays_tied_if_the_last_norm_has_no_gains(program, tmp_path):
    source = saved(tmp_path / "model", *MODELS["tied"])
    weights = load_file(source / "model.safetensors")
    save_file(
        weights | {"model.norm.weight": torch.ones(96)},
        source / "model.safetensors",
        {"format": "pt"},
    )
    program("rotate", source, "-o", tmp_path / "out", "--dtype=bf16", "--block=32", "--device=cpu")
    assert config_of(tmp_path / "out") == config_of(source) | {"dtype": "bfloat16"}
    assert 1e-4 < distance(tmp_path / "out", logits(source)) < 0.01


@pytest.mark.parametrize(
    "flags, largest_code", [(["fp8"], None), (["int4"], 7), (["int4", "--group=16"], 7)]
)
def test_a_quantised_checkpoint_loads_with_the_rounded_weights(
    flags, largest_code, program, tmp_path
):
    source = saved(tmp_path / "model", *MODELS["qwen2"], max_shard_size="200KB")
    program("rotate", source, "-o", tmp_path / "dense", "--device=cpu")
    program("rotate", source, "-o", tmp_path / "out", "--device=cpu", "--quant", *flags)
    group = config_of(tmp_path / "out")["quantization_config"]["config_groups"]["group_0"][
        "weights"
    ]["group_size"]
    model = AutoModelForCausalLM.from_pretrained(tmp_path / "dense")
    for layer in model.model.modules():
        if isinstance(layer, torch.nn.Linear):
            groups = layer.weight.data.view(-1, group or layer.in_features)
            scales = groups.abs().amax(1, keepdim=True) / (largest_code or 448)
            codes = (
                (groups / scales).round()
                if largest_code
                else (groups / scales).to(torch.float8_e4m3fn).float()
            )
            groups.copy_(codes * scales)
    assert distance(tmp_path / "out", model(TOKENS).logits) < 1e-5


@pytest.mark.parametrize(
    "config, tensors, words",
    [
        ({"model_type": "gemma2"}, {}, '"gemma2" cannot be rotated'),
        ({"architectures": ["LlamaModel"]}, {}, '"LlamaModel" cannot be rotated'),
        ({"quantization_config": {}}, {}, "quantised already"),
        ({"hidden_size": 64}, {}, "hidden_size is 64"),
        ({"num_attention_heads": 5}, {}, "5 heads"),
        ({}, {"model.layers.0.input_layernorm.bias": torch.ones(96)}, "input_layernorm.bias"),
        ({}, {"model.norm.weight": torch.ones(95)}, "96 gains"),
        ({}, {"lm_head.weight": None}, "no lm_head.weight"),
        ({}, {"lm_head.weight": torch.full((64, 96), float("nan"))}, "NaN"),
        ({}, {"lm_head.weight": torch.full((64, 96), 6e4).half()}, "overflows fp16"),
    ],
)
def test_what_might_change_is_refused(config, tensors, words, program, tmp_path):
    source = saved(tmp_path / "model")
    (source / "config.json").write_text(json.dumps(config_of(source) | config))
    weights = load_file(source / "model.safetensors") | tensors
    save_file(
        {name: weight for name, weight in weights.items() if weight is not None},
        source / "model.safetensors",
    )
    program("rotate", source, "-o", tmp_path / "out", "--device=cpu", refusal=words)
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_run_points_to_rotate_and_a_model_is_not_replaced(program, tmp_path):
    source = saved(tmp_path / "model")
    program("run", source, "-o", tmp_path / "out", refusal="hadamard_tc rotate")
    assert "hadamard_tc rotate" in program(
        "run", source / "model.safetensors", "--block=1", "-o", "/dev/null"
    )
    program("rotate", source, "-o", source, refusal="model")
    (source / "adapter_config.json").write_text("{}")
    program("rotate", source, "-o", tmp_path / "out", refusal="adapter")
