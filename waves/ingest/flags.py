"""Reads an export's quality flags. One that is not known makes its reading suspect."""

import unicodedata

import numpy as np
from numpy.typing import NDArray

from waves.ingest.columns import Coded
from waves.ingest.headings import words_of
from waves.lake.spool import QUALITIES
from waves.site.sources import Source

_WORDS = {
    "good": "good ok valid validated v g a 192 192.0 true vrai normal active measured actual real bon bonne correct "
    "correcte valide validee mesure mesuree reel reelle releve",
    "estimated": "estimated estimate e est estime estimee estimation calculated calcule calculee",
    "filled": "filled interpolated interpole interpolee",
    "suspect": "suspect bad invalid i m missing uncertain doubtful questionable error false faux "
    "invalide douteux mauvais",
}
_KNOWN = {word: quality for quality, words in _WORDS.items() for word in words.split()}
_YES, _NO = ("true", "yes", "y", "1", "vrai", "oui", "o", "x"), ("false", "no", "n", "0", "faux", "non")


def is_flag(cell: str) -> bool:
    return _plain(cell) in _KNOWN


def read_flags(flags: Coded, heading: str, source: Source) -> tuple[NDArray[np.int8], set[str]]:
    """Each row's place in QUALITIES, and the flags that are not known."""
    known = {"": "good", **_KNOWN}
    # A column headed "Estimated" or "Valid" holds yes and no.
    words = {word.replace("validity", "valid").replace("validite", "valid") for word in words_of(heading)} - {"is"}
    if len(words) == 1 and (asked := _KNOWN.get(words.pop())):
        known |= dict.fromkeys(_YES, asked) | dict.fromkeys(_NO, "suspect" if asked == "good" else "good")
    known |= {_plain(word): quality for quality, listed in source.flags.items() for word in listed}
    texts = flags.texts.to_pylist()
    # OPC writes "Good (192)".
    found = [known.get(text) or known.get(text.split(" (")[0]) for text in map(_plain, texts)]
    unknown = {text for text, quality in zip(texts, found, strict=True) if quality is None}
    return np.array([QUALITIES.index(each or "suspect") for each in found], np.int8).take(flags.codes), unknown


def _plain(flag: str) -> str:
    letters = unicodedata.normalize("NFKD", flag.lower().removesuffix("."))
    return "".join(each for each in letters if not unicodedata.combining(each))
