"""Reads sample exports for a site that does not exist yet."""

import gzip
import math
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from itertools import takewhile
from pathlib import Path

from waves.errors import InputError
from waves.ingest import read_export
from waves.onboarding.shapes import Shape, joined, shapes_in
from waves.onboarding.words import measures_named
from waves.site import Site
from waves.site.model import tag_key
from waves.site.settings import SensorEntry, Settings
from waves.site.tags import split_unit
from waves.site.units import STORED_UNITS, Conversion, Measure, conversion
from waves.timeline import HOUR

LONGEST_NAME = 200
_GLIMPSE_BYTES = 30_000


@dataclass(frozen=True)
class Series:
    """A tag of the exports."""

    tag: str
    unit: str
    """As the file gives it, if it does."""
    file: Path
    """The first that has it."""
    shape: Shape | None
    """In the file's own unit. There is none if that unit is not known."""
    suggested: frozenset[Measure] = frozenset()
    """The measures named by its files' names, or by the heading over their values."""
    clash: tuple[Path, Path] | None = None
    """Two files in which the tag seems to stand for different sensors."""


@dataclass(frozen=True)
class Sample:
    path: Path
    site: Site
    """Declares the file's tags as something that leaves their values as they are."""
    series: list[Series]
    hours: set[int]
    """Those that have a reading, counted from 1970."""
    bad_rows: int


@dataclass(frozen=True)
class Survey:
    """A file's tags, and its days under each date order. The order is None if the file needs none."""

    tags: set[tuple[str, str]]
    days: dict[str | None, set[date]]


def blank_site(folder: Path) -> Site:
    """In UTC no hour is skipped or repeated, so times without an offset come back as they are written."""
    return Site(folder, Settings(name="draft", timezone="UTC"), is_draft=True)


def with_settings(site: Site, **settings: object) -> Site:
    return replace(site, settings=site.settings.model_copy(update=settings))


def measures_of(unit: str) -> list[Measure]:
    return [measure for measure in STORED_UNITS if not unit or conversion(unit, measure)]


def survey(site: Site, path: Path) -> Survey:
    try:
        with read_export(site, path) as preview:
            return Survey(preview.export.tags, {None: preview.export.days})
    except InputError as error:
        if site.settings.date_order or "date_order" not in error.cause:
            raise
    either = {order: survey(with_settings(site, date_order=order), path) for order in ("dmy", "mdy")}
    return Survey(either["dmy"].tags, {order: each.days[None] for order, each in either.items()})


def read_sample(site: Site, path: Path, tags: Iterable[tuple[str, str]]) -> Sample:
    """Read a file with these tags declared for the occasion, beside the site's own sensors."""
    written = {(tag, unit or split_unit(tag)[1]) for tag, unit in tags}
    entries: dict[str, tuple[str, SensorEntry]] = {}
    for tag, unit in sorted(written):
        measure = next((each for each in measures_of(unit) if each != "index"), None)
        if measure and len(tag) <= LONGEST_NAME:
            entry = SensorEntry.model_validate({"measures": measure, "unit": unit or STORED_UNITS[measure]})
            entries.setdefault(tag_key(tag), (tag, entry))
    site = with_settings(site, sensors=site.settings.sensors | {tag: (entry,) for tag, entry in entries.values()})
    with read_export(site, path) as preview:
        shapes = shapes_in(preview.db)
        hours = {hour for (hour,) in preview.db.execute(f"SELECT DISTINCT time // {HOUR} FROM readings").fetchall()}
    heading = " ".join(takewhile(lambda line: not re.search(r"\d[-/.:]\d", line), glimpse(path).splitlines()[:5]))
    # The headings of a wide file are each about one sensor.
    is_wide = any(tag in heading for tag, _ in written)
    suggested = frozenset((not is_wide and measures_named(heading)) or measures_named(path.name))
    series = []
    for tag, unit in sorted(written):
        shape = None
        if (declared := entries.get(tag_key(tag))) and declared[0] in shapes:
            name, entry = declared
            if stored := conversion(unit, entry.measures) if unit else Conversion():
                shape = shapes[name].unscaled(stored.scale, stored.offset)
        series.append(Series(tag, unit, path, shape, suggested))
    return Sample(path, site, series, hours, preview.export.bad_rows)


def gather(series: Iterable[Series]) -> list[Series]:
    """One series for each tag and unit, whatever the files that it came in."""
    groups = defaultdict(list)
    for each in series:
        groups[tag_key(each.tag), each.unit].append(each)
    return [
        replace(
            parts[0],
            suggested=frozenset(measure for each in parts for measure in each.suggested),
            clash=_clash(parts),
            shape=joined(shapes) if (shapes := [each.shape for each in parts if each.shape]) else None,
        )
        for parts in groups.values()
    ]


def _clash(parts: list[Series]) -> tuple[Path, Path] | None:
    """An export made again may correct a few values, but keeps their median."""
    seen: dict[tuple[int, int], tuple[Path, float]] = {}
    for each in parts:
        if shape := each.shape:
            file, usual = seen.setdefault((shape.start, shape.end), (each.file, shape.median))
            if not math.isclose(usual, shape.median, rel_tol=0.02):
                return file, each.file
    return None


def glimpse(path: Path) -> str:
    """The two ends of a text file, for what the reader does not keep: offsets, words, the order of dates."""
    with path.open("rb") as file:
        text = file.read(_GLIMPSE_BYTES)
        if text.startswith((b"PK\x03\x04", b"PAR1")):
            return ""
        if text.startswith(b"\x1f\x8b"):
            try:
                with gzip.open(path) as unpacked:
                    text = unpacked.read(_GLIMPSE_BYTES)
            except (OSError, EOFError, zlib.error):
                return ""
        elif (size := path.stat().st_size) > _GLIMPSE_BYTES:
            file.seek(max(_GLIMPSE_BYTES, size - _GLIMPSE_BYTES))
            text += b"\n" + file.read().partition(b"\n")[2]
    # Without its zeros, UTF-16 is near enough to a one-byte encoding.
    text = text.replace(b"\0", b"")
    decoded = text.decode(errors="replace")
    return text.decode("latin-1") if "\ufffd" in decoded[: _GLIMPSE_BYTES // 4] else decoded
