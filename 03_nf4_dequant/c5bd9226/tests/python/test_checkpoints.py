"""Tiny random models go through the program in both directions, and transformers judges."""

import json
import subprocess

import bitsandbytes as bnb
import peft
import pytest
import torch
import transformers
from transformers import AutoConfig, AutoModelForCausalLM, BitsAndBytesConfig, PreTrainedConfig

ARCHITECTURES = """
    BartForConditionalGeneration BeitModel BertForMaskedLM BioGptForCausalLM
    BloomForCausalLM CLIPModel CodeGenForCausalLM CohereForCausalLM DebertaV2ForMaskedLM
    DeepseekV3ForCausalLM Dinov2Model DistilBertForMaskedLM ElectraForPreTraining
    Gemma2ForCausalLM Gemma3ForCausalLM GemmaForCausalLM Glm4ForCausalLM GPT2LMHeadModel
    GPTBigCodeForCausalLM GPTJForCausalLM GPTNeoXForCausalLM GraniteForCausalLM
    GraniteMoeForCausalLM LlamaForCausalLM LlamaForSequenceClassification
    LlavaForConditionalGeneration MistralForCausalLM MixtralForCausalLM ModernBertForMaskedLM
    MPNetModel MT5ForConditionalGeneration NemotronForCausalLM Olmo2ForCausalLM OlmoeForCausalLM
    OpenAIGPTLMHeadModel OPTForCausalLM Phi3ForCausalLM PhiForCausalLM Qwen2ForCausalLM
    Qwen2MoeForCausalLM Qwen3ForCausalLM Qwen3MoeForCausalLM RobertaForSequenceClassification
    SiglipModel SmolLM3ForCausalLM StableLmForCausalLM Starcoder2ForCausalLM
    T5ForConditionalGeneration VisionEncoderDecoderModel ViTForImageClassification
    WhisperForConditionalGeneration XLMRobertaForMaskedLM
""".split()  # noqa: SIM905

SMALL = {
    64: "hidden_size d_model n_embd dim embedding_size word_embed_proj_dim projection_size"
    " pooler_hidden_size moe_intermediate_size kv_lora_rank q_lora_rank",
    128: "intermediate_size d_ff ffn_dim hidden_dim encoder_ffn_dim decoder_ffn_dim vocab_size"
    " shared_expert_intermediate_size",
    32: "image_size",
    16: "head_dim d_kv rotary_dim patch_size qk_rope_head_dim qk_nope_head_dim v_head_dim"
    " max_source_positions",
    4: "num_attention_heads num_key_value_heads num_heads n_head n_heads encoder_attention_heads"
    " decoder_attention_heads num_experts num_local_experts n_routed_experts",
    2: "num_hidden_layers num_layers n_layer n_layers num_decoder_layers encoder_layers"
    " decoder_layers num_experts_per_tok",
    1: "first_k_dense_replace n_group topk_group pad_token_id bos_token_id eos_token_id",
}


def small(config):
    sizes = {key: size for size, keys in SMALL.items() for key in keys.split()}
    settings = {
        key: sizes[key]
        for key, value in config.to_dict().items()
        if key in sizes and (value is not None or key == "num_key_value_heads")
    }
    for key, value in vars(config).items():
        if isinstance(value, PreTrainedConfig):
            settings[key] = {"model_type": value.model_type, **small(value)}
    return settings


def tiny_config(model_type, **settings):
    return AutoConfig.for_model(model_type, **small(AutoConfig.for_model(model_type)) | settings)


def save_tiny(name, folder, **settings):
    kind = getattr(transformers, name)
    if name == "VisionEncoderDecoderModel":
        config = kind.config_class.from_encoder_decoder_configs(
            tiny_config("vit"), tiny_config("gpt2")
        )
    else:
        config = tiny_config(kind.config_class.model_type, **settings)
    torch.manual_seed(0)
    kind(config).save_pretrained(folder)
    return kind


@torch.no_grad()
def outputs(model):
    name, text = type(model).__name__, torch.arange(3, 15).view(1, 12)
    image = torch.linspace(-9, 9, 3 * 32 * 32).sin().view(1, 3, 32, 32)
    inputs = {"pixel_values": image, "input_features": image.flatten()[: 80 * 32].view(1, 80, 32)}
    inputs = {model.main_input_name: inputs.get(model.main_input_name, text)}
    if model.config.is_encoder_decoder:
        inputs["decoder_input_ids"] = text
    if name in ("CLIPModel", "SiglipModel"):
        result = model(input_ids=text, pixel_values=image)
        return torch.cat([result.text_embeds, result.image_embeds])
    return model(**inputs)[0]


