"""Which files of a site go into a backup, and the copying of one."""

import hashlib
import os
import sqlite3
import stat
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from waves.database import BUSY_SECONDS
from waves.files import sha256_of
from waves.recovery.records import Entry
from waves.site.layout import is_derived, stays

SCHEMAS = {
    "var/lake/manifest.sqlite": "manifest",
    "var/lake/catalog.sqlite": "catalog",
    "var/journal.sqlite": "journal",
    "var/lake/live.sqlite": "archive",
    "var/feeds/feeds.sqlite": "feeds",
    **{f"var/{name}.sqlite": name for name in ("context", "collected", "reviews", "runs", "accounts", "audit")},
    "var/outbox.sqlite": "outbox",
}
"""Each comes before those that it rests on or is told by, so a copy made in this order refers to nothing missing."""

_BLOCK = 2**20
_TRANSIENT = (".lock", ".locks", ".draft", ".sqlite-journal", ".sqlite-wal", ".sqlite-shm")


def is_database(name: str) -> bool:
    return name.startswith("var/") and name.endswith(".sqlite")


def own_paths(folder: Path) -> Iterator[Path]:
    """What people keep beside `var/` and the inbox, less hidden folders, which are other tools'."""
    for entry in sorted(folder.iterdir()):
        if entry.name not in ("var", "inbox"):
            yield from _walk(entry, {folder.resolve()})


def stored_paths(folder: Path) -> Iterator[Path]:
    if (var := folder / "var").is_dir():
        yield var
        for entry in sorted(var.iterdir()):
            if not stays(entry.name) and not is_derived(entry.name):
                yield from (each for each in _walk(entry, {folder.resolve()}) if not each.name.endswith(_TRANSIENT))


def _walk(path: Path, above: set[Path]) -> Iterator[Path]:
    """A folder comes before what it holds. Links are followed, unless they lead back up."""
    if path.is_file():
        yield path
    elif path.is_dir() and not path.name.startswith("."):
        place = path.resolve()
        if not any(each.is_relative_to(place) for each in above):
            yield path
            with suppress(FileNotFoundError):
                for entry in sorted(path.iterdir()):
                    yield from _walk(entry, {*above, place})


def entry_of(sha256: str, status: os.stat_result, size: int | None = None) -> Entry:
    size = status.st_size if size is None else size
    return Entry(sha256, size, stat.S_IMODE(status.st_mode), status.st_mtime_ns, status.st_ino)


def copy_file(source: Path, target: Path) -> Entry:
    """As far as it went when it was opened, since a pass that is being received has no end yet."""
    hashed = hashlib.sha256()
    with source.open("rb") as origin, _created(target).open("wb") as copy:
        status = os.fstat(origin.fileno())
        while block := origin.read(min(_BLOCK, status.st_size - copy.tell())):
            hashed.update(block)
            copy.write(block)
        return entry_of(hashed.hexdigest(), status, copy.tell())


def copy_database(source: Path, target: Path) -> Entry:
    """As one transaction saw it. Raises sqlite3.DatabaseError if it is damaged."""
    # Not read-only, since the journal of a writer that was killed has to be rolled back.
    with (
        closing(sqlite3.connect(f"{source.absolute().as_uri()}?mode=rw", timeout=BUSY_SECONDS, uri=True)) as origin,
        closing(sqlite3.connect(_created(target))) as copy,
    ):
        origin.backup(copy)
        copy.execute("PRAGMA journal_mode = DELETE")
        if (said := copy.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(said.splitlines()[-1])
    return entry_of(sha256_of(target), source.stat(), target.stat().st_size)


def stamp(file: Path, entry: Entry) -> None:
    os.utime(file, ns=(entry.written_ns, entry.written_ns))
    file.chmod(entry.mode)


def _created(file: Path) -> Path:
    """Anew, since the one there may be a link to another backup's."""
    file.parent.mkdir(parents=True, exist_ok=True)
    file.unlink(missing_ok=True)
    file.touch(0o600)
    return file
