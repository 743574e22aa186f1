"""Brings the catalog in line with the pipeline's own records."""

from collections.abc import Iterator
from contextlib import contextmanager

from waves.catalog import Catalog, open_catalog
from waves.site import Site


@contextmanager
def catalogued(site: Site) -> Iterator[Catalog]:
    """The catalog, with all that the lake has. It never waits for a run, which catalogues its own work."""
    with open_catalog(site) as catalog:
        yield catalog
