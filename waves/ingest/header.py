"""Finds a sheet's header among its first rows, and reads what the rows around it say of units and time zone."""

import re
from dataclasses import dataclass
from datetime import tzinfo
from functools import cache
from itertools import takewhile

from waves.errors import InputError
from waves.ingest.headings import role_of, words_of
from waves.ingest.sheet import HEAD_ROWS, Row, Sheet
from waves.ingest.spellings import looks_like_date, looks_like_serial
from waves.ingest.zones import zone_in
from waves.site import Site
from waves.site.model import tag_key
from waves.site.sources import Source
from waves.site.tags import match_tag
from waves.site.units import is_unit

_TITLED_UNIT = re.compile(r"(?i)[(\[]([^()\[\]]+)[)\]]|\b(?:in|en|unit[ésy]*)\b[\s:]+(\S+)")
_NUMBER = re.compile(r"[-+−]?[\d.,][\d.,\s']*([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Header:
    names: Row
    titles: list[Row]
    below: list[Row]
    """Further rows of the header, such as units or descriptions."""
    body: list[Row]

    @property
    def rows(self) -> int:
        """How many of the sheet's rows stand above the readings."""
        return len(self.titles) + any(self.names.cells) + len(self.below)

    def unit(self, column: int, alone: bool) -> str:
        """What a row of units gives, even if it is not a unit that we know: ignoring it would misread the column.

        A title's unit is for all columns if it says no more than that, and otherwise only for one that is `alone`.
        """
        if is_unit(titled := self.titled("unit")):
            return titled
        higher = (row for row in self.titles[:-1] if not row[0] or role_of(row[0]) == "unit")
        rows = (row for row in (*self.below, *self.titles[-1:], *higher) if _is_units_row(row))
        return next((row[column].strip("()[] -") for row in rows if len(row.cells) <= len(self.names.cells)), "") or (
            self.unit_in_titles() if alone else ""
        )

    def unit_in_titles(self) -> str:
        texts = (" ".join(row.cells) for row in self.titles)
        found = (each for text in texts for match in _TITLED_UNIT.findall(text) for each in match)
        return next(filter(is_unit, found), "")

    def zone(self, columns: list[int], site: Site) -> tzinfo | None:
        texts = [(row[column], row.line) for row in (self.names, *self.below) for column in columns]
        titles = ((" ".join(row.cells), row.line) for row in self.titles)
        texts += [
            (text, line) for text, line in titles if re.search(r"(?i)zone|fuseau|\b(in|en|are) (utc|gmt|tu)\b", text)
        ]
        return next((zone for text, line in texts if (zone := zone_in(text, site, line)) is not None), None)

    def titled(self, role: str) -> str:
        """The value of a title such as "Unit: L/s"."""
        for row in self.titles:
            parts = [part.strip() for cell in row.cells for part in cell.split(":") if part.strip()]
            if (
                len(parts) == 2
                and role_of(parts[0]) == role
                and (role != "sensor" or not words_of(parts[0]) & {"site"})
            ):
                return parts[1]
        return ""


def looks_like_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell)) and not looks_like_date(cell)


def find_header(sheet: Sheet, site: Site, source: Source) -> Header:
    head = sheet.head
    if source.header == 0:
        return Header(Row(1, [""] * max((len(row.cells) for row in head), default=1)), [], [], head)
    if head and sheet.form.format not in ("csv", "xlsx"):
        return Header(head[0], [], [], head[1:])
    names = (
        next((row for row in head if row.line == source.header), None) if source.header else _names(head, site, source)
    )
    if names is None:
        cause = (
            f"this line is blank, or not among the first {HEAD_ROWS}. Correct header for this file, under [[sources]]."
        )
        raise InputError(cause, line=source.header)

    def is_text(row: Row) -> bool:
        return not any(looks_like_date(cell) or looks_like_number(cell) for cell in row.cells)

    following = head[head.index(names) + 1 :]
    below = list(takewhile(is_text, following))
    undated = list(
        takewhile(
            lambda row: not any(looks_like_date(each) or looks_like_serial(each) for each in row.cells), following
        )
    )
    if len(undated) < len(following) and any(map(_is_units_row, undated)):
        below = undated
    # Rows of text with nothing under them are not a header, but readings that cannot be read.
    if len(below) == len(following):
        below = [row for row in below[:1] if _is_units_row(row)]
    return Header(names, head[: head.index(names)], below, following[len(below) :])


def _names(head: list[Row], site: Site, source: Source) -> Row:
    """Of the rows above the first reading, the lowest of those that name the most columns."""
    given = {
        tag_key(each) for each in (*source.time, *source.sensor, source.value, *source.columns) if isinstance(each, str)
    }

    @cache
    def weight(cell: str) -> int:
        return 2 if tag_key(cell) in given else bool(cell and (role_of(cell) or match_tag(site, cell)))

    def rank(row: Row) -> tuple[int, bool, int]:
        return sum(map(weight, row.cells)), not _is_units_row(row), row.line

    candidates: list[Row] = []
    for row in head:
        dated = any(map(looks_like_date, row.cells))
        # A title too can hold a date and a number, but it does not stand under a row of names.
        if dated and any(map(looks_like_number, row.cells)) and candidates and max(map(rank, candidates))[0]:
            break
        # A meter may be named by a number as long as an epoch, but then the header has a word for the time.
        timed = dated or (any(map(looks_like_serial, row.cells)) and not any(map(role_of, row.cells)))
        if len(row.cells) > 1 and not timed:
            candidates.append(row)
    # With no word that is known, a row of text above dated ones is still a header.
    if not candidates or not (rank(names := max(candidates, key=rank))[0] or any(map(looks_like_date, head[-1].cells))):
        cause = "no header names a time column and the sensors. Add one such as time,F1,F2 or sensor,time,value, "
        raise InputError(
            cause + "or set header = 0 for this file, under [[sources]].", line=head[0].line if head else 1
        )
    return names


def _is_units_row(row: Row) -> bool:
    texts = [cell.strip("()[] ") for cell in row.cells]
    if any(looks_like_date(cell) or looks_like_number(cell) for cell in texts):
        return False
    return len(texts) > 1 and 3 * sum(map(is_unit, texts)) >= max(1, sum(map(bool, texts[1:])))
