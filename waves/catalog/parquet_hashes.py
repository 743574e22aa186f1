"""Keeps the hashes of the lake's readings and results. Each file is written once, so its first hash holds for good."""

import sqlite3
from contextlib import suppress

from waves.catalog.store import Catalog
from waves.files import sha256_of
from waves.lake.store import RESULTS


def hash_new_parquet(catalog: Catalog, manifest: sqlite3.Connection) -> None:
    """And forget the files that were replaced. Results are committed a folder at a time."""
    lake, known = catalog.site.lake_folder, {path for (path,) in catalog.db.execute("SELECT path FROM parquet_hashes")}
    readings = {path for (path,) in manifest.execute("SELECT path FROM reading_files")}
    folders = {f"{RESULTS}/{name}" for (name,) in manifest.execute("SELECT DISTINCT folder FROM days")}
    places = {path: _folder(path) for path in known - readings}
    replaced = [(path,) for path, folder in places.items() if folder not in folders]
    catalog.db.executemany("DELETE FROM parquet_hashes WHERE path = ?", replaced)
    new_folders = folders.difference(places.values())
    results = [f"{folder}/{file.name}" for folder in new_folders for file in (lake / folder).glob("*.parquet")]
    for path in [*(readings - known), *results]:
        # One lost file must not keep all that follows out of the catalog.
        with suppress(OSError):
            catalog.db.execute("INSERT INTO parquet_hashes VALUES (?, ?)", (path, sha256_of(lake / path)))


def hashes_of_parquet(catalog: Catalog) -> dict[str, str]:
    """By path under var/lake."""
    return dict(catalog.db.execute("SELECT path, sha256 FROM parquet_hashes").fetchall())


def _folder(path: str) -> str:
    return path.rpartition("/")[0]
