"""Brings a site back to a backup. The copy is made and checked beside the site, which is paused only for the swap."""

import filecmp
import json
import logging
import os
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from waves import clock
from waves.care.stores import site_at_any_cost
from waves.database import open_sqlite
from waves.errors import InputError, WavesError, explaining_full_disk
from waves.files import flush, is_locked, sha256_of
from waves.lake.store import exclusive
from waves.pause import pausing
from waves.progress import progress
from waves.recovery.contents import SCHEMAS, copy_file, entry_of, own_paths, stamp
from waves.recovery.hindsight import apply_hindsight
from waves.recovery.records import RECORD, Backup, backups_in, name_at
from waves.serving.rebuild import rebuild_store
from waves.serving.remote import outside_store
from waves.site import load_site
from waves.site.layout import REPLACED, RESTORED, stays
from waves.site.swap import commit_restore, finish_restore, staging_of

log = logging.getLogger(__name__)

PATIENCE_S = 60
# These count by being there, and not by being named in site.toml.
_READ_UNNAMED = ("rules.waves", "rules", "knowledge", "balance.csv", "balance.xlsx")


def check_backup(place: Path) -> Backup:
    """Read every file of the backup that `restore` would take."""
    backup = _find(place)
    with progress(f"Checking {backup.folder}", len(backup.files)) as advance:
        for done, (name, entry) in enumerate(backup.files.items()):
            if not (file := backup.tree / name).is_file() or sha256_of(file) != entry.sha256:
                raise _damaged(file)
            advance(done)
    return backup


def restore(folder: Path, place: Path) -> tuple[Backup, Path | None]:
    """From a backup, or the last in a folder of them. Return it, and where what it replaced is, as another backup."""
    backup, folder = _find(place), (folder.parent if folder.name == "site.toml" else folder).resolve()
    name, var = _name_of_target(folder, backup), folder / "var"
    if is_new := not (folder / "site.toml").exists():
        (folder / "inbox").mkdir(parents=True, exist_ok=True)
    var.mkdir(backup.folders.get("var", 0o777) | 0o700, exist_ok=True)
    with exclusive(var / "restore.lock", "another restore of this site"):
        finish_restore(folder)
        with ExitStack() as paused:
            with ExitStack() as held, _staging(folder) as staging:
                _unpack(backup, staging / "new")
                _pause(folder, paused)
                for lock in (var / "run.lock", var / "collect.lock", var / "triplestore.lock", *var.glob("*.locks/*")):
                    held.enter_context(exclusive(lock, "the work under way on this site"))
                later = [each for each in backups_in(backup.folder.parent) if each.name > backup.folder.name]
                cautions = apply_hindsight(backup, staging / "new", folder, *(each / "site" for each in later[-1:]))
                replaced = Backup(_swap_in(folder, backup), name, clock.now())
            _publish(folder, is_new)
        for caution in cautions:
            log.warning("%s", caution)
        return backup, _seal(replaced)


def _find(place: Path) -> Backup:
    place = place.resolve()
    if (place / RECORD).exists():
        return Backup.read(place)
    if not (found := backups_in(place)):
        raise InputError("it holds no backup. Name a folder that waves backup has written.", place)
    if (last := Backup.read(found[-1])).faults:
        raise InputError(f"the site was damaged then: {last.faults[0]}. Name this backup, or an earlier.", last.folder)
    return last


def _damaged(file: Path) -> InputError:
    return InputError("it is missing or altered, so this backup is of no use. Name another.", file)


def _name_of_target(folder: Path, backup: Backup) -> str | None:
    if folder.is_relative_to(backup.folder):
        raise InputError("it is inside the backup. Name the site first, and then the backup.", folder)
    if not (folder / "site.toml").exists() and not (folder / "var").is_dir():
        known = {"inbox", "lost+found", *(name.partition("/")[0] for name in backup.files)}
        if folder.is_file() or any(each.name not in known for each in folder.glob("[!.]*")):
            raise InputError("this is not a site. Name one, or a new folder.", folder)
        return None
    for entry in folder.glob("var/*"):
        if not stays(entry.name) and (entry.is_symlink() or entry.is_mount()):
            raise InputError("it is a link or another disk, and cannot be swapped. Restore into a new folder.", entry)
    site, mistake = site_at_any_cost(folder)
    if not mistake and backup.site not in (None, site.name):
        cause = f'this site is "{site.name}", and the backup is of "{backup.site}". Restore it into a new folder.'
        raise InputError(cause, folder / "site.toml")
    return None if mistake else site.name


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    staging = staging_of(folder)
    shutil.rmtree(staging, ignore_errors=True)
    try:
        with explaining_full_disk(f"the disk of {folder}", "It needs room for the backup beside the site."):
            staging.mkdir(0o700)
            yield staging
    except BaseException:
        # Past the commit, the way out is forward.
        finish_restore(folder)
        shutil.rmtree(staging, ignore_errors=True)
        raise


