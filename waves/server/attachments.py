"""Hands over files so that none can run in the console's origin, whatever it holds or is called."""

import os
import re
import unicodedata
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO
from urllib.parse import quote

from fastapi import Response
from fastapi.responses import StreamingResponse

_BYTES = "application/octet-stream"
_LONGEST_NAME = 120
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"

AS_A_FILE: dict[str, Any] = {"response_class": Response, "responses": {200: {"content": {_BYTES: {}}}}}


@contextmanager
def spooled() -> Iterator[BinaryIO]:
    """A file for the block to write by its name. It is left open and nameless, and so no download fails halfway."""
    with TemporaryDirectory(prefix="waves-") as folder, ExitStack() as on_failure:
        yield on_failure.enter_context(Path(folder, "answer").open("w+b"))
        on_failure.pop_all()


def attachment(file: BinaryIO, name: str) -> Response:
    # Without the marks that reorder text, a program cannot pass for a PDF.
    seen = "".join("_" if unicodedata.category(each)[0] == "C" or each in '\\/:*?"<>|' else each for each in name)
    seen = seen[-_LONGEST_NAME:].strip(". ") or "file"
    plain = re.sub(r"[^\w.-]", "_", seen, flags=re.ASCII)
    headers = {
        "Content-Disposition": f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(seen, safe='')}",
        "Content-Length": str(file.seek(0, os.SEEK_END)),
        "Content-Security-Policy": "sandbox; default-src 'none'",
    }
    return StreamingResponse(_blocks(file), headers=headers, media_type=_BYTES)


def _blocks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while block := file.read(2**20):
            yield block
