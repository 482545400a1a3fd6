from functools import reduce

import hadamard_tc
import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

FORMATS = ["fp8", "int8", "int4", "mxfp4", "nvfp4"]


def normal(*shape, dtype=torch.float32, device="cpu"):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0)).to(device, dtype)


def sylvester(size):
    return reduce(np.kron, [[[1, 1], [1, -1]]] * (size.bit_length() - 1), np.ones((1, 1)))


def test_numpy_in_any_layout_gives_the_definition(device):
    x = normal(3, 5, 64).numpy()
    for given in [x, np.asfortranarray(x), x.astype(">f4"), np.repeat(x, 2, -1)[..., ::2]]:
        np.testing.assert_allclose(
            hadamard_tc.transform(given, device=device), x @ sylvester(64) / 8, atol=1e-6
        )
    assert hadamard_tc.transform(x[:0], device=device).shape == (0, 5, 64)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"scale": 0.5, "sign_seed": 7},
        {"block": 32, "inverse": True, "sign_seed": 1},
        {"convention": "quarot"},
        {"order": 40},
        {"block": 128, "pad": True},
    ],
)
def test_settings_mean_what_the_flags_do(settings, device, program, tmp_path):
    x = normal(6, 320)
    np.save(tmp_path / "x.npy", x.numpy())
    flags = [
        f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, value in settings.items()
    ]
    program("run", tmp_path / "x.npy", "-o", tmp_path / "y.npy", "--device=cpu", *flags)
    for given in [x.numpy(), x.to(device)]:
        result = torch.as_tensor(hadamard_tc.transform(given, **settings)).cpu()
        torch.testing.assert_close(result, torch.from_numpy(np.load(tmp_path / "y.npy")))


def test_signs_and_matrices_come_as_arrays_or_files(device, tmp_path):
    x, signs = normal(4, 48, device=device), normal(48).sign()
    matrix = hadamard_tc.transform(torch.eye(12), scale=1, convention="quarot").T
    np.save(tmp_path / "m.npy", matrix.numpy())
    expected = (
        (x.cpu() * signs)
        @ torch.kron(matrix.contiguous(), torch.tensor(sylvester(4)).float()).T
        / 48**0.5
    )
    for given in [matrix, matrix.tolist(), tmp_path / "m.npy"]:
        torch.testing.assert_close(
            hadamard_tc.transform(x, matrix=given, signs=signs.to(device)).cpu(), expected
        )


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    "width, settings", [(4096, {}), (96, {"block": 32}), (65536, {"block": 64})]
)
def test_fused_gives_the_bytes_of_two_steps(format, width, settings, device):
    x = normal(2, 3, width, dtype=torch.bfloat16, device=device)
    fused = hadamard_tc.quantize(x, format, **settings)
    apart = hadamard_tc.quantize(hadamard_tc.transform(x, **settings).cpu(), format, block=1)
    assert fused.codes.device == x.device and fused.codes.shape[:2] == (2, 3)
    assert torch.equal(fused.codes.cpu(), apart.codes) and torch.equal(
        fused.scales.cpu(), apart.scales
    )


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
def test_fp4_is_torchao_s(dtype):
    from torchao.prototype.mx_formats.mx_tensor import to_mx
    from torchao.prototype.mx_formats.nvfp4_tensor import nvfp4_quantize, per_tensor_amax_to_scale

    x = (normal(512, 1024) * torch.logspace(-6, 3, 512)[:, None]).to(dtype)
    rotated = hadamard_tc.transform(x, block=32)
    ours, (scales, codes) = (
        hadamard_tc.quantize(x, "mxfp4", block=32),
        to_mx(rotated, torch.float4_e2m1fn_x2, 32),
    )
    assert torch.equal(ours.codes, codes) and torch.equal(ours.scales, scales.view(torch.uint8))
    for given in [None, 0.003]:
        ours = hadamard_tc.quantize(x, "nvfp4", block=32, global_scale=given)
        whole = (
            per_tensor_amax_to_scale(rotated.abs().max()) if given is None else torch.tensor(given)
        )
        scales, codes = nvfp4_quantize(rotated, 16, whole)
        assert ours.global_scale == whole
        assert torch.equal(ours.codes, codes) and torch.equal(ours.scales, scales.view(torch.uint8))


