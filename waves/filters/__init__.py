"""The filter graph, and the pure step by which an engine advances it."""

from waves.filters.building import build_graph
from waves.filters.graph import FilterGraph
from waves.filters.step import State, Step, advance

__all__ = ["FilterGraph", "State", "Step", "advance", "build_graph"]
