"""The copies of exports that were collected from servers. Unlike the inbox's files, they are WAVES's own to delete."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress

from waves.files import sha256_of
from waves.ingest.raw import name_in
from waves.lake.store import exclusive
from waves.site import Site


def holding_copies(site: Site) -> AbstractContextManager[None]:
    return exclusive(site.var / "collect.lock", "another collection of exports")


def is_copy(site: Site, name: str) -> bool:
    return name.startswith(f"{name_in(site, site.collected)}/")


def delete_copies(site: Site, hashes: Mapping[str, str]) -> None:
    """Delete each named file, unless a collection has since put other content in its place."""
    if not hashes or site.elsewhere:
        return
    with holding_copies(site):
        for name, sha256 in hashes.items():
            with suppress(FileNotFoundError):
                if sha256_of(site.folder / name) == sha256:
                    (site.folder / name).unlink()
