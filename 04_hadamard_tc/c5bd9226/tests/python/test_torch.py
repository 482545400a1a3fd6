import hadamard_tc
import pytest
import torch
from hadamard_tc import torch as fast

FUNCTIONS = {1: fast.hadamard_transform} | {
    order: getattr(fast, f"hadamard_transform_{order}N") for order in (12, 20, 28, 40)
}


def normal(*shape, device="cpu"):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0)).to(device)


def by_definition(x, order, scale):
    """As fast-hadamard-transform: zeros up to runs of at least four, a dense product, and a cut."""
    factor = (
        hadamard_tc.transform(torch.eye(order), scale=1, order=order).T
        if order > 1
        else torch.ones(1, 1)
    )
    run = torch.ones(1, 1)
    while len(run) < 4 or order * len(run) < x.shape[-1]:
        run = torch.kron(torch.tensor([[1.0, 1], [1, -1]]), run)
    padded = torch.nn.functional.pad(x.double(), (0, order * len(run) - x.shape[-1]))
    product = factor.to(padded) @ padded.unflatten(-1, (order, -1)) @ run.to(padded)
    return (scale * product).flatten(-2)[..., : x.shape[-1]].to(x.dtype)


@pytest.mark.parametrize(
    "order, width",
    [
        (1, 1),
        (1, 137),
        (1, 1024),
        (12, 12),
        (12, 768),
        (20, 80),
        (20, 333),
        (28, 3584),
        (40, 320),
        (40, 40960),
    ],
)
def test_results_and_gradients_are_the_definition_s(order, width, device):
    x, weights = normal(2, 3, width, device=device).requires_grad_(), normal(width, device=device)
    ours, expected = (
        f(x)
        for f in (
            lambda x: FUNCTIONS[order](x, width**-0.5),
            lambda x: by_definition(x, order, width**-0.5),
        )
    )
    torch.testing.assert_close(ours, expected)
    assert torch.equal(FUNCTIONS[order](x.detach(), width**-0.5), ours)
    gradients = [torch.autograd.grad((y * weights).sum(), x)[0] for y in (ours, expected)]
    torch.testing.assert_close(*gradients)


def test_the_default_scale_is_one_in_any_type(device):
    for dtype in (torch.float16, torch.bfloat16):
        x = torch.ones(2, 64, dtype=dtype, device=device)
        assert fast.hadamard_transform(x).tolist() == 2 * [[64] + 63 * [0]]


def test_it_compiles_as_one_graph(device):
    def loss(x):
        return fast.hadamard_transform_20N(x.sin(), scale=0.125).cos().sum()

    x = normal(4, 150, device=device).requires_grad_()
    torch.library.opcheck(torch.ops.hadamard_tc.transform, (x, 20, 0.125, False))
    compiled = torch.compile(loss, fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(*(torch.autograd.grad(f(x), x) for f in (compiled, loss)))


@pytest.mark.gpu
def test_a_cuda_graph_replays_with_new_input():
    def work(x):
        quantized = hadamard_tc.quantize(fast.hadamard_transform_28N(x, 0.01), "nvfp4", block=16)
        return quantized.codes, quantized.scales, quantized.global_scale

    x, graph = normal(8, 3584, device="cuda").bfloat16(), torch.cuda.CUDAGraph()
    work(x)
    with torch.cuda.graph(graph):
        results = work(x)
    x.mul_(3).add_(1)
    graph.replay()
    assert all(map(torch.equal, results, work(x)))
