"""Evaluation (RoSeS §2.2 and §3): all publications as one graph of operators, which a scheduler runs."""

from waves.feeds.evaluation.alone import evaluate_alone
from waves.feeds.evaluation.drawing import Drawing, Node
from waves.feeds.evaluation.graph import Graph
from waves.feeds.evaluation.scheduler import MOST_THREADS, Strategy
from waves.feeds.evaluation.windows import WindowChange

__all__ = ["MOST_THREADS", "Drawing", "Graph", "Node", "Strategy", "WindowChange", "evaluate_alone"]
