"""The pipeline's side of the catalog: enters what runs make, and traces it back and forward."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from waves.lineage.catching_up import catalogued, cataloguing, keep_recipe, keep_settings

if TYPE_CHECKING:
    from waves.lineage.ancestry import lineage_of
    from waves.lineage.impact import impact_of

__all__ = ["catalogued", "cataloguing", "impact_of", "keep_recipe", "keep_settings", "lineage_of"]

# Loaded on first use, since a morning run traces nothing.
_LAZY = {"lineage_of": "ancestry", "impact_of": "impact"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module '{__name__}' has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
