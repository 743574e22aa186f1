"""Copies a site while it works. Most is copied first, and the lake is held only for the databases and what is new."""

import shutil
import sqlite3
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from waves import clock
from waves.bucket.syncing import Pair
from waves.care.stores import site_at_any_cost
from waves.errors import InputError, WavesError, explaining_full_disk, is_disk_full
from waves.files import flush, flush_entries, sha256_of
from waves.lake.store import exclusive
from waves.progress import progress
from waves.recovery.contents import (
    SCHEMAS,
    copy_database,
    copy_file,
    entry_of,
    is_database,
    own_paths,
    stamp,
    stored_paths,
)
from waves.recovery.records import RECORD, Backup, Entry, backups_in, name_at
from waves.recovery.soundness import gaps_in
from waves.site import Site
from waves.site.swap import finish_restore

_DRAFT = ".draft"


def back_up(folder: Path, shelf: Path, keep: int | None = None) -> Backup:
    """Add a backup to a folder of them. With `keep`, delete all but the last ones, unless this one has faults."""
    site, mistake = site_at_any_cost(folder)
    folder, shelf, name = site.folder, shelf.resolve(), None if mistake else site.name
    if shelf.is_relative_to(folder) or shelf.is_relative_to(site.var.resolve()):
        raise InputError("it is inside the site. Keep backups elsewhere, best on another disk.", shelf)
    if shelf.is_file() or (shelf / RECORD).exists():
        raise InputError("this is not a folder of backups. Name one, or a new folder.", shelf)
    shelf.mkdir(0o700, parents=True, exist_ok=True)
    with exclusive(shelf / ".lock", "another backup to this folder"), _drafting(shelf) as draft:
        backup = Backup(draft, name, clock.now())
        mirror = _Mirror(folder, backup, _last(shelf, name))
        mirror.copy_files("Copying the site")
        with exclusive(site.run_lock, "the run on this site"):
            finish_restore(folder)
            backup.faults += _bring_lake(site)
            backup.made_at = clock.now()
            # A file is on disk before a database names it, and none that is named is deleted while the lake is held.
            mirror.copy_databases()
            mirror.copy_files("Copying what has changed meanwhile")
        backup.faults += gaps_in(backup)
        backup.save()
        flush(draft)
        backup.folder = draft.rename(shelf / name_at(backup.made_at, {each.name for each in shelf.iterdir()}))
        flush_entries(shelf)
        if keep and not backup.faults:
            for old in [each for each in backups_in(shelf) if each != backup.folder][::-1][keep - 1 :]:
                shutil.rmtree(old.rename(draft))
    return backup


def _bring_lake(site: Site) -> Iterator[str]:
    """From its bucket, if this machine has no working copy. Yield why that failed."""
    try:
        if site.settings.lake and (pair := Pair(site, site.settings.lake)).lacks_copy():
            pair.meet()
    except WavesError as error:
        yield f"the lake is left out: {str(error).partition('. ')[0]}"


@contextmanager
def _drafting(shelf: Path) -> Iterator[Path]:
    draft = shelf / _DRAFT
    shutil.rmtree(draft, ignore_errors=True)
    try:
        with explaining_full_disk(f"the disk of {shelf}", "Earlier backups are whole. Free some space, and try again."):
            draft.mkdir(0o700)
            yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _last(shelf: Path, name: str | None) -> Backup | None:
    for folder in reversed(backups_in(shelf)):
        with suppress(InputError):
            last = Backup.read(folder)
            break
    else:
        return None
    if name and last.site not in (None, name):
        raise InputError(f'it holds the backups of "{last.site}". Give each site a folder of its own.', shelf)
    return last


class _Mirror:
    def __init__(self, folder: Path, backup: Backup, last: Backup | None) -> None:
        self._folder, self._backup, self._last = folder, backup, last

    def copy_files(self, title: str) -> None:
        """Bring the copy in line with the site, whose files may come and go meanwhile."""
        backup, folders, present = self._backup, {}, set()
        paths = [*own_paths(self._folder), *stored_paths(self._folder)]
        with progress(title, len(paths)) as advance:
            for done, path in enumerate(paths):
                name = path.relative_to(self._folder).as_posix()
                with suppress(FileNotFoundError):
                    if stat.S_ISDIR(mode := path.stat().st_mode):
                        (backup.tree / name).mkdir(parents=True, exist_ok=True)
                        folders[name] = stat.S_IMODE(mode)
                    elif not is_database(name):
                        backup.files[name] = self._take(name)
                        present.add(name)
                advance(done)
        for name in [name for name in backup.files.keys() - present if not is_database(name)]:
            del backup.files[name]
            (backup.tree / name).unlink(missing_ok=True)
        for name in backup.folders.keys() - folders.keys():
            shutil.rmtree(backup.tree / name, ignore_errors=True)
        backup.folders = folders

    def copy_databases(self) -> None:
        found = (path.relative_to(self._folder).as_posix() for path in stored_paths(self._folder))
        for name in dict.fromkeys([*SCHEMAS, *filter(is_database, found)]):
            if (source := self._folder / name).exists():
                try:
                    self._backup.files[name] = self._stamped(name, copy_database(source, self._backup.tree / name))
                except sqlite3.DatabaseError as error:
                    if is_disk_full(error):
                        raise
                    (self._backup.tree / name).unlink(missing_ok=True)
                    self._backup.faults.append(f"{name} cannot be read, and is left out: {error}")

    def _take(self, name: str) -> Entry:
        source, target = self._folder / name, self._backup.tree / name
        status = source.stat()
        # People edit their files in place, and so within one tick of the file system's clock.
        if name.startswith("var/"):
            if (known := self._backup.files.get(name)) and known == entry_of(known.sha256, status):
                return known
            if self._last and (known := self._last.files.get(name)) and known == entry_of(known.sha256, status):
                # A copy that has decayed, or a disk that has no links, only costs a new copy.
                with suppress(OSError):
                    if sha256_of(self._last.tree / name) == known.sha256:
                        target.hardlink_to(self._last.tree / name)
                        return known
        entry = copy_file(source, target)
        if sha256_of(target) != entry.sha256:
            raise WavesError(f"{target} does not read back as it was written. Check its disk.")
        return self._stamped(name, entry)

    def _stamped(self, name: str, entry: Entry) -> Entry:
        # Some shared disks keep no modes. The record does.
        with suppress(PermissionError):
            stamp(self._backup.tree / name, entry)
        return entry
