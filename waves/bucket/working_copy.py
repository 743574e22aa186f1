"""What `var/lake` holds, and which of its files its own databases vouch for."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from waves.database import BUSY_SECONDS
from waves.errors import WavesError, is_disk_full
from waves.files import stamp_of
from waves.site import Site

MANIFEST, CATALOG = DATABASES = "manifest.sqlite", "catalog.sqlite"
_SHELVES = "raw", "readings", "customers", "results"


def data_files(site: Site) -> Iterator[str]:
    """All that is in the lake's folders, apart from drafts. The live archive, beside them, is not among it."""
    lake = site.lake_folder
    for folder, _, names in (each for shelf in lake.glob("*/") for each in os.walk(shelf, followlinks=True)):
        inside = Path(folder).relative_to(lake).as_posix()
        yield from (f"{inside}/{name}" for name in names if not name.startswith("."))


def stamps(site: Site, *names: str) -> dict[str, tuple[int, ...]]:
    return {name: stamp for name in names if (stamp := stamp_of(site.lake_folder / name))}


def is_blank(site: Site) -> bool:
    """Whatever reads a lake that is missing leaves empty databases."""
    return not any(name.startswith(_SHELVES) for name in data_files(site)) and not has_history(site.lake_folder)


def has_history(lake: Path) -> bool:
    return bool(_rows(lake / MANIFEST, "SELECT 1 FROM deliveries UNION ALL SELECT 1 FROM days LIMIT 1"))


def make_result_folders(lake: Path) -> None:
    """A commit whose tables had no rows is an empty folder, which a bucket cannot hold."""
    for (name,) in _rows(lake / MANIFEST, "SELECT DISTINCT folder FROM days"):
        (lake / "results" / name).mkdir(parents=True, exist_ok=True)


def copy_database(source: Path, target: Path) -> None:
    """As one transaction saw it. The target may be open elsewhere, as the console keeps it."""
    try:
        with closing(_connect(source, "rw")) as origin, closing(_connect(target, "rwc")) as copy:
            origin.backup(copy)
            if (said := copy.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(said.splitlines()[-1])
    except sqlite3.DatabaseError as error:
        if is_disk_full(error):
            raise
        remedy = "Delete it, and run waves lake sync" if source.name == CATALOG else "Run waves lake sync --keep bucket"
        raise WavesError(f"{source} is damaged: {error}. {remedy}.") from None


class Named:
    """The files that a manifest and a catalog rest on. To lose or damage one is not to delete or change it."""

    def __init__(self, manifest: Path, catalog: Path) -> None:
        self._manifest, self._catalog = manifest, catalog

    def __contains__(self, name: str) -> bool:
        return name in self._names or name.rpartition("/")[0] in self._names

    def is_sound(self, name: str, sha256: str, committed: str | None) -> bool:
        """Only a purge changes a file that is named, and it records what it leaves."""
        if not name.startswith("raw/"):
            return committed in (None, sha256) or name not in self
        first = name.rpartition("/")[2]
        return bool({sha256, None} & {first, *self._rewrites.get(first, ())})

    def is_current(self, name: str, sha256: str) -> bool:
        """False for the bytes that a raw file had before its last purge."""
        return self._rewrites.get(name.rpartition("/")[2], [None])[-1] in (None, sha256)

    @cached_property
    def _rewrites(self) -> dict[str, list[str | None]]:
        rewrites: dict[str, list[str | None]] = {}
        for first, kept in _rows(self._manifest, "SELECT sha256, kept_sha256 FROM rewrites ORDER BY id"):
            rewrites.setdefault(first, []).append(kept)
        return rewrites

    @cached_property
    def _names(self) -> set[str]:
        hashes = _rows(self._manifest, "SELECT sha256 FROM deliveries WHERE sha256 <> ''")
        hashes += _rows(self._catalog, "SELECT sha256 FROM nodes WHERE sha256 <> '' AND purged_at IS NULL")
        query = "SELECT path FROM reading_files UNION SELECT 'results/' || folder FROM days"
        return {f"raw/{each[:2]}/{each}" for (each,) in hashes} | {name for (name,) in _rows(self._manifest, query)}


def _connect(database: Path, mode: str) -> sqlite3.Connection:
    return sqlite3.connect(f"{database.absolute().as_uri()}?mode={mode}", timeout=BUSY_SECONDS, uri=True)


def _rows(database: Path, query: str) -> list[Any]:
    """None from a store that is absent or damaged."""
    with suppress(sqlite3.DatabaseError), closing(_connect(database, "rw")) as db:
        return db.execute(query).fetchall()
    return []
