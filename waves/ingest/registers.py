"""Reads a table that people keep by hand, such as a repair log, with the formats and spellings of exports."""

import logging
import re
import tempfile
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from waves.errors import InputError
from waves.forms import Form
from waves.ingest.columns import Coded, as_text
from waves.ingest.formats import open_sheets
from waves.ingest.numbers import Marks, read_numbers
from waves.ingest.sheet import Row, Sheet
from waves.ingest.spellings import has_time_of_day
from waves.ingest.times import read_stamps
from waves.site import Site
from waves.site.model import tag_key
from waves.site.units import STORED_UNITS, Measure, conversion
from waves.timeline import Span

log = logging.getLogger(__name__)

MAX_ROWS = 200_000
SECTOR = "sector, secteur, dma, district, district metered area, zone, area, sectorisation"
_FILLERS = re.compile(r"\b(de|du|des|d|la|le|l|of|the|on|at|name|nom|id|code|estimated|estimee?|est|leak|fuite)\b")
_BRACKETS = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
_UNIT = r"(?i:%|m[3³]h|lps|lpm|gpm|mld|(?:[hd]?m[3³]|[km]?l|[km]?gal)(?:[/_]\w+)?)"


def word_key(text: str) -> str:
    """What is left of a heading without its unit, accents, case and small words: "Date de réparation" is REPARATION."""
    bare = re.sub(rf"[\s_](?:(?:en|in)\s)?(?:{_UNIT})$", "", _BRACKETS.sub("", text).strip())
    plain = unicodedata.normalize("NFKD", bare.replace("’", " ")).encode("ascii", "ignore").decode().lower()
    plain = re.sub(r"[^a-z0-9]+", " ", plain)
    words = _FILLERS.sub("", plain).split() or plain.split()
    if "date" in words:
        words = [word for word in words if word not in ("date", "time", "heure", "et", "and")] or ["date"]
    return "".join(word.removesuffix("s") for word in words).replace("z", "s").upper()


def vocabulary(names: Mapping[str, str]) -> dict[str, tuple[str, int]]:
    """From each name's spellings, best first and between commas: what a key stands for, and its rank."""
    listed = ((name, *each) for name, spellings in names.items() for each in enumerate(spellings.split(",")))
    return {word_key(spelling): (name, rank) for name, rank, spelling in reversed(list(listed))}


@dataclass(frozen=True)
class Register:
    """One sheet. A column that it lacks is blank."""

    site: Site
    path: Path
    sheet: str
    form: Form
    headings: Mapping[str, str]
    others: Sequence[str]
    """The headings that mean nothing here."""
    lines: list[int]
    columns: Mapping[str, list[str]]

    def error(self, row: int, cause: str) -> InputError:
        return InputError(cause, f"{self.path}, sheet {self.sheet}" if self.sheet else self.path, self.lines[row])

    def texts(self, name: str) -> list[str]:
        return self.columns[name] if name in self.columns else [""] * len(self.lines)

    def without(self, rows: Collection[int]) -> "Register":
        kept = [row for row in range(len(self.lines)) if row not in rows]
        columns = {name: [texts[row] for row in kept] for name, texts in self.columns.items()}
        return replace(self, lines=[self.lines[row] for row in kept], columns=columns)

    def sectors(self, name: str) -> list[str | None]:
        """As site.toml spells them. A spreadsheet drops the zeros in front of a number."""
        exact = self.site.settings.sectors
        known = {tag_key(each).lstrip("0"): each for each in exact} | {tag_key(each): each for each in exact}
        return [text if text in exact else known.get(tag_key(text)) if text else None for text in self.texts(name)]

    def times(self, *names: str) -> list[list[Span | None]]:
        """A date alone is its whole day, and a time is an empty span. The columns share one order of day and month."""
        calendar, texts = self.site.calendar, [text for name in names for text in self.texts(name)]
        texts = [text if re.search(r"\w", text) and text.lower() not in ("n/a", "na", "null") else "" for text in texts]
        column, lines = Coded.of(pa.array(texts, pa.string())), np.array(self.lines * len(names))
        orders = read_stamps(column, lines, calendar.zone, calendar, "dmy", None).orders
        try:
            order, _ = orders.date_order(self.site.settings.date_order)
        except InputError as error:
            raise error.within(self.path) from None
        stamps, size = read_stamps(column, lines, calendar.zone, calendar, order, None), len(self.lines)
        found: list[Span | None] = []
        for place, (text, code) in enumerate(zip(texts, column.codes.tolist(), strict=True)):
            if text and stamps.problem[code]:
                cause = "is not a date from 2000 to 2068. Write it as 2024-01-15, or leave it blank."
                raise self.error(place % size, f'"{text}" {stamps.problems[2] if stamps.problem[code] == 2 else cause}')
            at = int(stamps.early[code])
            found.append(
                Span(at, at) if has_time_of_day(text) else calendar.span(calendar.day_of(at)) if text else None
            )
        return [found[n * size : (n + 1) * size] for n in range(len(names))]

    def amounts(self, names: Sequence[str], measure: Measure) -> list[list[tuple[float, bool] | None]]:
        """Each in the stored unit, or else as a share, which the flag tells. The columns share one decimal mark."""
        size, lines = len(self.lines), np.array(self.lines * len(names))
        cells = [re.fullmatch(rf"(?s)(.*?)\s*({_UNIT})?", text) for name in names for text in self.texts(name)]
        column = pa.array([cell[1] for cell in cells if cell], pa.string())
        numbers = read_numbers(column, lines, self._decimal_mark(read_numbers(column, lines, ".").marks))
        units = [own or self._unit(name, measure) for name in names for own in self.texts("unit")]
        found: list[tuple[float, bool] | None] = []
        for place, (cell, value, unit) in enumerate(zip(cells, numbers.values.tolist(), units, strict=True)):
            assert cell
            if numbers.bad[place]:
                raise self.error(place % size, f'"{cell[0]}" is not a number. Correct it, or leave it blank.')
            unit = cell[2] or unit
            if np.isnan(value) or unit == "%":
                found.append(None if np.isnan(value) else (value / 100, True))
            elif known := conversion(unit.replace("_", "/"), measure):
                found.append((value * known.scale, False))
            else:
                raise self.error(place % size, f'"{unit}" is not a unit of {measure}. Use {STORED_UNITS[measure]}.')
        return [found[n * size : (n + 1) * size] for n in range(len(names))]

    def _unit(self, name: str, measure: Measure) -> str:
        heading = self.headings.get(name, "")
        stated = _BRACKETS.search(heading) or re.search(rf"[\s_]({_UNIT})$", heading)
        return re.sub(r"^(en|in) ", "", stated[1].strip()) if stated else STORED_UNITS[measure]

    def _decimal_mark(self, marks: Marks) -> str:
        if marks.commas != marks.points:
            return "," if marks.commas > marks.points else "."
        usual = self.form.decimal_mark
        if marks.open_number and usual not in marks.open_number[1]:
            line, number = marks.open_number
            # An English spreadsheet that is saved as CSV keeps the commas of its thousands.
            if (self.form.format, self.form.separator, self.site.settings.language) != ("csv", ",", "en"):
                cause = f'"{number}" could have decimals or thousands. Write thousands with a space, or with no mark.'
                raise InputError(cause, self.path, line)
        return usual


