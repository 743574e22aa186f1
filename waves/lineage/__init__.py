"""The pipeline's side of the catalog: enters what runs make, and traces it back and forward."""

from waves.lineage.ancestry import lineage_of
from waves.lineage.catching_up import catalogued, cataloguing, keep_recipe, keep_settings
from waves.lineage.impact import impact_of

__all__ = ["catalogued", "cataloguing", "impact_of", "keep_recipe", "keep_settings", "lineage_of"]
