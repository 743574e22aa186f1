"""Finds the sensor of a sheet that has only times and values: in its titles, in its own name, or in the file's."""

import re
from pathlib import PurePosixPath

from waves.ingest.header import Header
from waves.site import Site
from waves.site.tags import match_tag

_DATES = re.compile(r"(?<!\d)(20\d\d([-_.]?\d\d){0,5}|\d\d[-_.]\d\d[-_.]20\d\d)(?!\d)|\(\d+\)")
_EXTENSIONS = re.compile(r"(?i)(\.(csv|tsv|txt|dat|xlsx?|jsonl?|ndjson|xml|parquet|gz|zip))+$")
_DEFAULT_SHEET = re.compile(r"(?i)(sheet|feuille|feuil|data|donn[ée]es|export|mesures|readings)?\s*\d*")
_MOST_WORDS = 12


def sensor_of_sheet(site: Site, header: Header, sheet: str, file: str) -> tuple[str, bool]:
    """Its tag, and whether the file's name gave it. Where none is known, the tag is the name without its dates."""
    path = PurePosixPath(file)
    own, stem = (_EXTENSIONS.sub("", PurePosixPath(each).name) for each in (sheet, file))
    titles = [" ".join(row.cells) for row in header.titles]
    for place, texts in enumerate((titles, [own], [stem], [path.parent.name])):
        if len(found := {tag for text in texts for tag in _known_in(site, text)}) == 1:
            return found.pop(), place >= 2
    if titled := header.titled("sensor"):
        return titled, False
    by_file = bool(_DEFAULT_SHEET.fullmatch(own))
    return _DATES.sub("", stem if by_file else own).strip(" -_."), by_file


def _known_in(site: Site, text: str) -> set[str]:
    """The longest runs of a text's words that name a sensor: "DMA 1 bis" is not "DMA 1" where both exist."""
    words = list(re.finditer(r"[^\W_]+", _DATES.sub(lambda date: " " * len(date[0]), text)))[:_MOST_WORDS]
    for length in range(len(words), 0, -1):
        runs = (text[first.start() : last.end()] for first, last in zip(words, words[length - 1 :], strict=False))
        spellings = (each for run in runs for each in (run, re.sub(r"[-_]", " ", run)))
        if found := {match.sensor.id for each in spellings for match in match_tag(site, each)[:1]}:
            return found
    return set()
