"""Who is making a change, for whatever records it."""

import os
from contextvars import ContextVar

AUTHOR: ContextVar[str | None] = ContextVar("author", default=None)
"""The server sets it for the time of a request."""


def author() -> str:
    return AUTHOR.get() or os.environ.get("USER") or os.environ.get("LOGNAME") or "unknown"
