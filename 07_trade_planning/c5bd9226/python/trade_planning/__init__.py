"""Exact maximum flows and graph cuts, on the GPU or the CPU."""

from ._grid import GridCut, grid_cut
from ._network import Flow, Network, max_flow

__all__ = ["Flow", "GridCut", "Network", "grid_cut", "max_flow"]
