import dataclasses
import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import bitsandbytes as bnb
import nf4_dequant as nf4
import numpy as np
import pytest
import torch


def normal(*shape, dtype=np.float32):
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


def from_bitsandbytes(packed, state):
    about = (tuple(state.shape), str(state.dtype), state.quant_type, state.blocksize)
    nested = (state.state2.absmax, state.state2.code, state.offset) if state.nested else ()
    return nf4.Quantized(packed, state.absmax, *about, *nested)


def relative_error(actual, exact):
    return ((actual.double() - exact).norm() / exact.norm()).item()


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32])
@pytest.mark.parametrize("nested", [True, False])
def test_decoding_equals_bitsandbytes(device, dtype, nested):
    values = torch.from_numpy(normal(37, 192)).to(device, dtype)
    packed, state = bnb.functional.quantize_4bit(
        values, compress_statistics=nested, quant_type="nf4", quant_storage=torch.bfloat16
    )
    expected = bnb.functional.dequantize_4bit(packed, state)
    assert torch.equal(nf4.dequantize(from_bitsandbytes(packed, state)), expected)

    ours = nf4.quantize(values, nested=nested)
    assert (ours.packed != packed.view(torch.uint8).flatten()).float().mean() < 1e-3
    assert nf4.dequantize(ours).dtype == dtype
    assert relative_error(nf4.dequantize(ours), expected.double()) < 0.01


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("quant_type", ["nf4", "fp4"])
@pytest.mark.parametrize("rows, cols", [(1024, 1024), (1001, 1376), (515, 171)])
def test_products_err_no_more_than_bitsandbytes(device, dtype, quant_type, rows, cols):
    values = torch.from_numpy(normal(rows, cols)).to(device, dtype)
    packed, state = bnb.functional.quantize_4bit(
        values, compress_statistics=True, quant_type=quant_type
    )
    weights = from_bitsandbytes(packed, state)
    exact_weights = nf4.dequantize(weights, dtype=torch.float32).double()
    bias = torch.from_numpy(normal(rows)).to(device, dtype)
    for batch in [1, 7, 40, 200, 700] if device == "cuda" else [1, 7, 40]:
        x = torch.from_numpy(normal(batch, cols)).to(device, dtype)
        exact = x.double() @ exact_weights.T + bias.double()
        theirs = bnb.matmul_4bit(x, packed.t(), state, bias=bias)
        assert relative_error(nf4.matmul(x, weights, bias), exact) <= relative_error(
            theirs, exact
        ), batch


@pytest.mark.parametrize("shape", [(96,), (3, 96), (2, 0, 96), (2, 2500, 96)])
def test_numpy_arrays_of_any_rank(device, shape):
    weights = nf4.quantize(normal(10, 96), device=device)
    x, bias = normal(*shape), normal(10)
    y = nf4.matmul(x, weights, bias, device=device)
    assert isinstance(y, np.ndarray) and y.dtype == np.float32
    np.testing.assert_allclose(y, x @ nf4.dequantize(weights, device=device).T + bias, atol=1e-4)
    assert nf4.dequantize(weights, dtype=np.float16, device=device).dtype == np.float16


def test_awkward_numpy_arrays_give_the_same_result():
    values = normal(64, 64)
    expected = nf4.quantize(values).packed
    read_only = np.frombuffer(values.tobytes(), np.float32).reshape(64, 64)
    misaligned = np.frombuffer(bytearray(b"x" + values.tobytes()), np.float32, offset=1)
    reversed_twice = values[::-1].copy()[::-1]
    for awkward in [
        np.asfortranarray(values),
        values.astype(">f4"),
        read_only,
        misaligned,
        reversed_twice,
    ]:
        np.testing.assert_array_equal(nf4.quantize(awkward).packed, expected)


def test_strided_and_misaligned_tensors_give_the_same_result(device):
    weights = nf4.quantize(torch.from_numpy(normal(48, 64)).to(device, torch.bfloat16))
    x = torch.from_numpy(normal(5, 64)).to(device, torch.bfloat16)
    misaligned = torch.cat([x.flatten()[:1], x.flatten()])[1:].view(5, 64)
    for awkward in [x.T.contiguous().T, misaligned]:
        assert torch.equal(nf4.matmul(awkward, weights), nf4.matmul(x, weights))
    assert torch.equal(nf4.matmul(x[:1].expand(5, 64), weights)[4], nf4.matmul(x, weights)[0])


def test_nothing_quantises_to_nothing(device):
    assert nf4.dequantize(nf4.quantize(torch.zeros(0, 3, device=device))).shape == (0, 3)


