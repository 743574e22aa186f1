"""Cuts the passage that a search matched out of a text."""

import re
from collections.abc import Iterable

from waves.catalog.index.words import WORD, composed

Snippet = list[tuple[str, bool]]
"""Stretches of plain text, each with whether it matched."""

_BEFORE, _LENGTH = 6, 24
_LONGEST_STRETCH = 240


def pattern_of(phrases: Iterable[str]) -> re.Pattern[str] | None:
    longest_first = sorted(phrases, key=lambda each: (-len(each), each))
    return re.compile(f" (?:{'|'.join(longest_first)})(?= )") if longest_first else None


def snippet_of(text: str, words: str, pattern: re.Pattern[str] | None) -> Snippet:
    """`words` are the text's, as the index has them. Where they hold no match, it is the start of the text."""
    words = f" {words} "
    match = pattern.search(words) if pattern else None
    first = max(words.count(" ", 0, match.start()) - _BEFORE, 0) if match else 0
    # Word n is parts[2n + 1], and the last part is all that follows.
    parts = WORD.split(composed(text), first + _LENGTH)
    is_cut = WORD.search(parts[-1])
    snippet, done, lead = [], 2 * first + bool(first), "… " * bool(first)
    while match and pattern:
        start = 2 * words.count(" ", 0, match.start()) + 1
        end = start + 2 * match[0].count(" ") - 1
        if end >= len(parts):
            break
        snippet += [(lead + "".join(parts[done:start]), False), ("".join(parts[start:end]), True)]
        done, lead, match = end, "", pattern.search(words, match.end(), match.end() + _LENGTH * 16)
    snippet.append((lead + "".join(parts[done:-1]) + (" …" if is_cut else parts[-1].rstrip()), False))
    return [(_one_line(stretch), matched) for stretch, matched in snippet if stretch]


def _one_line(stretch: str) -> str:
    if len(stretch) > _LONGEST_STRETCH:
        stretch = f"{stretch[: _LONGEST_STRETCH // 2]} … {stretch[-_LONGEST_STRETCH // 2 :]}"
    return stretch if stretch.isprintable() else re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", stretch)
