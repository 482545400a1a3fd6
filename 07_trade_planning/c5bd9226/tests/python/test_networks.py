import subprocess
from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import numpy as np
import pytest
import torch
from scipy.sparse import coo_array
from scipy.sparse.csgraph import maximum_flow
from trade_planning import Network, max_flow


def random_arcs(seed, nodes=40, arcs=200):
    random = np.random.default_rng(seed)
    pairs = np.unique(random.integers(0, nodes, (arcs, 2)), axis=0)
    tails, heads = pairs[pairs[:, 0] != pairs[:, 1]].T
    return tails, heads, random.integers(0, 50, len(tails))


def matrix_of(tails, heads, capacities, nodes=40):
    return coo_array((np.int32(capacities), (tails, heads)), shape=(nodes, nodes)).tocsr()


def by_scipy(tails, heads, capacities, source, sink, nodes=40):
    return maximum_flow(matrix_of(tails, heads, capacities, nodes), source, sink).flow_value


@pytest.mark.parametrize("unit", [1, 0.1, 1e-30, 1e30])
def test_arrays_give_a_flow_and_its_cut(device, unit):
    tails, heads, counts = random_arcs(0)
    capacities = counts * unit
    flow = max_flow(tails, heads, capacities, 0, 1, device=device)
    assert flow.value == pytest.approx(by_scipy(tails, heads, counts, 0, 1) * unit, 1e-13, 0)
    assert type(flow.value) is type(unit)
    assert flow.error_bound <= 1e-12 * flow.value
    assert (flow.flows <= capacities * (1 + 1e-15)).all()
    net = np.bincount(heads, flow.flows, 40) - np.bincount(tails, flow.flows, 40)
    assert net[1] == pytest.approx(flow.value, 1e-13, 0)
    assert abs(net[2:]).max() <= 1e-12 * unit
    cut = flow.source_side[tails] & ~flow.source_side[heads]
    assert capacities[cut].sum() == pytest.approx(flow.value, 1e-13, 0)


def test_changes_equal_fresh_solves(device):
    tails, heads, capacities = random_arcs(1)
    network, random = Network(tails, heads, capacities, device=device), np.random.default_rng(2)
    for arc in random.integers(0, len(tails), 300):
        capacities[arc] = random.integers(0, 50)
        network.set_capacity(tails[arc], heads[arc], capacities[arc])
        assert network.max_flow(0, 1, flows=False).value == by_scipy(tails, heads, capacities, 0, 1)


def test_tensors_matrices_and_graphs_get_their_own_kind(device):
    tails, heads, capacities = random_arcs(3)
    value = by_scipy(tails, heads, capacities, 0, 1)
    flow = max_flow(*(torch.tensor(a, device=device) for a in (tails, heads, capacities)), 0, 1)
    assert (flow.value, flow.flows.device.type, flow.source_side.dtype) == (
        value,
        device,
        torch.bool,
    )
    flow = max_flow(matrix_of(tails, heads, capacities), 0, 1, device=device)
    assert flow.value == flow.flows[:, [1]].sum() - flow.flows[[1]].sum() == value

    graph = nx.Graph([("s", "a", {"capacity": 3}), ("t", "a"), ("s", "t", {"capacity": 1})])
    flow = max_flow(graph, source="s", sink="t", device=device)
    assert (flow.value, flow.flows) == nx.maximum_flow(graph, "s", "t")
    assert flow.source_side == {"s"}


def test_threads_share_a_network(device):
    arcs = random_arcs(4)
    network = Network(*arcs, device=device)
    with ThreadPoolExecutor(4) as pool:
        values = list(pool.map(lambda sink: network.max_flow(0, sink).value, range(1, 40)))
    assert values == [by_scipy(*arcs, 0, sink) for sink in range(1, 40)]


@pytest.mark.parametrize(
    ("arguments", "error", "cause"),
    [
        (([0], [1], [-1], 0, 1), ValueError, "negative"),
        (([0], [1], [np.nan], 0, 1), ValueError, "not a number"),
        (([0], [1], [np.inf], 0, 1), ValueError, "unbounded"),
        (([0, 1], [1], [1], 0, 1), ValueError, "differ in length"),
        (([-1], [1], [1], 0, 1), ValueError, "no node -1"),
        (([0.5], [1], [1], 0, 1), TypeError, "integers"),
        (([0], [1], [1], 0, 2), ValueError, "no node 2"),
        (([0], [1], [1], 1, 1), ValueError, "same node"),
        (([0], [2**40], [1], 0, 1), ValueError, "node"),
        ((np.eye(2), 0, 1), TypeError, "sparse matrix"),
        ((nx.path_graph(3), 0, 2), ValueError, "no edge has"),
    ],
)
def test_bad_input_is_refused(arguments, error, cause):
    with pytest.raises(error, match=cause):
        max_flow(*arguments)


@pytest.mark.parametrize("seed", range(8))
def test_the_program_plans_as_scipy_does(device, seed, tmp_path):
    (tails, heads, capacities), random = random_arcs(seed, arcs=300), np.random.default_rng(seed)
    supplies, demands = random.integers(0, 90, (2, 40)) * (random.random((2, 40)) < 0.3)
    limits, nodes = random.integers(0, 80, 40), np.arange(40)
    np.savetxt(tmp_path / "g.txt", np.c_[tails, heads, capacities], "%d")
    table = np.c_[nodes, limits, supplies, demands]
    np.savetxt(tmp_path / "n.csv", table, "%d", ",", header="node,capacity,supply,demand")
    requests, expected = "", ""
    for arc in random.integers(0, len(tails), 30):
        capacities[arc] = random.integers(0, 20)
        requests += f"set {tails[arc]} {heads[arc]} {capacities[arc]}\nsupply demand\n"
        value = by_scipy(
            np.r_[tails + 40, nodes, nodes * 0 + 80, nodes + 40],
            np.r_[heads, nodes + 40, nodes, nodes * 0 + 81],
            np.r_[capacities, limits, supplies, demands],
            *(80, 81, 82),
        )
        expected += f"supply demand {value}\n"
    command = [
        "trade_planning",
        "run",
        "g.txt",
        "--nodes",
        "n.csv",
        "--queries",
        "-",
        "--verify",
        "--device",
    ]
    done = subprocess.run(
        [*command, device.replace("cuda", "gpu")],
        cwd=tmp_path,
        input=requests,
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stdout == expected
