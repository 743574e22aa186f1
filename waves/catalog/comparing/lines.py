"""Compares two texts line by line."""

from collections import Counter
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from itertools import chain, repeat, takewhile

from waves.catalog.comparing.model import MOST_LINES, LineChanges
from waves.catalog.parsing.source import Source

_CONTEXT, _WIDTH = 2, 300
# Aligning lines takes a time that grows as their square.
_MOST_ALIGNED = 20_000


def compare_lines(before: Source, after: Source) -> LineChanges:
    old, new = ("".join(each.text()).splitlines() for each in (before, after))
    start = max(0, _shared(old, new) - _CONTEXT)
    old, new = old[start:], new[start:]
    end = max(0, _shared(old[_CONTEXT:][::-1], new[_CONTEXT:][::-1]) - _CONTEXT)
    old, new = old[: len(old) - end], new[: len(new) - end]
    lines = list(_aligned(old, new, start) if max(len(old), len(new)) <= _MOST_ALIGNED else _unaligned(old, new))
    signs = Counter(line[0] for line in lines)
    return LineChanges(signs["+"], signs["-"], lines[:MOST_LINES], len(lines) > MOST_LINES)


def _shared(old: Iterable[str], new: Iterable[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, old, new)))


def _aligned(old: list[str], new: list[str], start: int) -> Iterator[str]:
    for group in SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT):
        (_, a, _, c, _), (_, _, b, _, d) = group[0], group[-1]
        yield f"@@ -{start + a + 1},{b - a} +{start + c + 1},{d - c} @@"
        for change, a, b, c, d in group:
            if change == "equal":
                yield from (" " + _cut(line) for line in old[a:b])
            else:
                for sign, own, other in (("-", old[a:b], new[c:d]), ("+", new[c:d], old[a:b])):
                    yield from (sign + _cut(*pair) for pair in zip(own, chain(other, repeat("")), strict=False))


def _unaligned(old: list[str], new: list[str]) -> Iterator[str]:
    yield "@@ in any order @@"
    for sign, own, other in (("-", old, new), ("+", new, old)):
        yield from (sign + _cut(line) for line in (Counter(own) - Counter(other)).elements())


def _cut(line: str, other: str = "") -> str:
    """A long line is shown from a little before where it departs from the other."""
    start = max(0, _shared(line, other) - _WIDTH // 3) if len(line) > _WIDTH else 0
    return "…" * bool(start) + line[start : start + _WIDTH] + "…" * (len(line) > start + _WIDTH)
