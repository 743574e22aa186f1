"""Plain SPARQL on observations, which no triplestore holds.

The store answers its own patterns first. What is left is a continuous query with one window, which holds all of
history and is evaluated once.
"""

from waves.adhoc.observations.evaluate import ask_observations
from waves.adhoc.observations.placing import may_name_observations

__all__ = ["ask_observations", "may_name_observations"]
