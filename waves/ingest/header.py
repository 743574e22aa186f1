"""Finds a sheet's header among its first rows, and reads what the rows around it say of units and time zone."""

import re
from dataclasses import dataclass
from datetime import tzinfo
from itertools import takewhile

from waves.errors import InputError
from waves.ingest.headings import role_of, zone_in
from waves.ingest.sheet import Row
from waves.ingest.times import looks_like_date, looks_like_serial
from waves.site import Site
from waves.site.tags import match_tag
from waves.site.units import is_unit

_NUMBER = re.compile(r"[-+−]?[\d.,][\d.,\s']*([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Header:
    names: Row
    titles: list[Row]
    below: list[Row]
    """Further rows of the header, such as units or descriptions."""
    body: list[Row]

    @property
    def last_line(self) -> int:
        return [self.names, *self.below][-1].line

    def unit(self, column: int) -> str:
        """What a row of units gives, even if it is not a unit that we know: ignoring it would misread the column."""
        for row in (*self.below, *self.titles[-1:]):
            if _is_units_row(row) and self._titled("unit") is None:
                return row[column].strip("()[] -")
        return self._titled("unit") or ""

    def zone(self, columns: list[int]) -> tzinfo | None:
        texts = [row[column] for row in (self.names, *self.below) for column in columns]
        texts += [
            " ".join(row.cells)
            for row in self.titles
            if re.search(r"(?i)zone|fuseau|\b(in|en) (utc|tu)\b", " ".join(row.cells))
        ]
        return next((zone for text in texts if (zone := zone_in(text)) is not None), None)

    def _titled(self, role: str) -> str | None:
        """The value of a title such as "Unit: L/s"."""
        for row in self.titles:
            parts = [part.strip() for cell in row.cells for part in cell.split(":") if part.strip()]
            if len(parts) == 2 and role_of(parts[0]) == role and is_unit(parts[1]):
                return parts[1]
        return None


def looks_like_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell)) and not looks_like_date(cell)


def find_header(head: list[Row], site: Site) -> Header:
    """Of the rows above the first reading, the lowest of those that name the most columns."""

    def rank(row: Row) -> tuple[int, bool, int]:
        known = sum(bool(cell and (role_of(cell) or match_tag(site, cell))) for cell in row.cells)
        return known, not _is_units_row(row), row.line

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
    if not candidates or not rank(names := max(candidates, key=rank))[0]:
        cause = "no header names a time column and the sensors. Add one such as time,F1,F2 or sensor,time,value."
        raise InputError(cause, line=head[0].line if head else 1)

    def is_text(row: Row) -> bool:
        return not any(looks_like_date(cell) or looks_like_number(cell) for cell in row.cells)

    following = head[head.index(names) + 1 :]
    below = list(takewhile(is_text, following))
    # Rows of text with nothing under them are not a header, but readings that cannot be read.
    if len(below) == len(following):
        below = [row for row in below[:1] if _is_units_row(row)]
    return Header(names, head[: head.index(names)], below, following[len(below) :])


def _is_units_row(row: Row) -> bool:
    texts = [cell.strip("()[] ") for cell in row.cells]
    if any(looks_like_date(cell) or looks_like_number(cell) for cell in texts):
        return False
    return 3 * sum(map(is_unit, texts)) >= max(1, sum(map(bool, texts[1:])))
