"""Makes names and replies fit for one line of a message."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


def printable(value: object, kept: str = "", mark: str = " ") -> str:
    """Names of files and servers' replies must not steer a terminal, nor begin a line of their own.

    `mark` takes the place of a control character that is neither white space nor among the `kept`.
    """
    return "".join(
        each if each.isprintable() or each in kept else " " if each.isspace() else mark for each in str(value)
    )


def few_names(names: Sequence[str], most: int, others: int = 0) -> str:
    """As "a, b and 3 more". `others` counts those that `names` already lacks."""
    more = len(names[most:]) + others
    return ", ".join(names[:most]) + (f" and {more:,} more" if more else "")


def did_you_mean(name: str, known: Iterable[str]) -> str:
    close = get_close_matches(name, list(known), n=1)
    return f' Did you mean "{close[0]}"?' if close else ""
