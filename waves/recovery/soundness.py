"""Tells whether a backup has all that its own manifest and catalog name."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from waves.lake.store import RESULTS
from waves.recovery.records import Backup

_LAKE = "var/lake"


def gaps_in(backup: Backup) -> Iterator[str]:
    manifest, catalog = (backup.tree / _LAKE / f"{name}.sqlite" for name in ("manifest", "catalog"))
    if not manifest.exists() and f"{_LAKE}/{RESULTS}" in backup.folders:
        yield f"{_LAKE}/manifest.sqlite is missing"
    yield from _parquet_gaps(backup, manifest, catalog)
    yield from _raw_gaps(backup, manifest, catalog)


def _parquet_gaps(backup: Backup, manifest: Path, catalog: Path) -> Iterator[str]:
    named = {f"{_LAKE}/{path}" for (path,) in _rows(manifest, "SELECT path FROM reading_files")}
    named |= {f"{_LAKE}/{RESULTS}/{name}" for (name,) in _rows(manifest, "SELECT DISTINCT folder FROM days")}
    present = named & {*backup.files, *backup.folders}
    yield from (f"{name} is missing" for name in sorted(named - present))
    for path, sha256 in _rows(catalog, "SELECT path, sha256 FROM parquet_hashes ORDER BY path"):
        # The catalog may still know files that a run has replaced.
        if present & {name := f"{_LAKE}/{path}", name.rpartition("/")[0]}:
            if not (entry := backup.files.get(name)):
                yield f"{name} is missing"
            elif entry.sha256 != sha256:
                yield f"{name} was altered"


def _raw_gaps(backup: Backup, manifest: Path, catalog: Path) -> Iterator[str]:
    hashes = _rows(manifest, "SELECT sha256 FROM deliveries WHERE sha256 <> ''")
    hashes += _rows(catalog, "SELECT sha256 FROM nodes WHERE sha256 <> '' AND purged_at IS NULL")
    rewritten = set(_rows(manifest, "SELECT sha256, kept_sha256 FROM rewrites"))
    for (sha256,) in sorted(set(hashes)):
        if not (entry := backup.files.get(name := f"{_LAKE}/raw/{sha256[:2]}/{sha256}")):
            yield f"{name} is missing"
        elif entry.sha256 != sha256 and not rewritten & {(sha256, entry.sha256), (sha256, None)}:
            yield f"{name} was altered"


def _rows(database: Path, query: str) -> list[Any]:
    """None from a store that is absent, or of a release that lacked the table."""
    try:
        with closing(sqlite3.connect(f"{database.as_uri()}?immutable=1", uri=True)) as db:
            return db.execute(query).fetchall()
    except sqlite3.OperationalError:
        return []
