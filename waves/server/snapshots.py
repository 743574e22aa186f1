"""Still copies of the embedded store, for queries in other processes. A reader beside Oxigraph's writer can fail."""

import shutil
import weakref
from pathlib import Path
from threading import Lock

from waves.files import unique_name
from waves.serving.embedded import EmbeddedStore


class Snapshot:
    """Its folder is deleted when the last query lets go of it."""

    def __init__(self, store: EmbeddedStore, folder: Path) -> None:
        self.folder = folder
        self.changes = store.changes
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        folder.parent.mkdir(parents=True, exist_ok=True)
        store.copy_to(folder)


class Snapshots:
    def __init__(self, store: EmbeddedStore, folder: Path) -> None:
        self._store = store
        self._folder = folder
        self._latest: Snapshot | None = None
        self._lock = Lock()
        shutil.rmtree(folder, ignore_errors=True)

    def latest(self) -> Snapshot:
        """With every change made before the call. One is taken only if there has been a change since the last."""
        with self._lock:
            latest, store = self._latest, self._store
            # A store that has been deleted must not look whole to a command that is about to add to it.
            if not (latest and latest.changes == store.changes and latest.folder.exists() and store.folder.exists()):
                latest = self._latest = Snapshot(store, self._folder / unique_name())
            return latest
