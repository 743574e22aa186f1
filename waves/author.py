"""Who is making a change, for whatever records it."""

import getpass
import os
from contextlib import suppress
from contextvars import ContextVar

AUTHOR: ContextVar[str | None] = ContextVar("author", default=None)
"""The server sets it for the time of a request."""


def author() -> str:
    with suppress(KeyError, OSError):
        return AUTHOR.get() or os.environ.get("USER") or getpass.getuser()
    return "unknown"
