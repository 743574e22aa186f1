"""Finds the sensor of a sheet that has only times and values: in its titles, in its own name, or in the file's."""

import re
from pathlib import PurePosixPath
from typing import Literal

from waves.ingest.formats.workbook import WorkbookSheet
from waves.ingest.header import Header
from waves.ingest.headings import MEASURE_WORDS, words_of
from waves.ingest.sheet import Sheet
from waves.site import Site
from waves.site.tags import match_tag

_DATES = re.compile(r"(?<!\d)(20\d\d([-_.]?\d\d){0,5}|\d\d[-_.]\d\d[-_.]20\d\d)(?!\d)|\(\d+\)")
_EXTENSIONS = re.compile(r"(?i)(\.(csv|tsv|txt|dat|xlsx?|jsonl?|ndjson|xml|parquet|gz|zip))+$")
_ANY_FILES = "sheet|feuille|feuil|data|donn[ée]es|exports?|mesures?|readings?|releves?|logger|history|historique|inbox"
_ANY_FILE = re.compile(
    rf"(?i)([\W_]*+({_ANY_FILES}|{'|'.join(MEASURE_WORDS)}|débit|capteur|sensor|meter|compteur)\d*+)*[\W_]*"
)
_MOST_WORDS = 12


def sensor_of_sheet(
    site: Site, header: Header, sheet: Sheet, file: str
) -> tuple[str, Literal["title", "sheet", "file"]]:
    """Its tag, and what gave it. Where no sensor is known, the tag is the nearest name that says something."""
    tag, named_by = _name(site, header, sheet, file)
    # Under the heading "Pressure", the station F1 is not its flow meter.
    heading = next((each for each in header.names.cells if words_of(each) & MEASURE_WORDS.keys()), "")
    measures = {MEASURE_WORDS[word] for word in words_of(heading) & MEASURE_WORDS.keys()}
    known = {match.sensor.entry.measures for match in match_tag(site, tag)}
    return f"{tag} {heading}" if measures and known and not measures & known else tag, named_by


def _name(site: Site, header: Header, sheet: Sheet, file: str) -> tuple[str, Literal["title", "sheet", "file"]]:
    titled = header.titled("sensor")
    texts = [titled] if titled else [" ".join(row.cells) for row in header.titles]
    if len(found := {tag for text in texts for tag in _known_in(site, text)}) == 1 or titled:
        return found.pop() if len(found) == 1 else titled, "title"
    own = PurePosixPath(sheet.name).parts or ((sheet.title,) if isinstance(sheet, WorkbookSheet) else ())
    names = [
        _DATES.sub("", _EXTENSIONS.sub("", each)).strip(" -_.") for each in (*PurePosixPath(file).parts[-2:], *own)
    ]
    places = [place for place in reversed(range(len(names))) if not _ANY_FILE.fullmatch(names[place])]
    # A lone sheet is often named after the program that made it.
    for place in places[: 2 if own and not sheet.name else 1] or [len(names) - len(own) - 1]:
        if len(found := _known_in(site, names[place], whole=True)) == 1:
            return found.pop(), "sheet" if place >= len(names) - len(own) else "file"
    return names[place], "sheet" if place >= len(names) - len(own) else "file"


def _known_in(site: Site, text: str, whole: bool = False) -> set[str]:
    """The sensors that a text's longest runs of words name. If `whole`, the rest says nothing: P1-2 is not P1."""
    words = list(re.finditer(r"[^\W_]+", text))[:_MOST_WORDS]
    for length in range(len(words), 0, -1):
        spans = [(first.start(), last.end()) for first, last in zip(words, words[length - 1 :], strict=False)]
        runs = (
            text[start:end] for start, end in spans if not whole or _ANY_FILE.fullmatch(f"{text[:start]} {text[end:]}")
        )
        spellings = (each for run in runs for each in (run, re.sub(r"[-_]", " ", run)))
        if found := {match.sensor.id for each in spellings for match in match_tag(site, each)[:1]}:
            return found
    return set()