def program(*arguments, code=0):
    done = subprocess.run(
        ["nf4_dequant", *map(str, arguments), "--device", "cpu"],
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == code, done.stderr
    return done.stderr


def load(kind, folder, **options):
    model, report = kind.from_pretrained(
        folder, device_map="cpu", output_loading_info=True, **options
    )
    assert not any(report.values()), report
    return model


def error(actual, expected):
    return ((actual - expected).norm() / expected.norm()).item()


def quantized_weights(model):
    layers = (layer for layer in model.modules() if isinstance(layer, bnb.nn.Linear4bit))
    return sum(layer.weight.quant_state.shape.numel() for layer in layers)


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_both_ways(name, tmp_path):
    kind = save_tiny(name, tmp_path / "dense")
    exact = outputs(load(kind, tmp_path / "dense"))
    nf4 = BitsAndBytesConfig(
        load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_use_double_quant=True
    )
    theirs = load(kind, tmp_path / "dense", quantization_config=nf4)

    assert "unchecked" not in program("quantize", tmp_path / "dense", "-o", tmp_path / "ours")
    ours = load(kind, tmp_path / "ours")
    assert error(outputs(ours), exact) < 1.25 * error(outputs(theirs), exact)
    assert quantized_weights(ours) > 0.8 * quantized_weights(theirs)

    program("run", tmp_path / "ours", "-o", tmp_path / "ours_decoded")
    assert error(outputs(load(kind, tmp_path / "ours_decoded")), outputs(ours)) < 1e-4
    theirs.save_pretrained(tmp_path / "theirs")
    program("run", tmp_path / "theirs", "-o", tmp_path / "decoded")
    assert error(outputs(load(kind, tmp_path / "decoded")), outputs(theirs)) < 1e-4


@pytest.mark.parametrize("name", ["NomicBertModel", "AlbertForMaskedLM"])
def test_models_of_which_more_stays_dense_load(name, tmp_path):
    """The first stores q, k and v as one matrix. The second has linear layers named as embeddings."""
    kind = save_tiny(name, tmp_path / "dense")
    program("quantize", tmp_path / "dense", "-o", tmp_path / "ours")
    assert (
        0
        < error(outputs(load(kind, tmp_path / "ours")), outputs(load(kind, tmp_path / "dense")))
        < 0.1
    )


def test_a_new_head_stays_dense(tmp_path):
    save_tiny("LlamaForCausalLM", tmp_path / "dense")
    program("quantize", tmp_path / "dense", "-o", tmp_path / "ours")
    model = transformers.LlamaForSequenceClassification.from_pretrained(tmp_path / "ours")
    assert type(model.score) is torch.nn.Linear


def test_layers_that_are_no_plain_linear_are_refused(tmp_path):
    save_tiny("FalconForCausalLM", tmp_path / "dense")
    assert "no plain nn.Linear" in program(
        "quantize", tmp_path / "dense", "-o", tmp_path / "ours", code=1
    )


def test_dense_experts_and_unknown_types_get_a_warning(tmp_path):
    save_tiny("MixtralForCausalLM", tmp_path / "dense")
    assert "experts stay dense" in program("quantize", tmp_path / "dense", "-o", tmp_path / "known")
    (tmp_path / "dense/config.json").write_text(json.dumps({"model_type": "novel"}))
    assert '"novel" is not known' in program(
        "quantize", tmp_path / "dense", "-o", tmp_path / "novel"
    )


def test_an_adapter_is_refused_alone_and_travels_with_its_model(tmp_path):
    kind = save_tiny("LlamaForCausalLM", tmp_path / "dense")
    lora = peft.LoraConfig(target_modules=["q_proj"], init_lora_weights=False)
    adapted = peft.get_peft_model(load(kind, tmp_path / "dense"), lora)
    for folder in ["alone", "dense"]:
        adapted.save_pretrained(tmp_path / folder)
    assert "adapter" in program("quantize", tmp_path / "alone", "-o", tmp_path / "ours", code=1)
    program("quantize", tmp_path / "dense", "-o", tmp_path / "ours")
    assert (
        error(
            outputs(AutoModelForCausalLM.from_pretrained(tmp_path / "ours")),
            outputs(adapted.base_model.model),
        )
        < 0.25
    )
    for name in ["adapter_config.json", "adapter_model.safetensors"]:
        assert (tmp_path / "ours" / name).read_bytes() == (tmp_path / "dense" / name).read_bytes()
