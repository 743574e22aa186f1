"""Looks at a site as it lies on disk, even a broken one, without creating or upgrading anything."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

from waves.database import open_duckdb
from waves.errors import InputError, WavesError
from waves.lake import Lake
from waves.site import Site, load_site
from waves.site.settings import Settings

# A writer keeps readers out only while it commits.
_BUSY_SECONDS = 2


def site_at_any_cost(folder: Path) -> tuple[Site, str | None]:
    """The site, or else a draft that knows only its folder, and the mistake."""
    folder = folder.parent if folder.name == "site.toml" else folder
    try:
        return load_site(folder), None
    except WavesError as error:
        if not (folder / "site.toml").exists() and not (folder / "var").is_dir():
            raise InputError("no such file. A site is a folder with a site.toml.", folder / "site.toml") from None
        settings = Settings(name=folder.resolve().name[:200].strip() or "site", timezone="UTC")
        return Site(folder.resolve(), settings, is_draft=True), str(error)


@contextmanager
def peek(path: Path) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", timeout=_BUSY_SECONDS, uri=True)) as connection:
        connection.row_factory = sqlite3.Row
        yield connection


def rows_of(path: Path, query: str, *values: object) -> list[sqlite3.Row]:
    """Empty if the store does not exist yet."""
    if not path.exists():
        return []
    with peek(path) as store:
        return store.execute(query, values).fetchall()


@contextmanager
def peek_lake(site: Site) -> Iterator[Lake]:
    with (
        peek(site.manifest_file) as manifest,
        TemporaryDirectory(prefix="waves-") as scratch,
        open_duckdb(Path(scratch, "spill")) as db,
    ):
        yield Lake(site, manifest, db, Path(scratch))


def last_day_run(site: Site) -> date | None:
    rows = rows_of(site.manifest_file, "SELECT day FROM days ORDER BY day DESC LIMIT 1")
    return date.fromisoformat(rows[0][0]) if rows else None
