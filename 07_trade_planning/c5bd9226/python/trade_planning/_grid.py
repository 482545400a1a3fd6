"""Graph cuts of images and volumes."""

from typing import NamedTuple

from . import _native
from ._arrays import Array, device_of, like, numpy, on_host

_LARGEST_EXACT = 2**53


class GridCut(NamedTuple):
    """A least cut: its cost, and a mask that is true on the source's side."""

    value: float
    source_side: Array


def grid_cut(
    source_caps: Array, sink_caps: Array, weights: Array, *, device: str | None = None
) -> GridCut:
    """Labels the cells of a 2-D or 3-D grid at the least cost.

    A cell costs its `sink_caps` if it is on the source's side, and its `source_caps` if not. Two
    neighbours on different sides cost their weight. `weights` is a number, or has a number or an
    array for each axis. Such an array is one shorter along its axis, as from `numpy.diff`, or has
    the grid's shape, and then its last slice is not used. Costs may be infinite.

    A cell that could be on either side is on the sink's. The mask is of the same kind as
    `source_caps`, whose device is also the default one.
    """
    np = numpy()
    sources, sinks = on_host("source_caps", source_caps), on_host("sink_caps", sink_caps)
    shape = sources.shape
    if sinks.shape != shape:
        raise ValueError(f"source_caps has the shape {shape}, but sink_caps {sinks.shape}")
    if not isinstance(weights, list | tuple):
        weights = on_host("weights", weights)
        if weights.ndim not in (0, 1, len(shape) + 1):
            raise ValueError("weights must be a number, or a list with an entry for each axis")
        weights = list(weights) if weights.ndim else [weights] * len(shape)
    if len(weights) != len(shape):
        raise ValueError(f"{len(shape)} axes need as many weights, not {len(weights)}")
    weights = [on_host("weights", along) for along in weights]

    value, mask = _native.grid_cut(
        np.asarray(sources, np.float64),
        np.asarray(sinks, np.float64),
        [_for_every_cell(along, shape, axis) for axis, along in enumerate(weights)],
        device or device_of(source_caps),
    )
    if all(costs.dtype.kind != "f" for costs in (sources, sinks, *weights)):
        if value >= _LARGEST_EXACT:
            raise ValueError("the cut's cost is too large to count exactly; give floats")
        value = int(value)
    return GridCut(value, like(source_caps, np.frombuffer(mask, bool).reshape(shape)))


def _for_every_cell(weights: Array, shape: tuple[int, ...], axis: int) -> Array:
    full = numpy().zeros(shape)
    between = full[(slice(None),) * axis + (slice(-1),)]
    if weights.shape not in ((), shape, between.shape):
        raise ValueError(
            f"the weights of axis {axis} have the shape {weights.shape}, "
            f"but need {between.shape} or {shape}"
        )
    (full if weights.shape == shape else between)[...] = weights
    return full
