"""The lake's metadata system, after MEDAL: objects, their versions and representations, and the links between them."""

from waves.catalog.model import Node, Object, Profile
from waves.catalog.store import Catalog, open_catalog

__all__ = ["Catalog", "Node", "Object", "Profile", "open_catalog"]
