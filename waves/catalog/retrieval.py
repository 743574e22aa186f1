"""Gives stored bytes back, and only those that were stored."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from waves.catalog.contents import path_of
from waves.catalog.model import RAW, Node
from waves.catalog.store import Catalog
from waves.errors import InputError
from waves.ingest.rewrites import holds_its_bytes


class Unavailable(InputError):
    """The catalog knows it, and the lake no longer has its bytes."""


@contextmanager
def open_stored(catalog: Catalog, node: Node) -> Iterator[BinaryIO]:
    """The whole file is checked against its hash before any of it is given."""
    reference = catalog.reference(node)
    if node.purged_at:
        purge = f"the purge of {catalog.site.calendar.day_of(node.purged_at)}"
        if _remainder(catalog, node):
            cause = f"{purge} took customers' readings out of {reference}, so its bytes are gone"
            raise Unavailable(f"{cause}. {reference}:readings has what is left.")
        raise Unavailable(f"{reference} was removed by {purge}. Only its hash is kept.")
    if not node.sha256:
        raise Unavailable(f"{reference} is a record with no file of its own. waves lake show describes it.")
    if not (path := path_of(catalog.site, node.sha256)).is_file():
        raise Unavailable(f"{reference} is missing from the lake. Restore {path} from a backup.")
    with path.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != node.sha256:
            raise Unavailable(f"{reference} has been altered: it no longer has its hash. Restore {path} from a backup.")
        file.seek(0)
        yield file


def readable_path(catalog: Catalog, node: Node) -> Path:
    """Its file, checked, or else what a purge has left of it."""
    if remainder := _remainder(catalog, node):
        return remainder
    with open_stored(catalog, node) as file:
        return Path(file.name).absolute()


def _remainder(catalog: Catalog, node: Node) -> Path | None:
    """A purge rewrites an export in its place, without the customers' readings."""
    if not (node.purged_at and node.sha256 and node.form == RAW and catalog.object(node.object).kind == "export"):
        return None
    path = path_of(catalog.site, node.sha256).absolute()
    return path if path.is_file() and not holds_its_bytes(path) else None
