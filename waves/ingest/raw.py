"""Finds the inbox's files, and keeps each under its hash. The inbox itself is never changed."""

import logging
import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from waves.background import in_background
from waves.files import flush, sha256_of
from waves.ingest.rewrites import holds_its_bytes, make_way
from waves.lake import Lake
from waves.site import Site
from waves.timeline import Instant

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
    written_at: Instant
    unreadable: str | None = None


def collect(lake: Lake, *places: Path) -> list[InboxFile]:
    """Files, and those of folders, oldest first. One that is still being copied is left for the next run."""
    seen = {(name, stamp): sha256 for name, stamp, sha256 in lake.manifest.execute("SELECT * FROM inbox")}
    found = []
    for path in (path for place in places for path in files_in(place, set())):
        name = name_in(lake.site, path)
        try:
            stamp, written_at = _stamp(path), path.stat().st_mtime_ns // 1000
            if sha256 := seen.get((name, stamp)) or _copy(lake, path, stamp):
                found.append(InboxFile(name, stamp, sha256, written_at))
            else:
                log.warning("%s changed while it was read, and is left for the next run", name)
        except FileNotFoundError:
            continue
        except PermissionError as error:
            if error.filename != str(path):
                raise
            cause = "cannot be opened: permission denied. Let the account that runs WAVES read it."
            found.append(InboxFile(name, "", "", 0, cause))
    return sorted(found, key=lambda file: (file.written_at, file.name))


def files_in(place: Path, above: set[Path]) -> Iterator[Path]:
    """Links are followed, but not in a circle."""
    if place.is_file():
        yield place
    elif place.is_dir() and place.resolve() not in above:
        for path in place.glob("*"):
            if not TEMPORARY.search(path.name):
                yield from files_in(path, above | {place.resolve()})


def name_in(site: Site, path: Path) -> str:
    """From the site's folder, if it is in there."""
    whole = Path(os.path.normpath(path.absolute()))
    name = whole.relative_to(site.folder) if whole.is_relative_to(site.folder) else whole
    return name.as_posix().encode(errors="surrogateescape").decode(errors="backslashreplace")


def _stamp(path: Path) -> str:
    # The change time shows a file that was replaced by one of the same size and date.
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _copy(lake: Lake, path: Path, stamp: str) -> str | None:
    """Copy a file into the lake, and return its hash unless it has changed since it had this stamp."""
    copy = lake.scratch / "raw"
    hashing = in_background(partial(sha256_of, path))
    with path.open("rb") as source, copy.open("wb") as target:
        shutil.copyfileobj(source, target)
        target.flush()
        os.fsync(target.fileno())
    sha256 = hashing.result()
    if _stamp(path) != stamp:
        return None
    keep(lake, copy, sha256)
    return sha256


def keep(lake: Lake, copy: Path, sha256: str) -> None:
    """It mends a file that is missing or altered."""
    if not holds_its_bytes(kept := lake.raw_file(sha256)) and make_way(lake.manifest, kept):
        kept.parent.mkdir(parents=True, exist_ok=True)
        copy.chmod(0o440)
        copy.replace(kept)
        flush(kept)
