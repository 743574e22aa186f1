"""Gives stored bytes back, and only those that were stored."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from waves.catalog.contents import path_of
from waves.catalog.model import Node
from waves.catalog.store import Catalog
from waves.errors import InputError


class Unavailable(InputError):
    """The catalog knows it, and the lake no longer has its bytes."""


@contextmanager
def open_stored(catalog: Catalog, node: Node) -> Iterator[BinaryIO]:
    """The whole file is checked against its hash before any of it is given."""
    with _existing(catalog, node).open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != node.sha256:
            raise _changed(catalog, node)
        file.seek(0)
        yield file


def readable_path(catalog: Catalog, node: Node) -> Path:
    """Its file, checked, or else what a purge has left of it."""
    if not node.purged_at:
        with open_stored(catalog, node):
            pass
    return _existing(catalog, node)


def _existing(catalog: Catalog, node: Node) -> Path:
    reference = catalog.reference(node)
    if node.sha256 and (path := path_of(catalog.site, node.sha256)).is_file():
        return path.absolute()
    if node.purged_at:
        raise Unavailable(
            f"{reference} was removed by the purge of {_purge_day(catalog, node)}. Only its hash is kept."
        )
    if not node.sha256:
        raise Unavailable(f"{reference} is a record with no file of its own. waves lake show describes it.")
    raise Unavailable(f"{reference} is missing from the lake. Restore {path} from a backup.")


def _changed(catalog: Catalog, node: Node) -> Unavailable:
    reference = catalog.reference(node)
    if node.purged_at:
        cause = f"the purge of {_purge_day(catalog, node)} took customers' readings out of {reference}"
        return Unavailable(f"{cause}, so its bytes are gone. {reference}:readings has what is left.")
    path = path_of(catalog.site, node.sha256 or "")
    return Unavailable(f"{reference} has been altered: it no longer has its hash. Restore {path} from a backup.")


def _purge_day(catalog: Catalog, node: Node) -> str:
    return str(catalog.site.calendar.day_of(node.purged_at or 0))
