"""Checksums of what a replay keeps. Parquet would read a changed number, and a lost table would pass for no result."""

import json
import zlib
from pathlib import Path

from waves.files import replacing
from waves.lake.readings import CODES

_FORMAT = 2


def seal(path: Path, record: Path) -> None:
    """Of a file or a folder, before it takes its name."""
    with replacing(record) as draft:
        draft.write_text(json.dumps(_sums(path)))


def check_seal(path: Path, record: Path) -> None:
    """Raises ValueError or OSError, also for the work of another release."""
    if json.loads(record.read_bytes()) != _sums(path):
        raise ValueError(f"{path} is not as it was written")


def _sums(path: Path) -> dict[str, object]:
    files = filter(Path.is_file, [path, *path.rglob("*")])
    return {
        "format": _FORMAT,
        "codes": {column: list(words) for column, words in CODES.items()},
        "files": {str(file.relative_to(path)): _crc32(file) for file in files},
    }


def _crc32(path: Path) -> int:
    value = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            value = zlib.crc32(block, value)
    return value
