import copy
import os
import warnings

import bitsandbytes as bnb
import peft
import pytest
import torch
from nf4_dequant.torch import Linear4bit, accelerate, warm_up
from transformers import AutoModelForCausalLM, AutoTokenizer, BitsAndBytesConfig, LlamaConfig

REAL_MODEL = os.environ.get("NF4_REAL_MODEL", "HuggingFaceTB/SmolLM2-135M-Instruct")
TEXT = """The ferry left the harbour at six, before the fog had lifted from the water. Most of the
passengers were farmers on their way to the market, and they talked about the price of grain, the
late frost and the new bridge that the council had promised for years. A child counted the gulls.
When the sun came through at last, the town on the other side was already close enough for them to
read the clock on the church tower, which was ten minutes slow, as it had always been."""


def load(folder, device, dtype=torch.bfloat16):
    settings = BitsAndBytesConfig(
        load_in_4bit=True,
        bnb_4bit_quant_type="nf4",
        bnb_4bit_use_double_quant=True,
        bnb_4bit_compute_dtype=dtype,
    )
    return AutoModelForCausalLM.from_pretrained(
        folder, quantization_config=settings, dtype=dtype, device_map=device
    )


def accelerated(model):
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        return accelerate(model)


def new_layer(device, inputs=128, dtype=torch.bfloat16):
    torch.manual_seed(0)
    return bnb.nn.LinearNF4(inputs, 72, compute_dtype=dtype).to(device)


def assert_near(actual, expected, share=0.02):
    assert actual.dtype == expected.dtype and actual.shape == expected.shape
    assert (actual.double() - expected.double()).norm() < share * expected.double().norm()


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 160, "vocab_size": 99}
    config = LlamaConfig(num_hidden_layers=2, num_attention_heads=2, attention_bias=True, **sizes)
    folder = tmp_path_factory.mktemp("tiny")
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return folder


def tokens(device):
    return torch.arange(24, device=device).view(2, 12)


def test_the_state_and_the_outputs_stay(tiny, device):
    model = load(tiny, device)
    before = copy.deepcopy(model.state_dict())
    addresses = [weight.data_ptr() for weight in model.parameters()]
    with torch.no_grad():
        expected = model(tokens(device)).logits
        assert accelerated(accelerated(model)) is model
        warm_up(model, [1, 24])
        assert_near(model(tokens(device)).logits, expected)
    assert sum(isinstance(layer, Linear4bit) for layer in model.modules()) == 14
    assert [weight.data_ptr() for weight in model.parameters()] == addresses
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)
    assert model.generate(tokens(device), max_new_tokens=3, min_new_tokens=3).shape == (2, 15)


def test_gradients_are_those_of_bitsandbytes(device):
    def gradients(layer):
        x = torch.linspace(-1, 1, 3 * 5 * 128, device=device).view(3, 5, 128).requires_grad_()
        return torch.autograd.grad(layer(x).square().sum(), [x, layer.bias])

    for ours, theirs in zip(
        gradients(accelerated(new_layer(device))), gradients(new_layer(device)), strict=True
    ):
        assert_near(ours.float(), theirs.float())


def qlora_losses(model, batch, steps):
    torch.manual_seed(0)
    model = peft.prepare_model_for_kbit_training(model)
    model = peft.get_peft_model(model, peft.LoraConfig(r=4, target_modules="all-linear")).train()
    optimizer = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], 1e-3)
    losses = []
    for _ in range(steps):
        with torch.autocast(batch.device.type, torch.bfloat16):
            loss = model(batch, labels=batch).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
    return losses


def test_qlora_trains_alike(tiny, device):
    ours = qlora_losses(accelerated(load(tiny, device)), tokens(device), 5)
    assert ours == pytest.approx(qlora_losses(load(tiny, device), tokens(device), 5), rel=2e-3)
    assert ours[-1] < ours[0] - 0.02


def test_a_whole_model_compiles_into_one_graph(tiny, device):
    model = accelerated(load(tiny, device))
    compiled = torch.compile(model, fullgraph=True, backend="aot_eager")
    with torch.no_grad():
        assert_near(compiled(tokens(device)).logits, model(tokens(device)).logits)


