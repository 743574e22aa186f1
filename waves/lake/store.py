"""Opens a site's lake for one run.

A data file is written once, under a new name, and counts only when a transaction of the manifest names it. A run
that is killed therefore leaves the last committed state, and some files that the next run sweeps away.
"""

import logging
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import duckdb
from filelock import FileLock, Timeout

from waves.bucket import following_bucket
from waves.database import open_duckdb, open_sqlite, transaction
from waves.errors import WavesError
from waves.files import stamp_of
from waves.lake.sweeping import sweep_shelf
from waves.rdf.identifiers import EVENT_NUMBERS
from waves.rdf.knowledge import KnowledgeBase
from waves.rdf.network import knowledge_files
from waves.site import Site
from waves.site.swap import finish_restore
from waves.site.tags import match_tag

log = logging.getLogger(__name__)

NETWORK, CUSTOMERS, RESULTS = "readings", "customers", "results"

T = TypeVar("T")
Stamps = dict[Path, tuple[int, int, int] | None]


class LostReadings(WavesError, FileNotFoundError):
    """To a reader that does not hold the lake, it may only mean that a run has replaced them."""


@dataclass(frozen=True)
class Lake:
    site: Site
    manifest: sqlite3.Connection
    db: duckdb.DuckDBPyConnection
    scratch: Path
    opened_with: Stamps = field(default_factory=dict)
    """For a lake that is held, `late_stamps` as they were before anything read those files."""
    derived: dict[type, Any] = field(default_factory=dict)
    """What is costly to make from the readings, and holds until one of them changes."""

    @property
    def folder(self) -> Path:
        return self.site.lake_folder

    def raw_file(self, sha256: str) -> Path:
        return self.folder / "raw" / sha256[:2] / sha256

    def reading_file(self, path: str) -> Path:
        """For a path of the manifest."""
        if not (file := self.folder / path).is_file():
            raise LostReadings(
                f"{file} is missing. Restore it from a backup. waves lake verify lists all that is lost."
            )
        return file

    def set_aside_file(self, delivery: int) -> Path:
        return self.folder / "set-aside" / f"{delivery}.csv"

    def transaction(self) -> AbstractContextManager[None]:
        return transaction(self.manifest)

    @cached_property
    def numbers(self) -> dict[str, int]:
        return dict(self.manifest.execute("SELECT id, number FROM sensors").fetchall())

    @cached_property
    def knowledge(self) -> KnowledgeBase:
        return KnowledgeBase.of(self.site, self.numbers)

    def is_private(self, tag: str) -> bool:
        """Whether a tag is a customer's, or was when it left site.toml."""
        if matches := match_tag(self.site, tag):
            return any(match.sensor.entry.customer for match in matches)
        return bool(self.manifest.execute("SELECT 1 FROM series WHERE tag = ? AND customer", (tag,)).fetchall())

    def sweep(self) -> None:
        """Delete the data files that the manifest does not name: those replaced, and those of a killed run."""
        for shelf in (NETWORK, CUSTOMERS):
            paths = self.manifest.execute("SELECT path FROM reading_files WHERE shelf = ?", (shelf,))
            sweep_shelf(self.folder / shelf, [path.removeprefix(f"{shelf}/") for (path,) in paths], depth=2)
        commits = [name for (name,) in self.manifest.execute("SELECT DISTINCT folder FROM days")]
        sweep_shelf(self.folder / RESULTS, commits, depth=1)


@contextmanager
def open_lake(site: Site) -> Iterator[Lake]:
    """Wait until no other run has the site, and hold it until the block ends."""
    with holding(site), following_bucket(site):
        scratch = site.var / "scratch"
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        path = site.manifest_file
        if not path.exists() and any((path.parent / shelf).exists() for shelf in (NETWORK, RESULTS)):
            raise WavesError(f"{path} is missing. Restore it from a backup, or move {path.parent} away to start anew.")
        with (
            closing(open_sqlite(path, "manifest")) as manifest,
            open_duckdb(scratch / "spill", len(site.sensors)) as db,
        ):
            _register_sensors(site, manifest)
            lake = Lake(site, manifest, db, scratch, late_stamps(site))
            yield lake
            lake.sweep()
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def holding(site: Site) -> Iterator[None]:
    with exclusive(site.run_lock, "another run on this site"):
        finish_restore(site.folder)
        yield


@contextmanager
def read_lake(site: Site) -> Iterator[Lake]:
    """For what cannot wait for a run. A file may then be swept away before it is read, and the reader tries again."""
    manifest = open_sqlite(site.manifest_file, "manifest")
    with (
        closing(manifest),
        TemporaryDirectory(prefix="waves-") as scratch,
        open_duckdb(Path(scratch, "spill"), len(site.sensors)) as db,
    ):
        if site.settings.sensors.keys() - {name for (name,) in manifest.execute("SELECT id FROM sensors")}:
            _register_sensors(site, manifest)
        yield Lake(site, manifest, db, Path(scratch))


def read_lake_with(site: Site, read: Callable[[Lake], T]) -> T:
    """Read once more if a run swept a file away meanwhile."""
    with suppress(FileNotFoundError, duckdb.IOException), read_lake(site) as lake:
        return read(lake)
    with read_lake(site) as lake:
        return read(lake)


def late_stamps(site: Site) -> Stamps:
    """Of the files that describe a site and are not read with its settings: its rules, its model and its knowledge."""
    named = (site.folder / name for name in ("rules.waves", site.settings.network) if name)
    return {file: stamp_of(file) for file in (*named, *knowledge_files(site))}


def knowledge_without_lake(site: Site) -> KnowledgeBase:
    return KnowledgeBase.of(site, numbers_without_lake(site))


def numbers_without_lake(site: Site) -> dict[str, int]:
    """For what must neither wait for a run nor write. New sensors get the numbers that a run would give them."""
    numbers: dict[str, int] = {}
    if (path := site.manifest_file).exists():
        with closing(open_sqlite(path, "manifest")) as manifest:
            numbers = dict(manifest.execute("SELECT id, number FROM sensors").fetchall())
    new = (name for name in site.settings.sensors if name not in numbers)
    return numbers | {name: n for n, name in enumerate(new, max(numbers.values(), default=0) + 1)}


@contextmanager
def exclusive(path: Path, holder: str) -> Iterator[None]:
    """The system releases the lock when its process dies, so there is never a stale one to remove."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path)
    try:
        lock.acquire(timeout=1)
    except Timeout:
        log.info("Waiting for %s to end", holder)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _register_sensors(site: Site, manifest: sqlite3.Connection) -> None:
    with transaction(manifest):
        known = {name for (name,) in manifest.execute("SELECT id FROM sensors")}
        new = [(name,) for name in site.settings.sensors if name not in known]
        if len(known) + len(new) >= EVENT_NUMBERS:
            raise WavesError(f"a site can number at most {EVENT_NUMBERS - 1:,} sensors. Split it in two.")
        manifest.executemany("INSERT INTO sensors (id) VALUES (?)", new)
