"""Finds the inbox's files, and keeps each under its hash. The inbox itself is never changed."""

import hashlib
import logging
import os.path
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from waves.files import flush
from waves.lake import Lake
from waves.site import Site

log = logging.getLogger(__name__)

TEMPORARY = re.compile(
    r"^[.~]|(\.(part|partial|filepart|tmp|temp|crdownload|download)|~)$|^(thumbs\.db|desktop\.ini)$", re.I
)


@dataclass(frozen=True)
class InboxFile:
    name: str
    """Its path from the site's folder."""
    stamp: str
    sha256: str
    unreadable: str | None = None


def collect(lake: Lake, place: Path) -> list[InboxFile]:
    """A file, or those of a folder, oldest first. One that is still being copied is left for the next run."""
    seen = {
        name: InboxFile(name, stamp, sha256) for name, stamp, sha256 in lake.manifest.execute("SELECT * FROM inbox")
    }
    found = []
    for path in place.rglob("*") if place.is_dir() else [place]:
        if any(TEMPORARY.search(part) for part in path.relative_to(place).parts) or not path.is_file():
            continue
        name = name_in(lake.site, path)
        try:
            written = path.stat().st_mtime_ns
            file = seen[name] if name in seen and seen[name].stamp == _stamp(path) else _keep(lake, path, name)
        except FileNotFoundError:
            continue
        if file is None:
            log.warning("%s changed while it was read, and is left for the next run", name)
        else:
            found.append((written, name, file))
    return [file for *_, file in sorted(found)]


def name_in(site: Site, path: Path) -> str:
    """From the site's folder, if it is in there."""
    whole = Path(os.path.normpath(path.absolute()))
    name = whole.relative_to(site.folder) if whole.is_relative_to(site.folder) else whole
    return name.as_posix().encode(errors="surrogateescape").decode(errors="backslashreplace")


def _stamp(path: Path) -> str:
    # The change time shows a file that was replaced by one of the same size and date.
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _keep(lake: Lake, path: Path, name: str) -> InboxFile | None:
    before, copy = _stamp(path), lake.scratch / "raw"
    try:
        source = path.open("rb")
    except PermissionError:
        return InboxFile(name, "", "", "cannot be opened: permission denied. Let the account that runs WAVES read it.")
    with source, copy.open("wb") as target:
        shutil.copyfileobj(source, target)
    if _stamp(path) != before:
        return None
    with copy.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    if not (kept := lake.raw_file(sha256)).exists():
        kept.parent.mkdir(parents=True, exist_ok=True)
        copy.chmod(0o440)
        flush(copy)
        copy.replace(kept)
    return InboxFile(name, before, sha256)
