"""Reads and writes files so that a crash leaves the old content or the new, never part of either."""

import codecs
import fcntl
import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from waves.errors import InputError


def flush(path: Path) -> None:
    """Force a file, or a folder and all that it holds, to disk."""
    flush_entries(*path.rglob("*"), path, path.parent)


def flush_entries(*paths: Path) -> None:
    """Of a folder, only the names in it."""
    for each in paths:
        descriptor = os.open(each, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def stamp_of(path: Path) -> tuple[int, int, int] | None:
    """Changes when the file does. None if there is no such file."""
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_ino, found.st_mtime_ns, found.st_size


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def unique_name() -> str:
    return uuid.uuid4().hex[:16]


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden path to write to, which takes the place of `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{unique_name()}.draft")
    try:
        yield draft
        flush(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def read_text(path: Path) -> str:
    """Read a file that someone wrote in an editor, on any system."""
    try:
        return path.read_text(encoding_of(path), errors="replace")
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}.", path) from None


def encoding_of(path: Path) -> str:
    """A byte-order mark decides. Failing that, text that is not UTF-8 comes from Windows in Western Europe."""
    with path.open("rb") as file:
        start = file.read(4)
        if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return "utf-16"
        if len(start) == 4 and start[1::2] == b"\0\0" and all(start[::2]):
            return "utf-16-le"
        file.seek(0)
        try:
            for _ in codecs.iterdecode(iter(lambda: file.read(2**20), b""), "utf-8"):
                pass
        except UnicodeDecodeError:
            return "utf-8-sig" if start.startswith(codecs.BOM_UTF8) else "cp1252"
    return "utf-8-sig"


def is_locked(path: Path) -> bool:
    """Whether a process holds its lock. It makes no file."""
    try:
        with path.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        pass
    return False
