"""Keeps bytes under their hash, on the shelf of the raw exports. Each is on disk before an entry names it."""

import fcntl
import hashlib
import io
import os
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from waves import clock
from waves.catalog.model import Content
from waves.errors import InputError
from waves.files import flush, unique_name
from waves.ingest.rewrites import holds_its_bytes, make_way, manifest_of
from waves.site import Site
from waves.timeline import MINUTE


def shelf_of(site: Site) -> Path:
    return site.lake_folder / "raw"


def path_of(site: Site, sha256: str) -> Path:
    return shelf_of(site) / sha256[:2] / sha256


def keep_bytes(site: Site, content: bytes) -> Content:
    sha256 = hashlib.sha256(content).hexdigest()
    if holds_its_bytes(path_of(site, sha256)):
        return Content(sha256, len(content))
    return keep_stream(site, io.BytesIO(content))


def keep_stream(site: Site, source: BinaryIO) -> Content:
    """The hash is that of the bytes kept, even if their file changes meanwhile. They mend a copy that is damaged."""
    draft, hashed = shelf_of(site) / f".{unique_name()}.draft", hashlib.sha256()
    draft.parent.mkdir(parents=True, exist_ok=True)
    try:
        with draft.open("wb") as target:
            fcntl.flock(target, fcntl.LOCK_EX)
            while block := source.read(2**20):
                hashed.update(block)
                target.write(block)
            target.flush()
            content = Content(hashed.hexdigest(), target.tell())
            os.fchmod(target.fileno(), 0o440)
            if not holds_its_bytes(kept := path_of(site, content.sha256)):
                _refuse_purged(site, kept)
                flush(draft)
                kept.parent.mkdir(exist_ok=True)
                flush(draft.replace(kept))
        return content
    finally:
        draft.unlink(missing_ok=True)


def _refuse_purged(site: Site, file: Path) -> None:
    with manifest_of(site) as manifest:
        if not make_way(manifest, file):
            raise InputError("is an export whose customers' data were purged. The lake does not take them back.")


def sweep_drafts(site: Site) -> int:
    """Delete the copies that killed commands left unfinished, and count them. A living one keeps its draft locked."""
    swept = 0
    for draft in shelf_of(site).glob(".*.draft"):
        with suppress(FileNotFoundError, BlockingIOError), draft.open("rb") as file:
            status = draft.stat()
            # A new, empty one may be about to be locked.
            if status.st_size or clock.now() - status.st_mtime_ns // 1000 > MINUTE:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                draft.unlink()
                swept += 1
    return swept