def read_registers(site: Site, path: Path, names: Mapping[str, str], needed: Sequence[Sequence[str]]) -> list[Register]:
    """The sheets whose header has one column of each group in `needed`. `names` is as for `vocabulary`."""
    if not path.is_file():
        raise InputError("there is no such file. Check its path.", path)
    try:
        with tempfile.TemporaryDirectory(prefix="waves-") as scratch:
            sheets = open_sheets(path, Path(scratch))
            found = [(each.name, _read(site, path, each, vocabulary(names), needed)) for each in sheets]
    except InputError as error:
        raise error.within(path) from None
    if not any(register for _, register in found):
        wanted = "; ".join(" or ".join(group) for group in needed)
        raise InputError(f"no row names the columns. Add a header that has: {wanted}.", path, 1)
    for name in (name for name, register in found if register is None):
        log.warning('%s: the sheet "%s" lacks the columns needed, and is not read', path, name)
    return [register for _, register in found if register and register.lines]


def _read(
    site: Site, path: Path, sheet: Sheet, words: Mapping[str, tuple[str, int]], needed: Sequence[Sequence[str]]
) -> Register | None:
    for count, header in enumerate(sheet.head, start=1):  # noqa: B007
        places = _places(header, words)
        if all(places.keys() & set(group) for group in needed):
            break
    else:
        return None
    rows: list[Row] = []
    for cells in sheet.cells(count, len(header.cells)):
        for line, cause in cells.misshapen:
            raise InputError(cause, line=line)
        if len(rows) + len(cells.lines) > MAX_ROWS:
            raise InputError(f"more than {MAX_ROWS:,} rows. Keep only the years that you need.")
        texts = zip(cells.lines.tolist(), *(as_text(column).to_pylist() for column in cells.columns), strict=True)
        rows += (Row(line, [text.strip() for text in row]) for line, *row in texts)
    rows = [row for row in rows if any(row.cells) and row.cells != header.cells]
    if rows and all(re.fullmatch(rf"[(\[]?(?:{_UNIT})[)\]]?|-?", cell) for cell in rows[0].cells):
        units = [cell.strip("()[]-") for cell in rows.pop(0).cells]
        header = Row(header.line, [f"{a} ({b})" if b else a for a, b in zip(header.cells, units, strict=True)])
    return Register(
        site,
        path,
        sheet.name,
        sheet.form,
        {name: header[place] for name, place in places.items()},
        [cell for place, cell in enumerate(header.cells) if cell and place not in places.values()],
        [row.line for row in rows],
        {name: [row[place] for row in rows] for name, place in places.items()},
    )


def _places(header: Row, words: Mapping[str, tuple[str, int]]) -> dict[str, int]:
    known = sorted((*words[key], place) for place, key in enumerate(map(word_key, header.cells)) if key in words)
    best: dict[str, tuple[int, int]] = {}
    for name, rank, place in known:
        first_rank, first = best.setdefault(name, (rank, place))
        if first != place and first_rank == rank:
            cause = f'the columns "{header[first]}" and "{header[place]}" mean the same. Remove or rename one.'
            raise InputError(cause, line=header.line)
    return {name: place for name, (_, place) in best.items()}
