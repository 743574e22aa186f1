"""Cuts the passage that a search matched out of a text."""

import re
from collections.abc import Iterable

from waves.catalog.index.words import composed, outline_of, word_start

Snippet = list[tuple[str, bool]]
"""Stretches of plain text, each with whether it matched."""

_BEFORE, _LENGTH = 6, 24
_LONGEST_STRETCH = 240


def pattern_of(phrases: Iterable[str]) -> re.Pattern[str] | None:
    longest_first = sorted(phrases, key=lambda each: (-len(each), each))
    return re.compile(f" (?:{'|'.join(longest_first)})(?= )") if longest_first else None


def snippet_of(text: str, words: str, pattern: re.Pattern[str] | None) -> Snippet:
    """`words` are the text's, as the index has them. Where they hold no match, it is the start of the text."""
    text, words = composed(text), f" {words} "
    match = pattern.search(words) if pattern else None
    first = max(words.count(" ", 0, match.start()) - _BEFORE, 0) if match else 0
    outline = outline_of(text)
    begin = word_start(outline, first) if first else 0
    text, outline = text[begin:], outline[begin:]
    shown = outline[: word_start(outline, _LENGTH)]
    snippet, done, lead = [], 0, "… " * bool(first)
    while match and pattern:
        before = words.count(" ", 0, match.start()) - first
        if (through := before + match[0].count(" ")) > _LENGTH:
            break
        start, end = word_start(shown, before), len(shown[: word_start(shown, through)].rstrip())
        snippet += [(lead + text[done:start], False), (text[start:end], True)]
        done, lead, match = end, "", pattern.search(words, match.end(), match.end() + _LENGTH * 16)
    rest = text[done : len(shown.rstrip())] + " …" if len(shown) < len(outline) else text[done:].rstrip()
    return [(_one_line(stretch), matched) for stretch, matched in [*snippet, (lead + rest, False)] if stretch]


def _one_line(stretch: str) -> str:
    if len(stretch) > _LONGEST_STRETCH:
        stretch = f"{stretch[: _LONGEST_STRETCH // 2]} … {stretch[-_LONGEST_STRETCH // 2 :]}"
    return stretch if stretch.isprintable() else re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", stretch)
