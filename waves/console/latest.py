"""Keeps what is costly to make, for as long as what it was made from stays the same."""

from collections.abc import Callable
from functools import wraps
from threading import Lock
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def latest(make: Callable[P, T]) -> Callable[P, T]:
    """Like a cache of one entry. A site cannot be hashed, but is found equal to itself at once."""
    lock, kept = Lock(), list[tuple[object, T]]()

    @wraps(make)
    def recall(*args: P.args, **options: P.kwargs) -> T:
        with lock:
            kept[:] = [
                ((args, options), kept[0][1] if kept and kept[0][0] == (args, options) else make(*args, **options))
            ]
            return kept[0][1]

    return recall