def test_bad_input_is_named(device):
    ones = torch.ones(8, 64, device=device)
    weights = nf4.quantize(ones)

    def changed(**parts):
        return lambda: nf4.dequantize(dataclasses.replace(weights, **parts))

    for kind, cause, call in [
        (TypeError, "float64", lambda: nf4.quantize(ones.double())),
        (TypeError, "list", lambda: nf4.quantize([1.0])),
        (TypeError, "values", lambda: nf4.quantize(np.array(["a"]))),
        (TypeError, "values", lambda: nf4.quantize(ones.to("meta"))),
        (TypeError, "values", lambda: nf4.quantize(ones.to_sparse())),
        (TypeError, "bias has float16", lambda: nf4.matmul(ones, weights, ones[:, 0].half())),
        (TypeError, "not a Quantized", lambda: nf4.matmul(ones, ones)),
        (
            TypeError,
            "NumPy has no bfloat16",
            lambda: nf4.dequantize(nf4.quantize(normal(4)), dtype="bf16"),
        ),
        (TypeError, "absmax has float32", changed(absmax=weights.absmax.float())),
        (TypeError, "nested_offset", changed(nested_offset=None)),
        (ValueError, "NaN|inf", lambda: nf4.quantize(ones / 0)),
        (ValueError, "NaN|inf", lambda: nf4.quantize(ones * torch.nan, nested=False)),
        (ValueError, "blocksize 48", lambda: nf4.quantize(ones, blocksize=48)),
        (ValueError, "blocksize -1", lambda: nf4.quantize(ones, blocksize=-1)),
        (ValueError, "nf4, fp4", lambda: nf4.quantize(ones, quant_type="int4")),
        (ValueError, "cuda:N", lambda: nf4.quantize(ones, device="tpu")),
        (ValueError, "8 x 64", lambda: nf4.matmul(ones.T, weights)),
        (ValueError, "8 x 64", lambda: nf4.matmul(ones[0, 0], weights)),
        (ValueError, "bias has the shape", lambda: nf4.matmul(ones, weights, ones[0])),
        (ValueError, "no matrix", lambda: nf4.matmul(ones, nf4.quantize(ones[0]))),
        (ValueError, "gradient", lambda: nf4.matmul(ones.clone().requires_grad_(), weights)),
        (ValueError, "bytes of codes", changed(shape=(9, 64))),
        (ValueError, "no shape", changed(shape=(-8, -64))),
        (ValueError, "no shape", changed(shape=(1 << 40, 1 << 40))),
        (ValueError, "not 256", changed(nested_quant_map=ones[0])),
    ]:
        with pytest.raises(kind, match=cause):
            call()


@pytest.mark.gpu
def test_arrays_on_different_devices_are_refused():
    ones = torch.ones(8, 64)
    with pytest.raises(ValueError, match="x is on the CPU, but packed is on cuda:0"):
        nf4.matmul(ones, nf4.quantize(ones.cuda()))
    with pytest.raises(ValueError, match="leave `device` out"):
        nf4.quantize(ones.cuda(), device="cpu")


@pytest.mark.gpu
@pytest.mark.parametrize("batch", [20, 600])
def test_cupy_arrays_on_their_own_stream(batch):
    import cupy

    values, x = normal(80, 256, dtype=np.float16), normal(batch, 256, dtype=np.float16)
    with cupy.cuda.Stream(non_blocking=True):
        y = nf4.matmul(cupy.asarray(x), nf4.quantize(cupy.asarray(values)))
        assert isinstance(y, cupy.ndarray)
        np.testing.assert_allclose(y.get(), nf4.matmul(x, nf4.quantize(values)), atol=0.1)


def test_a_hundred_thousand_calls_leak_nothing(device):
    weights = nf4.quantize(torch.ones(8, 64, device=device, dtype=torch.float16))
    x = torch.ones(2, 64, device=device, dtype=torch.float16)

    def memory_after(calls):
        for _ in range(calls):
            nf4.matmul(x, weights)
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        on_card = torch.cuda.memory_allocated() if device == "cuda" else 0
        return pages * os.sysconf("SC_PAGE_SIZE"), on_card, sys.getrefcount(x)

    before, after = memory_after(5000), memory_after(100_000)
    assert after[0] - before[0] < 1 << 20
    assert after[1:] == before[1:]


def decoded_sum(seed):
    return float(nf4.dequantize(nf4.quantize(normal(seed, 4096))).sum())


def test_threads_and_forked_workers_agree():
    expected = [decoded_sum(seed) for seed in range(40, 44)]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(decoded_sum, range(40, 44))) == expected
    with multiprocessing.get_context("fork").Pool(2) as workers:
        assert workers.map_async(decoded_sum, range(40, 44)).get(60) == expected


def test_the_package_needs_no_pytorch_and_brings_the_program():
    alone = "import sys; sys.modules['torch'] = None; import numpy, nf4_dequant as n"
    subprocess.run([sys.executable, "-c", f"{alone}; n.quantize(numpy.ones(9, 'f'))"], check=True)
    failed = subprocess.run(
        ["nf4_dequant", "run", "missing.bin", "-o", "-"], capture_output=True, check=False
    )
    assert failed.returncode == 1 and b"missing.bin" in failed.stderr
