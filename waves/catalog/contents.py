"""Keeps bytes under their hash, on the shelf of the raw exports. Each is on disk before an entry names it."""

import hashlib
import io
import os
from pathlib import Path
from typing import BinaryIO

from waves.catalog.model import Content
from waves.files import flush, unique_name
from waves.site import Site


def path_of(site: Site, sha256: str) -> Path:
    return site.var / "lake" / "raw" / sha256[:2] / sha256


def keep_bytes(site: Site, content: bytes) -> Content:
    sha256 = hashlib.sha256(content).hexdigest()
    return Content(sha256, len(content)) if path_of(site, sha256).exists() else keep_stream(site, io.BytesIO(content))


def keep_stream(site: Site, source: BinaryIO) -> Content:
    """The hash is that of the bytes kept, even if their file changes meanwhile."""
    draft, hashed = site.var / "lake" / "raw" / f".{unique_name()}.draft", hashlib.sha256()
    draft.parent.mkdir(parents=True, exist_ok=True)
    try:
        with draft.open("wb") as target:
            while block := source.read(2**20):
                hashed.update(block)
                target.write(block)
            content = Content(hashed.hexdigest(), target.tell())
            os.fchmod(target.fileno(), 0o440)
        if not (kept := path_of(site, content.sha256)).exists():
            flush(draft)
            kept.parent.mkdir(exist_ok=True)
            flush(draft.replace(kept))
        return content
    finally:
        draft.unlink(missing_ok=True)
