"""The pipeline's side of the catalog: enters what runs make, and traces it back and forward."""

from waves.lineage.ancestry import lineage_of
from waves.lineage.catching_up import catalogued
from waves.lineage.impact import impact_of

__all__ = ["catalogued", "impact_of", "lineage_of"]
