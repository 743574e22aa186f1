"""The two databases of this package, which no other user of the machine may read."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from waves.database import open_sqlite
from waves.errors import WavesError
from waves.site import Site


@contextmanager
def open_private(site: Site, name: str) -> Iterator[sqlite3.Connection]:
    path = site.var / f"{name}.sqlite"
    # Closing any handle on a database drops the locks that other threads hold on it, so one that exists is left alone.
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)
    try:
        with closing(open_sqlite(path, name)) as connection:
            yield connection
    except sqlite3.DatabaseError as error:
        raise WavesError(f"{path} cannot be used: {error}. Check who owns it, or restore it from a backup.") from None
