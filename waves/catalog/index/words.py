"""Cuts text into words, and folds each so that accents, case and simple plurals make no difference.

The index holds folded words. A change here must come with a migration that rebuilds it.
"""

import re
import unicodedata
from functools import lru_cache

# The first branch parts the day from the hour in 2024-01-20T03:00.
WORD = re.compile(r"(\d\d(?=T\d\d)|[^\W_]+)")

_LONGEST = 64
_LETTERS = str.maketrans({"œ": "oe", "æ": "ae", "ø": "o", "ł": "l", "đ": "d"})
# Singular and plural need only meet, in both languages: battery, batterie and batteries; canal and canaux.
_PLURAL = re.compile(r"(?<=..[^s])s$|(?<=[aeo]u)x$")
_ENDINGS = (("ie", "y"), ("al", "au"), ("sse", "ss"), ("che", "ch"), ("she", "sh"), ("xe", "x"))
_WIDE_LETTER = re.compile(r"[^\x00-\xff](?<=\w)")
_OUTLINE = bytes(
    ord("0" if each.isdecimal() else "T" if each == "T" else "w" if each.isalnum() else " ")
    for each in map(chr, range(256))
)


def composed(text: str) -> str:
    """An accent that is a character of its own would cut its word in two."""
    return unicodedata.normalize("NFC", text)


def words_of(text: str) -> list[str]:
    """One for each match of WORD, so that a place in the index is a place in the text."""
    return list(map(_fold, WORD.findall(composed(text))))


def folded(text: str) -> str:
    return " ".join(words_of(text))


def outline_of(text: str) -> bytes:
    """A byte for each character, blank between words. `split` counts these several times faster than WORD can."""
    try:
        narrow = text.encode("latin-1")
    except UnicodeEncodeError:
        narrow = _WIDE_LETTER.sub("w", text).encode("latin-1", "replace")
    outline = narrow.translate(_OUTLINE)
    # A tab stands for the T that begins an hour, which both parts two words and belongs to the second.
    return (b" " + outline).replace(b" 00T00", b" 00\t00")[1:] if "T" in text else outline


def word_start(outline: bytes, number: int) -> int:
    """Words are numbered from 0. Past the last, it is the end of the text."""
    parts = outline.split(None, number)
    if len(parts) <= number:
        return len(outline)
    start = len(outline) - len(parts[number])
    return start - (outline[start - 1 : start] == b"\t")


@lru_cache(2**16)
def _fold(word: str) -> str:
    plain = unicodedata.normalize("NFKD", word[:_LONGEST]).casefold()
    if not plain.isascii() or not plain.isalnum():
        plain = "".join(filter(str.isalnum, plain.translate(_LETTERS))) or word[:_LONGEST]
    if len(plain) <= 3 or not plain.isalpha():
        return plain
    singular = _PLURAL.sub("", plain)
    for ending, common in _ENDINGS:
        if singular.endswith(ending) and len(singular) > 3:
            return singular.removesuffix(ending) + common
    return singular