def _unpack(backup: Backup, new: Path) -> None:
    (new / "var").mkdir(parents=True)
    for name, mode in sorted(backup.folders.items()):
        (new / name).mkdir(parents=True, exist_ok=True)
        (new / name).chmod(mode | 0o700)
    with progress(f"Reading {backup.folder}", len(backup.files)) as advance:
        for done, (name, entry) in enumerate(backup.files.items()):
            if not (file := backup.tree / name).is_file() or copy_file(file, new / name).sha256 != entry.sha256:
                raise _damaged(file)
            stamp(new / name, entry)
            advance(done)
    for name in sorted(SCHEMAS.keys() & backup.files.keys()):
        try:
            open_sqlite(new / name, SCHEMAS[name]).close()
        except WavesError as error:
            raise WavesError(str(error).replace(str(new), str(backup.tree))) from error
    flush(new)


def _pause(folder: Path, paused: ExitStack) -> None:
    """The services go on while a run or a pass does, since it may last for hours."""

    def is_busy() -> bool:
        return any(map(is_locked, [folder / "var" / "run.lock", *folder.glob("var/passes/*/.lock")]))

    def is_late() -> bool:
        return time.monotonic() > deadline

    while True:
        if is_busy():
            log.info("Waiting for the run, or the pass, on this site to end")
        while is_busy():
            time.sleep(0.2)
        deadline = time.monotonic() + PATIENCE_S
        if paused.enter_context(pausing(folder, lambda: is_late() or is_busy())):
            return
        paused.close()
        if is_late():
            raise WavesError(
                f"a waves command has used this site for over {PATIENCE_S:g} s, so nothing was restored. "
                "Let it end, or stop it, and try again."
            )


def _swap_in(folder: Path, backup: Backup) -> Path:
    staging, var = staging_of(folder), folder / "var"
    new, old = staging / "new", staging / "old" / "site"
    (old / "var").mkdir(parents=True)
    present = [path.relative_to(folder).as_posix() for path in own_paths(folder) if path.is_file()]
    for name in present:
        stamp(old / name, copy_file(folder / name, old / name))
    written = [
        name
        for name in backup.files
        if not name.startswith("var/") and not (name in present and filecmp.cmp(new / name, old / name, shallow=False))
    ]
    removed = [name for name in present if name not in backup.files and name.partition("/")[0] in _READ_UNNAMED]
    for name in (*written, *removed):
        parent = next(each for each in (folder / name).parents if each.exists())
        if (folder / name).is_dir() or not parent.is_dir() or not os.access(parent, os.W_OK):
            raise InputError("it differs from the backup's, and cannot be replaced. Check its rights.", folder / name)
    (var / REPLACED).mkdir(0o700, exist_ok=True)
    (new / "var" / RESTORED).write_text(json.dumps({"format": 1, "backup": backup.folder.name, "at": clock.now()}))
    flush(staging)
    name = name_at(clock.now(), {each.name for each in (var / REPLACED).iterdir()})
    return commit_restore(folder, name, written, removed)


def _publish(folder: Path, is_new: bool) -> None:
    try:
        site = load_site(folder)
        if is_new and outside_store(site):
            log.warning("The outside triplestore is left alone, in case another site has it. waves rebuild fills it.")
        else:
            rebuild_store(site)
    except (WavesError, OSError, sqlite3.Error) as error:
        log.warning("%s\nThe site is restored, but not its triplestore. Mend that, and run waves rebuild.", error)


def _seal(replaced: Backup) -> Path | None:
    """As a backup, so that a restore can be undone by another."""
    for path in replaced.tree.rglob("*"):
        name = path.relative_to(replaced.tree).as_posix()
        if path.is_dir():
            replaced.folders[name] = path.stat().st_mode & 0o7777
        elif path.is_file():
            replaced.files[name] = entry_of(sha256_of(path), path.stat())
    if not replaced.files:
        shutil.rmtree(replaced.folder)
        return None
    replaced.save()
    return replaced.folder