def test_inductor_compiles_both_passes_for_any_batch(device):
    layer = accelerated(new_layer(device))
    compiled = torch.compile(layer, fullgraph=True, dynamic=True)
    for batch in [3, 20]:
        x = torch.randn(batch, 128, device=device, dtype=torch.bfloat16, requires_grad=True)
        assert torch.equal(compiled(x), layer(x))
        assert_near(*(torch.autograd.grad(run(x).sum(), x)[0] for run in (compiled, layer)))


def test_autocast_sets_the_type_of_the_product(device):
    layer, x = accelerated(new_layer(device)), torch.randn(4, 128, device=device)
    with torch.no_grad(), torch.autocast(device, torch.float16):
        y = layer(x)
    assert y.dtype == torch.float32
    assert torch.equal(y, y.half().float()) and not torch.equal(y, y.bfloat16().float())


@torch.no_grad()
def test_copies_and_new_weights_are_followed(device):
    layer, x = accelerated(new_layer(device)), torch.randn(4, 128, device=device)
    first = layer(x)
    assert torch.equal(copy.deepcopy(layer)(x), first)
    other = bnb.nn.LinearFP4(128, 72, compute_dtype=torch.bfloat16).to(device)
    layer.weight, layer.bias = other.weight, other.bias
    assert_near(layer(x), other(x))
    assert_near(layer.to("cpu")(x.cpu()), layer.to(device)(x).cpu())


def test_what_stays_with_bitsandbytes_is_told():
    class Custom(bnb.nn.Linear4bit):
        pass

    model = torch.nn.Sequential(new_layer("cpu"), bnb.nn.Linear4bit(8, 8), Custom(64, 8).to("cpu"))
    with pytest.warns(UserWarning, match="1 of 3 layers stay") as told:
        accelerate(model)
    assert "not quantised yet" in str(told[0].message) and "Custom" in str(told[1].message)
    assert [isinstance(layer, Linear4bit) for layer in model] == [True, False, False]
    with pytest.raises(ValueError, match="no 4-bit"):
        accelerate(torch.nn.Linear(2, 2))


@pytest.mark.gpu
def test_layers_without_tensor_cores_stay():
    for layer, cause in [
        (new_layer("cuda", dtype=torch.float32), "float32"),
        (new_layer("cuda", 80), "32 inputs"),
    ]:
        with pytest.warns(UserWarning, match=cause):
            assert not isinstance(accelerate(layer), Linear4bit)


@pytest.mark.gpu
@pytest.mark.parametrize("batch", [1, 20, 600])
@torch.no_grad()
def test_graphs_and_side_streams(batch):
    layer = accelerated(new_layer("cuda"))
    values = torch.randn(batch, 128, device="cuda", dtype=torch.bfloat16)
    x, expected = torch.zeros_like(values), layer(values)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        replayed = layer(x)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(100_000_000)
        x.copy_(values)
        direct = layer(x)
        graph.replay()
    torch.cuda.synchronize()
    assert torch.equal(direct, expected) and torch.equal(replayed, expected)


@pytest.mark.hub
def test_a_real_model_keeps_its_perplexity_and_its_losses(device):
    text = AutoTokenizer.from_pretrained(REAL_MODEL)(TEXT, return_tensors="pt").input_ids.to(device)
    dtype = torch.bfloat16 if device == "cuda" else torch.float32
    theirs, ours = load(REAL_MODEL, device, dtype), accelerated(load(REAL_MODEL, device, dtype))

    @torch.no_grad()
    def perplexity(model):
        # Eight tokens at a time, so that every device takes the fused product.
        cache, logits = None, []
        for piece in text.split(8, dim=1):
            output = model(piece, past_key_values=cache)
            cache = output.past_key_values
            logits.append(output.logits[0].float())
        return torch.nn.functional.cross_entropy(torch.cat(logits)[:-1], text[0, 1:]).exp().item()

    perplexities = [perplexity(model) for model in (ours, theirs)]
    losses = [qlora_losses(model, text[:, :48], 3) for model in (ours, theirs)]
    print(perplexities, losses)
    assert perplexities[0] == pytest.approx(perplexities[1], rel=0.005)
    assert losses[0] == pytest.approx(losses[1], rel=0.02)
