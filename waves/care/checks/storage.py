"""Whether the site's SQLite files are whole, and in a format that this release reads."""

import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

from waves.bucket import Bucket
from waves.bucket.checking import bucket_faults
from waves.care.feeds import feeds_database
from waves.care.findings import Finding
from waves.care.stores import peek
from waves.lake.store import NETWORK, RESULTS
from waves.resources import SQL
from waves.site import Site

# A reader keeps a writer from committing, so a large file is checked only in part.
_CHECK_S = 2.0
_RESTORE = "Stop WAVES, and restore it from a backup."
_ANEW = f"{_RESTORE} Or move var/lake away: the next run makes it again from the exports that are still there."
_REMEDIES = {
    "manifest": _ANEW,
    "runs": "Move it away. Only the history of runs is lost.",
    "collected": "Move it away. The servers' files are then fetched again.",
    "context": "Move it away, and run waves feeds context. Only the items joined to old alerts are lost.",
    "rollup": "Move it away. It is made again from the lake.",
}


def formats(site: Site) -> Iterator[Finding]:
    """Stored formats"""
    manifest = site.manifest_file
    if not manifest.exists() and any((manifest.parent / shelf).exists() for shelf in (NETWORK, RESULTS)):
        yield Finding("store", f"{manifest} is missing.", _ANEW)
    for path, schema in _stores(site):
        known = len(list((SQL / "migrations" / schema).glob("*.sql")))
        try:
            with peek(path) as store:
                (version,) = store.execute("PRAGMA user_version").fetchone()
        except sqlite3.Error as error:
            if not _is_busy(error):
                yield Finding("store", f"{path} cannot be opened: {error}.", _REMEDIES.get(schema, _RESTORE))
            continue
        if version > known:
            yield Finding("store", f"{path} is in format {version}, and this WAVES reads {known}.", "Upgrade WAVES.")
        elif 0 < version < known:
            problem = f"{path} is in an earlier format, which the next command that uses it will upgrade for good."
            yield Finding("store", problem, "Back it up first, if you may go back to an earlier WAVES.", "note")


def integrity(site: Site) -> Iterator[Finding]:
    """The integrity of SQLite files"""
    for path, schema in _stores(site):
        try:
            verdict = _verdict(path)
        except sqlite3.Error as error:
            # `formats` tells of a file that cannot be opened at all.
            if not error.sqlite_errorname.startswith("SQLITE_CORRUPT"):
                continue
            verdict = str(error)
        if verdict != "ok":
            yield Finding("store", f"{path} is damaged: {verdict.splitlines()[-1]}.", _REMEDIES.get(schema, _RESTORE))


def _verdict(path: Path) -> str:
    until = time.monotonic() + _CHECK_S
    with peek(path) as store:
        store.set_progress_handler(lambda: time.monotonic() > until, 1000)
        return str(store.execute("PRAGMA quick_check(1)").fetchone()[0])


def _stores(site: Site) -> Iterator[tuple[Path, str]]:
    """Each with the name of its schema."""
    for path in sorted([*site.var.glob("*.sqlite"), *site.var.glob("lake/*.sqlite"), *site.var.glob("feeds/*.sqlite")]):
        schema = "archive" if path.stem == "live" else path.stem
        if (SQL / "migrations" / schema).is_dir():
            yield path, schema
    if (path := feeds_database(site)).exists():
        yield path, "feeds"


def _is_busy(error: sqlite3.Error) -> bool:
    """Being written, or left by a crash with a journal that the next writer rolls back."""
    return error.sqlite_errorname.startswith(("SQLITE_BUSY", "SQLITE_READONLY"))


def bucket(site: Site) -> Iterator[Finding]:
    """The lake's bucket"""
    if storage := site.settings.lake:
        faults = list(bucket_faults(site, storage))
        yield from (Finding("bucket", f"The lake's bucket: {problem}.", remedy) for problem, remedy in faults)
        if not faults and site.customers and Bucket(storage).keeps_versions():
            problem = f"{storage.url} keeps versions, and so keeps customers' data after a purge."
            yield Finding("bucket", problem, "Give the bucket a rule that expires old versions.", "note")
