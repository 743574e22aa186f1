"""Raw files that a purge rewrote under their old hash, and what they must hold since."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from waves.database import open_sqlite
from waves.files import replacing, sha256_of
from waves.lake import Lake
from waves.site import Site


@contextmanager
def rewriting(lake: Lake, sha256: str) -> Iterator[Path]:
    """Yield a path to write to. Its hash is recorded first, so that no crash makes the file look altered."""
    with replacing(lake.raw_file(sha256)) as draft:
        yield draft
        draft.chmod(0o440)
        lake.manifest.execute("INSERT INTO rewrites (sha256, kept_sha256) VALUES (?, ?)", (sha256, sha256_of(draft)))


def is_rewritten(manifest: sqlite3.Connection, file: Path) -> bool:
    """Whether a raw file holds what a purge left in it."""
    kept = {each for (each,) in manifest.execute("SELECT kept_sha256 FROM rewrites WHERE sha256 = ?", (file.name,))}
    return bool(kept) and file.is_file() and (None in kept or sha256_of(file) in kept)


def record_earlier_rewrites(lake: Lake) -> None:
    """Take on trust what was purged before hashes were recorded."""
    for number, sha256 in lake.manifest.execute("SELECT id, sha256 FROM rewrites WHERE kept_sha256 IS NULL").fetchall():
        if (file := lake.raw_file(sha256)).is_file() and (kept := sha256_of(file)) != sha256:
            lake.manifest.execute("UPDATE rewrites SET kept_sha256 = ? WHERE id = ?", (kept, number))
        else:
            lake.manifest.execute("DELETE FROM rewrites WHERE id = ?", (number,))


def holds_its_bytes(file: Path) -> bool:
    try:
        return sha256_of(file) == file.name
    except (FileNotFoundError, PermissionError):
        return False


def make_way(manifest: sqlite3.Connection, file: Path) -> bool:
    """Whether a file's first bytes may come back. They undo a purge only if what it left is lost, until the next."""
    if is_rewritten(manifest, file):
        return False
    if manifest.execute("SELECT 1 FROM rewrites WHERE sha256 = ?", (file.name,)).fetchall():
        manifest.execute("UPDATE deliveries SET purged_at = NULL, cleared_by = NULL WHERE sha256 = ?", (file.name,))
    return True


@contextmanager
def manifest_of(site: Site) -> Iterator[sqlite3.Connection]:
    """It waits for no run. Where there has been none, it is an empty one that is not kept."""
    path = site.manifest_file
    with closing(open_sqlite(path if path.exists() else Path(":memory:"), "manifest")) as manifest:
        yield manifest
