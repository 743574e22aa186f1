"""An open state folder: its database and its settings, from which the three modules of the paper are made."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path

from waves.database import open_sqlite
from waves.errors import InputError, WavesError
from waves.feeds.acquisition import Acquisition, SourceHealth, Wrappers
from waves.feeds.diffusion import Diffusion, Post
from waves.feeds.service.addresses import Addresses
from waves.feeds.service.directory import Directory
from waves.feeds.service.registry import Registry
from waves.feeds.service.settings import FeedsSettings, adjusted, adjustments, load_settings, settings_file
from waves.feeds.service.site import catalog_search
from waves.feeds.service.store import Store
from waves.site import Site


class State:
    def __init__(
        self, db: sqlite3.Connection, folder: Path, site: Site | None, written: FeedsSettings, wrappers: Wrappers
    ) -> None:
        self.db, self.folder, self.site, self.wrappers = db, folder, site, wrappers
        self.store = Store(db)
        self.settings_file = settings_file(folder, site)
        self.lock = folder / "runner.lock"
        self.written = written
        self.settings = adjusted(written, adjustments(db))

    def reload_settings(self) -> None:
        self.settings = self.acquisition.settings = adjusted(self.written, adjustments(self.db))

    @cached_property
    def acquisition(self) -> Acquisition:
        return Acquisition(self.db, self.settings, self.wrappers)

    @property
    def addresses(self) -> Addresses:
        return Addresses(self.settings, self.settings_file.parent, self.wrappers)

    @property
    def diffusion(self) -> Diffusion:
        return Diffusion(self.db, self.folder, self.settings, self.site, self.settings.reach(is_trusted=False))

    def new_post(self) -> Post:
        return Post(self.folder, self.settings, self.site, self.settings.reach(is_trusted=False))

    def directory(self, registry: Registry | None = None, health: Sequence[SourceHealth] | None = None) -> Directory:
        health = self.acquisition.health() if health is None else health
        return Directory(registry or Registry(self.db), self.addresses, health, catalog_search(self.site))


@contextmanager
def open_state(folder: Path, site: Site | None, wrappers: Wrappers) -> Iterator[State]:
    folder = folder.resolve()
    written, path = load_settings(folder, site), folder / "feeds.sqlite"
    if not path.exists():
        try:
            folder.mkdir(parents=True, exist_ok=True)
            # Sources' addresses may hold passwords, and a subscription's URL is its key.
            path.touch(0o600)
        except OSError as error:
            raise InputError(f"cannot hold the feeds' state: {error.strerror}. Name another folder.", folder) from None
    try:
        with closing(open_sqlite(path, "feeds")) as db:
            # Readers then never wait for a pass. Whoever finds the database busy leaves the change to the next.
            with suppress(sqlite3.OperationalError):
                db.execute("PRAGMA journal_mode = WAL")
            yield State(db, folder, site, written, wrappers)
    except sqlite3.Error as error:
        raise WavesError(f"{path} cannot be used: {error}. Check the disk, or restore it from a backup.") from error
