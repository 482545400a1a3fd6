"""Maximum flows on a network that stays loaded."""

import math
import numbers
from dataclasses import dataclass

from . import _native
from ._arrays import Array, numpy
from ._inputs import Given, Node, arcs_of


@dataclass(frozen=True)
class Flow:
    """A maximum flow, in the terms of its network."""

    value: float
    """An int if the capacities are."""
    source_side: Array
    """The smallest source side of a minimum cut: a mask or, for NetworkX, a set of nodes."""
    flows: Array
    """An array with a value for each arc, a sparse matrix or, for NetworkX, a dict of dicts."""
    error_bound: float
    """The most by which rounding of floats has changed the value."""


class Network:
    """A network for any number of queries and changes.

    It is given as `tails, heads, capacities`, as a SciPy sparse matrix, or as a NetworkX graph
    whose edges have the attribute that `capacity` names. Capacities are integers or floats, and may
    be infinite. `device` is `cpu`, `cuda` or `cuda:N`, by default that of the capacities.
    """

    def __init__(
        self,
        *given: Given,
        nodes: int | None = None,
        capacity: str = "capacity",
        device: str | None = None,
    ) -> None:
        np, arcs = numpy(), arcs_of(given, nodes, capacity)
        capacities, shift = arcs.capacities, 0
        self._arcs, self._is_whole = arcs, capacities.dtype.kind != "f" or not capacities.size
        if capacities.dtype == np.uint64:
            capacities = np.minimum(capacities, np.uint64(2**63 - 1))
        capacities = capacities.astype(np.int64 if self._is_whole else np.float64, copy=False)
        if not self._is_whole:
            shift = _shift_for(capacities)
        self._solving = _native.Solving(
            arcs.nodes, arcs.ends, capacities, self._is_whole, shift, device or arcs.device
        )

    def max_flow(self, source: Node, sink: Node, *, flows: bool = True) -> Flow:
        """Solves a query. Without `flows`, those are `None`, which saves time on a card."""
        np, arcs = numpy(), self._arcs
        units, power, error, side, amounts = self._solving.solve(
            arcs.number(source), arcs.number(sink), flows
        )
        on_arcs = None
        if amounts is not None:
            counts = np.frombuffer(amounts, np.int64)
            on_arcs = arcs.flows(counts if self._is_whole else counts / 10.0**-power)
        value = units if self._is_whole else float(f"{units}e{power}")
        return Flow(value, arcs.side(np.frombuffer(side, bool)), on_arcs, error)

    def set_capacity(self, tail: Node, head: Node, capacity: float) -> None:
        """Changes an arc. The next query continues from the last flow, if its ends are the same."""
        is_whole = isinstance(capacity, numbers.Integral)
        for ends in self._arcs.directions(tail, head):
            self._solving.set_capacity(*ends, repr(int(capacity) if is_whole else float(capacity)))
        self._is_whole &= is_whole or math.isinf(capacity)


def _shift_for(capacities: Array) -> int:
    """The power of ten that brings typical floats near 1, where 18 decimals hold their digits."""
    ordinary = capacities[(capacities > 0) & (capacities < math.inf)]
    if not ordinary.size:
        return 0
    # Large ones may be stand-ins for "no limit", and tiny ones may not matter.
    low, high = numpy().log10(numpy().percentile(ordinary, [0, 90], method="higher"))
    return min(-math.floor(high), 280) if high < 0 else -max(math.floor(low), 0)


def max_flow(*arguments: Given, **options: Given) -> Flow:
    """`max_flow(tails, heads, capacities, source, sink)` or `max_flow(graph, source, sink)`.

    The options are those of `Network`, and `flows`.
    """
    names = ("tails", "heads", "capacities", "source", "sink")
    arguments += tuple(options.pop(name) for name in names if name in options)
    if len(arguments) < 3:
        raise TypeError("max_flow needs a network, a source and a sink")
    *given, source, sink = arguments
    flows = options.pop("flows", True)
    return Network(*given, **options).max_flow(source, sink, flows=flows)
