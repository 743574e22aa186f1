"""Puts a restored site in place. Once its plan is on disk the restore has happened, and whoever finds it ends it.

`var/` itself cannot be renamed: it may be a mount point, and it holds the locks and the servers' data.
"""

import errno
import json
import logging
import shutil
from pathlib import Path

from filelock import FileLock

from waves.errors import NewerFormat
from waves.files import flush_entries, replacing
from waves.site.layout import REPLACED, RESTORED, RESTORING, is_derived, stays

log = logging.getLogger(__name__)

_FORMAT = 1
_MOVING_OUT, _MOVING_IN = "out.json", "in.json"


def staging_of(folder: Path) -> Path:
    """It has `new`, the site to come, and `old/site`, which receives the site that goes."""
    return folder / "var" / RESTORING


def commit_restore(folder: Path, name: str, written: list[str], removed: list[str]) -> Path:
    """The lists are of files outside `var/`. Return where the replaced site is."""
    with FileLock(folder / "var" / "swap.lock"):
        with replacing(staging_of(folder) / _MOVING_OUT) as draft:
            draft.write_text(json.dumps({"format": _FORMAT, "name": name, "written": written, "removed": removed}))
        _swap(folder)
    return folder / "var" / REPLACED / name


def finish_restore(folder: Path) -> None:
    """That which a crash has cut short, if there is one."""
    if _plan_of(folder):
        with FileLock(folder / "var" / "swap.lock"):
            if _plan_of(folder):
                log.warning("Finishing a restore that was interrupted")
                _swap(folder)


def last_restore(folder: Path) -> str:
    """Changes at each restore, for whatever keeps state elsewhere."""
    file = folder / "var" / RESTORED
    return file.read_text() if file.exists() else ""


def _plan_of(folder: Path) -> Path | None:
    return next((file for name in (_MOVING_OUT, _MOVING_IN) if (file := staging_of(folder) / name).exists()), None)


def _swap(folder: Path) -> None:
    """Each step can be done again."""
    var, staging, file = folder / "var", staging_of(folder), _plan_of(folder)
    assert file
    new, old, plan = staging / "new", staging / "old", json.loads(file.read_bytes())
    if plan["format"] > _FORMAT:
        raise NewerFormat(file, plan["format"])
    if file.name == _MOVING_OUT:
        flush_entries(staging)
        for entry in [each for each in var.iterdir() if not stays(each.name)]:
            entry.rename((staging if is_derived(entry.name) else old / "site" / "var") / entry.name)
        flush_entries(var, old / "site" / "var")
        file = file.rename(staging / _MOVING_IN)
        flush_entries(staging)
    for entry in [each for each in (new / "var").iterdir() if not stays(each.name)]:
        entry.rename(var / entry.name)
    for name in plan["removed"]:
        (folder / name).unlink(missing_ok=True)
    for name in plan["written"]:
        if (new / name).exists():
            _move(new / name, folder / name)
    if old.exists():
        old.rename(var / REPLACED / plan["name"])
    flush_entries(var, var / REPLACED, *filter(Path.exists, {(folder / name).parent for name in plan["removed"]}))
    file.unlink()
    shutil.rmtree(staging, ignore_errors=True)


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        source.replace(target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        with replacing(target) as draft:
            shutil.copy2(source, draft)
    flush_entries(target.parent)
