"""Reads an export's quality flags. One that is not known makes its reading suspect."""

import unicodedata

import numpy as np
from numpy.typing import NDArray

from waves.ingest.columns import Coded
from waves.lake.spool import QUALITIES
from waves.site.sources import Source

_WORDS = {
    "good": ",good,ok,valid,validated,v,g,a,192,192.0,true,vrai,normal,active,measured,actual,real,bon,bonne,"
    "correct,correcte,valide,validee,mesure,mesuree,reel,reelle,releve",
    "estimated": "estimated,estimate,e,est,estime,estimee,estimation,calculated,calcule,calculee",
    "filled": "filled,interpolated,interpole,interpolee",
}


def read_flags(flags: Coded | None, rows: int, source: Source) -> NDArray[np.int8]:
    """Each row's place in QUALITIES."""
    if flags is None:
        return np.zeros(rows, np.int8)
    known = {word: quality for quality, words in _WORDS.items() for word in words.split(",")}
    known |= {_plain(word): quality for quality, words in source.flags.items() for word in words}
    # OPC writes "Good (192)".
    found = (
        known.get(text) or known.get(text.split(" (")[0], "suspect") for text in map(_plain, flags.texts.to_pylist())
    )
    return np.array([QUALITIES.index(each) for each in found], np.int8).take(flags.codes)


def _plain(flag: str) -> str:
    return "".join(each for each in unicodedata.normalize("NFKD", flag.lower()) if not unicodedata.combining(each))
