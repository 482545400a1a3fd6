"""The three forms of a network: arrays of arcs, a sparse matrix, and a NetworkX graph."""

import math
import numbers
import operator
from typing import Any, TypeAlias

from ._arrays import Array, device_of, like, numpy, on_host

# A number or, in NetworkX, any label.
Node: TypeAlias = Any
# One of the arguments that give a network: an array, a sparse matrix or a graph.
Given: TypeAlias = Any


class Arcs:
    """Arcs between numbered nodes. Each form gives a result back in its own terms."""

    def __init__(self, tails: Array, heads: Array, capacities: Array, nodes: int | None) -> None:
        self.ends = [_node_numbers("tails", tails), _node_numbers("heads", heads)]
        self.capacities = on_host("capacities", capacities)
        if self.capacities.ndim != 1:
            raise ValueError("capacities must have one axis")
        highest = max(int(ends.max(initial=0)) for ends in self.ends)
        self.nodes = highest + 1 if nodes is None else max(operator.index(nodes), 0)
        self.device = device_of(capacities)
        self._model = None if isinstance(capacities, list | tuple) else capacities[:0]

    def number(self, node: Node) -> int:
        """The number of a node that the user names."""
        if not 0 <= operator.index(node) < self.nodes:
            raise ValueError(f"there is no node {node}: they are 0 to {self.nodes - 1}")
        return operator.index(node)

    def side(self, mask: Array) -> Array:
        """The nodes of a mask."""
        return like(self._model, mask)

    def flows(self, amounts: Array) -> Array:
        """The amounts on the arcs."""
        return like(self._model, amounts)

    def directions(self, tail: Node, head: Node) -> list[tuple[int, int]]:
        """The arcs that the user means by two nodes."""
        return [(self.number(tail), self.number(head))]


def _node_numbers(name: str, array: Array) -> Array:
    array = on_host(name, array)
    if array.ndim != 1:
        raise ValueError(f"{name} must have one axis")
    if array.size and array.dtype.kind not in "iu":
        raise TypeError(f"{name} has {array.dtype} values, but needs integers")
    return array.astype(numpy().int64, copy=False)


class SparseMatrix(Arcs):
    """Each entry is an arc from its row to its column."""

    def __init__(self, matrix: Given) -> None:
        if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1]:
            raise ValueError(f"a network's matrix is square, not of the shape {matrix.shape}")
        self._entries = matrix.tocoo(copy=True)
        super().__init__(self._entries.row, self._entries.col, self._entries.data, matrix.shape[0])

    def flows(self, amounts: Array) -> Array:
        entries = self._entries
        places = (entries.row, entries.col)
        return type(entries)((super().flows(amounts), places), shape=entries.shape).tocsr()


class LabelledGraph(Arcs):
    """As in NetworkX, an edge without a capacity has no limit."""

    def __init__(self, graph: Given, attribute: str) -> None:
        self._labels, self._is_directed = list(graph), graph.is_directed()
        self._numbers = {label: number for number, label in enumerate(self._labels)}
        edges = list(graph.edges(data=attribute, default=math.inf))
        if not self._is_directed:
            edges += [(head, tail, capacity) for tail, head, capacity in edges]
        capacities = [capacity for _, _, capacity in edges]
        if edges and all(capacity == math.inf for capacity in capacities):
            raise ValueError(f"no edge has a {attribute!r}; name the attribute by `capacity=`")
        if all(c == math.inf or isinstance(c, numbers.Integral) for c in capacities):
            capacities = [min(capacity, 2**63 - 1) for capacity in capacities]
        tails, heads = ([self._numbers[edge[end]] for edge in edges] for end in (0, 1))
        super().__init__(tails, heads, capacities, len(self._labels))

    def number(self, node: Node) -> int:
        if node not in self._numbers:
            raise ValueError(f"there is no node {node!r}")
        return self._numbers[node]

    def side(self, mask: Array) -> Array:
        return {self._labels[node] for node in mask.nonzero()[0]}

    def flows(self, amounts: Array) -> Array:
        flows: dict[Node, dict[Node, float]] = {label: {} for label in self._labels}
        for tail, head, amount in zip(*self.ends, amounts.tolist(), strict=True):
            sent = flows[self._labels[tail]]
            sent[self._labels[head]] = sent.get(self._labels[head], 0) + amount
        return flows

    def directions(self, tail: Node, head: Node) -> list[tuple[int, int]]:
        forwards = super().directions(tail, head)
        return forwards if self._is_directed else forwards + super().directions(head, tail)


def arcs_of(given: tuple[Given, ...], nodes: int | None, attribute: str) -> Arcs:
    """Whichever form the arguments have."""
    match given:
        case (tails, heads, capacities):
            return Arcs(tails, heads, capacities, nodes)
        case (matrix,) if hasattr(matrix, "tocoo"):
            return SparseMatrix(matrix)
        case (graph,) if hasattr(graph, "is_directed"):
            return LabelledGraph(graph, attribute)
    raise TypeError("a network is tails, heads and capacities, a sparse matrix or a NetworkX graph")
