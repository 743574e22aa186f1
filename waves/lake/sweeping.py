"""Deletes the folders of a shelf that are not needed."""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path


def sweep_shelf(shelf: Path, named: Collection[str], depth: int) -> None:
    """Of the folders down to `depth` levels, keep those that lead to a `named` path, which starts at the shelf.

    Each run does this for years of days, and so it is in plain strings, which cost far less than Paths.
    """
    needed = {"/".join(name.split("/")[:level]) for name in named for level in range(1, depth + 1)}
    places = [""]
    for _ in range(depth):
        found = [f"{place}{name}" for place in places for name in _folders_in(f"{shelf}/{place}")]
        for name in set(found) - needed:
            shutil.rmtree(shelf / name)
        places = [f"{name}/" for name in found if name in needed]


def _folders_in(place: str) -> Iterator[str]:
    with suppress(FileNotFoundError), os.scandir(place) as entries:
        yield from (entry.name for entry in entries if entry.is_dir())