def test_int8_is_rounding_by_the_peak():
    x = normal(64, 256)
    rotated, ours = (
        hadamard_tc.transform(x).view(64, 2, 128),
        hadamard_tc.quantize(x, "int8", group=128),
    )
    assert torch.equal(ours.scales, rotated.abs().amax(-1) / 127)
    assert torch.equal(
        ours.codes, (rotated / ours.scales[..., None]).round().to(torch.int8).flatten(1)
    )


@pytest.mark.parametrize("format", FORMATS)
def test_files_hold_the_same_and_are_not_transformed_again(format, program, tmp_path):
    tensors = {"a": normal(5, 64), "b": 100 * normal(3, 128), "empty": normal(0, 64)}
    tensors["a"][1, 0] = float("inf")
    source, out = tmp_path / "x.safetensors", tmp_path / "q.safetensors"
    save_file(tensors, source)
    assert "NaN or infinity in 1 of" in program(
        "run", source, "-o", out, "--quant", format, "--device=cpu"
    )
    stored = load_file(out)
    np.save(tmp_path / "b.npy", tensors["b"].numpy())
    program("run", tmp_path / "b.npy", "-o", tmp_path / "q.npy", "--quant", format, "--device=cpu")
    for name, x in tensors.items():
        ours = hadamard_tc.quantize(x, format)
        for ending, part in [
            ("", ours.codes),
            ("_scale", ours.scales),
            ("_scale_2", ours.global_scale),
        ]:
            if part is not None:
                torch.testing.assert_close(
                    stored[name + ending].view(part.dtype), part, rtol=0, atol=0, equal_nan=True
                )
            if part is not None and name == "b":
                assert np.array_equal(np.load(tmp_path / f"q{ending}.npy"), part.numpy())
    program(
        "run",
        out,
        "--inverse",
        "-o",
        tmp_path / "back.safetensors",
        refusal=f"is quantised to {format}",
    )


@pytest.mark.parametrize(
    "call, error, words",
    [
        (lambda x: hadamard_tc.transform(x[:, :54]), ValueError, "pad=True widens"),
        (lambda x: hadamard_tc.transform(x.double()), TypeError, "float64"),
        (lambda x: hadamard_tc.transform(x.tolist()), TypeError, "not an array"),
        (lambda x: hadamard_tc.transform(x[0, 0]), ValueError, "scalar"),
        (lambda x: hadamard_tc.transform(x, block=0), ValueError, "blocks of 0"),
        (lambda x: hadamard_tc.transform(x, block=-1), ValueError, "block"),
        (lambda x: hadamard_tc.transform(x, scale=float("nan")), ValueError, "scale"),
        (lambda x: hadamard_tc.transform(x, signs=[0.5] * 64), ValueError, "1 or -1"),
        (lambda x: hadamard_tc.transform(x, matrix=np.ones((4, 4))), ValueError, "orthogonal"),
        (lambda x: hadamard_tc.transform(x, size=4), TypeError, "size"),
        (lambda x: hadamard_tc.transform(x.requires_grad_()), ValueError, "gradient"),
        (lambda x: hadamard_tc.quantize(x, "fp6"), ValueError, "mxfp4"),
        (lambda x: hadamard_tc.quantize(x, "int8", group=0), ValueError, "groups of 0"),
        (lambda x: hadamard_tc.quantize(x, "mxfp4", group=16), ValueError, "groups of 32"),
        (lambda x: hadamard_tc.quantize(x, "nvfp4", global_scale=0.0), ValueError, "global scale"),
        (lambda x: hadamard_tc.quantize(x, "int4", global_scale=2.0), ValueError, "only NVFP4"),
    ],
)
def test_bad_input_is_named(call, error, words, device):
    with pytest.raises(error, match=words):
        call(normal(2, 64, device=device))


@pytest.mark.gpu
def test_cupy_stays_cupy():
    import cupy

    x = normal(8, 96).numpy()
    ours = hadamard_tc.quantize(cupy.asarray(x), "nvfp4", pad=True, block=64, dtype=np.float16)
    rotated = hadamard_tc.transform(cupy.asarray(x), pad=True, block=64, dtype=np.float16).get()
    expected = hadamard_tc.quantize(rotated, "nvfp4", block=1)
    assert (
        np.array_equal(ours.codes.get(), expected.codes)
        and ours.global_scale.get() == expected.global_scale
    )
