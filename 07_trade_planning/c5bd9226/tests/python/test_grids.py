import maxflow
import numpy as np
import pytest
import torch
from trade_planning import grid_cut


def by_pymaxflow(source_caps, sink_caps, weights):
    graph = maxflow.Graph[float]()
    cells = graph.add_grid_nodes(source_caps.shape)
    for axis, along in enumerate(weights):
        structure = np.zeros((3,) * cells.ndim)
        structure[tuple(2 if other == axis else 1 for other in range(cells.ndim))] = 1
        graph.add_grid_edges(cells, along, structure, symmetric=True)
    graph.add_grid_tedges(cells, source_caps, sink_caps)
    return graph.maxflow(), ~graph.get_grid_segments(cells)


@pytest.mark.parametrize("shape", [(60, 45), (1, 30), (9, 14, 11)])
@pytest.mark.parametrize("seed_cost", [0, 1e9, 1e18])
def test_cuts_equal_pymaxflows(device, shape, seed_cost):
    random = np.random.default_rng(0)
    source_caps, sink_caps, *weights = random.random((2 + len(shape), *shape))
    source_caps[..., 0] += seed_cost
    sink_caps[..., -1] += seed_cost
    weights = [0.4 * along for along in weights]
    value, mask = by_pymaxflow(source_caps, sink_caps, weights)
    shorter = [np.delete(along, -1, axis) for axis, along in enumerate(weights)]
    for given in (weights, shorter):
        cut = grid_cut(source_caps, sink_caps, given, device=device)
        assert cut.value == pytest.approx(value, 1e-12)
        assert (cut.source_side == mask).all()


def test_integers_tensors_and_strides(device):
    source_caps, sink_caps = np.random.default_rng(1).integers(0, 256, (2, 20, 30), np.uint8)
    expected, _ = by_pymaxflow(source_caps, sink_caps, [40, 40])
    value, mask = grid_cut(source_caps.T, sink_caps.T, 40, device=device)
    assert (value, type(value)) == (expected, int)
    cut = grid_cut(*(torch.tensor(caps, device=device) for caps in (source_caps, sink_caps)), 40)
    assert cut.source_side.device.type == device
    assert (cut.source_side.cpu().numpy() == mask.T).all()


@pytest.mark.parametrize(
    ("sink_caps", "weights", "cause"),
    [
        (np.ones((3, 2)), 1, "shape"),
        (-np.ones((2, 3)), 1, "negative"),
        (np.ones((2, 3)), [1], "as many weights"),
        (np.ones((2, 3)), np.ones((2, 3)), "for each axis"),
        (np.ones((2, 3)), [np.ones((2, 2)), 1], "axis 0"),
    ],
)
def test_bad_grids_are_refused(sink_caps, weights, cause):
    with pytest.raises(ValueError, match=cause):
        grid_cut(np.ones((2, 3)), sink_caps, weights)
