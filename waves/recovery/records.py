"""A backup is a plain copy of a site, in `site/`, with `backup.json`, which lists each file and its hash."""

import json
from collections.abc import Container
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import count
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from waves.errors import InputError, NewerFormat
from waves.files import replacing
from waves.timeline import SECOND, Instant

RECORD = "backup.json"
_FORMAT = 1


class Entry(NamedTuple):
    sha256: str
    size: int
    mode: int
    written_ns: int
    inode: int
    """In the site. With the size and the time, it tells that a file is still the same."""


@dataclass
class Backup:
    folder: Path
    site: str | None
    """Its name, if its settings could be read."""
    made_at: Instant
    files: dict[str, Entry] = field(default_factory=dict)
    folders: dict[str, int] = field(default_factory=dict)
    """Their modes."""
    faults: list[str] = field(default_factory=list)
    """What was already wrong in the site."""

    @property
    def tree(self) -> Path:
        return self.folder / "site"

    @property
    def size(self) -> int:
        return sum(each.size for each in self.files.values())

    def save(self) -> None:
        content = {name: value for name, value in vars(self).items() if name != "folder"}
        with replacing(self.folder / RECORD) as draft:
            draft.write_text(json.dumps({"format": _FORMAT, **content}))

    @classmethod
    def read(cls, folder: Path) -> "Backup":
        file = folder / RECORD
        try:
            said = json.loads(file.read_bytes())
            if said["format"] > _FORMAT:
                raise NewerFormat(file, said["format"])
            files = {_inside(name): Entry(*entry) for name, entry in said["files"].items()}
            folders = {_inside(name): int(mode) for name, mode in said["folders"].items()}
            return cls(folder, said["site"], int(said["made_at"]), files, folders, list(said["faults"]))
        except (ValueError, KeyError, TypeError, AttributeError):
            raise InputError("it is damaged. Name an earlier backup.", file) from None


def name_at(moment: Instant, taken: Container[str]) -> str:
    """Names sort by time."""
    name = f"{datetime.fromtimestamp(moment // SECOND, UTC):%Y-%m-%dT%H%M%SZ}"
    return next(each for n in count() if (each := f"{name}-{n:02}" if n else name) not in taken)


def backups_in(shelf: Path) -> list[Path]:
    """The whole ones that WAVES has named, oldest first."""
    return sorted(file.parent for file in shelf.glob(f"[0-9][0-9][0-9][0-9]-??-??T??????Z*/{RECORD}"))


def _inside(name: str) -> str:
    if (path := PurePosixPath(name)).is_absolute() or ".." in path.parts or not path.parts:
        raise ValueError(name)
    return name
