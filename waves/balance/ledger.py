"""The volumes that no sensor measures, which the utility keeps in balance.csv."""

import logging
import math
import re
from calendar import monthrange
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from itertools import pairwise
from pathlib import Path

from waves.errors import InputError
from waves.ingest.registers import SECTOR, Register, read_registers, vocabulary, word_key
from waves.ingest.spellings import MONTHS
from waves.site import Site
from waves.text import did_you_mean
from waves.timeline import FIRST_DAY, LAST_DAY

log = logging.getLogger(__name__)

# Each component's items, with their spellings. Items add up.
_ITEMS = {
    "billed_metered": ["billed_metered, billing, billed metered consumption, facturé mesuré, comptabilisé"],
    "other_meters": ["other_meters, autres compteurs"],
    "billed_unmetered": ["billed_unmetered, billed unmetered consumption, flat rate, facturé non mesuré, forfait"],
    "unbilled_metered": ["unbilled_metered, unbilled metered consumption, non facturé mesuré"],
    "unbilled_unmetered": [
        "unbilled_unmetered, unbilled unmetered consumption, non facturé non mesuré",
        "fire_fighting, fire, incendie, défense incendie",
        "flushing, purges",
        "service, besoins du service",
        "sans comptage, consommé sans comptage, consommateurs sans comptage",
    ],
    "unauthorised": ["unauthorised, unauthorised consumption, theft, vol, vols d'eau, fraude"],
    "meter_error": ["meter_error, under-registration, sous-comptage", "billing_error, erreurs de facturation"],
    "exported": ["exported, export, exporté, vendu en gros"],
}
_SPELLINGS = {item.split(",")[0]: item for items in _ITEMS.values() for item in items}
_SPELLINGS = {name: f"{each}, volume {each.replace(',', ', volume')}" for name, each in _SPELLINGS.items()}
_COMPONENT = {item.split(",")[0]: component for component, items in _ITEMS.items() for item in items}
_COLUMNS = {
    "sector": SECTOR,
    "period": "period, période, month, mois, quarter, trimestre, date",
    "year": "year, année, exercice",
    "from": "from, start, first day, début, du, depuis",
    "to": "to, end, last day, fin, au, jusqu'au",
    "component": "component, composante, item, poste, category, catégorie, type, nature",
    "volume": "volume, m3, value, valeur, amount, quantity, quantité",
    "unit": "unit, unité",
    "note": "note, comment, commentaire, label, libellé, remarque, description",
}
_WHOLE_SITE = {word_key(word) for word in ("all", "site", "whole site", "total", "tous", "tout", "ensemble")}
_MAY_BE_SHARES = ("unbilled_unmetered", "unauthorised", "meter_error")


@dataclass(frozen=True)
class Entry:
    sector: str | None
    """None for the whole site."""
    component: str
    first: date
    last: date
    amount: float
    """In m3, or a share. NaN where a row awaits its volume, without which the others would add up to too little."""
    is_share: bool = False

    @property
    def holds_for_each_sector(self) -> bool:
        return self.sector is None and (self.is_share or not self.amount)


def ledger_path(site: Site) -> Path | None:
    found = [path for name in ("balance.csv", "balance.xlsx") if (path := site.folder / name).exists()]
    if len(found) > 1:
        raise InputError("balance.xlsx is there too. Keep one of them, or choose with --volumes.", found[0])
    return next(iter(found), None)


def read_ledger(site: Site, path: Path) -> list[Entry]:
    needed = [("period", "year", "from", "sector"), ("component", *_SPELLINGS)]
    series: dict[tuple[object, ...], list[tuple[Entry, Register, int]]] = defaultdict(list)
    for register in map(_without_totals, read_registers(site, path, _COLUMNS | _SPELLINGS, needed)):
        if register.others:
            log.warning("%s: these columns are not read: %s", path, ", ".join(register.others))
        notes = register.texts("note")
        for row, item, entry in _entries(register):
            series[entry.sector, item, notes[row], not entry.amount].append((entry, register, row))
    for (*_, is_zero), rows in series.items():
        for (one, register, row), (other, own, later) in pairwise(sorted(rows, key=lambda each: each[0].first)):
            if other.first <= one.last and not is_zero:
                cause = f"line {register.lines[row]} also gives {one.component} on {other.first}. A period includes"
                raise own.error(later, f"{cause} its last day. If the two add up, give them different notes.")
    return [entry for rows in series.values() for entry, _, _ in rows]


def _without_totals(register: Register) -> Register:
    """A spreadsheet's sum of its columns has no period."""
    rows = enumerate(zip(*map(register.texts, ("sector", "period", "year", "from")), strict=True))
    return register.without(
        {row for row, cells in rows if "total" in map(str.lower, cells) and not re.search(r"\d", "".join(cells))}
    )


def _entries(register: Register) -> Iterator[tuple[int, str, Entry]]:
    """A sheet has a row for each component, or a column."""
    is_long = "component" in register.columns
    if not register.lines:
        return
    if is_long and "volume" not in register.columns:
        raise register.error(0, 'no column holds the volumes. Name it "volume".')
    columns = ["volume"] if is_long else [name for name in register.columns if name in _SPELLINGS]
    sectors, periods, words = _sectors(register), _periods(register), vocabulary(_SPELLINGS)
    for column, amounts in zip(columns, register.amounts(columns, "volume"), strict=True):
        for row, cell in enumerate(amounts):
            text = register.texts("component")[row] if is_long else column
            if cell is None and not (is_long and text and periods[row]):
                continue
            cell = cell or (math.nan, False)
            if word_key(text) not in words:
                hint = did_you_mean(text, _SPELLINGS) or f" Use one of: {', '.join(_ITEMS)}."
                raise register.error(row, f'"{text}" is not a component.{hint}')
            item, _ = words[word_key(text)]
            entry = Entry(sectors[row], _COMPONENT[item], *(periods[row] or (FIRST_DAY, LAST_DAY)), *cell)
            if cause := _mistake(entry, periods[row] is not None, register.columns[column][row]):
                raise register.error(row, cause)
            yield row, item, entry


def _mistake(entry: Entry, is_dated: bool, cell: str) -> str | None:
    if entry.last < entry.first:
        return f"the period ends on {entry.last}, before it begins. Swap its dates."
    if entry.amount < 0 and entry.component != "meter_error":
        return f"{entry.component} cannot be negative. Take a correction off the row that it corrects."
    if entry.is_share and entry.amount and (entry.component not in _MAY_BE_SHARES or entry.amount >= 1):
        return f"give {entry.component} in m3. Only {', '.join(_MAY_BE_SHARES)} can be a percentage, below 100."
    if entry.amount and entry.component in ("exported", "other_meters") and entry.sector is None:
        return f"{entry.component} belongs to a sector. Name it."
    if entry.amount and not entry.is_share and not is_dated:
        return "a volume needs a period. Give one such as 2024 or 2024-03, or the columns from and to."
    # A workbook stores 2% as 0.02, and its typed numbers come with an exponent.
    if entry.component in _MAY_BE_SHARES and re.fullmatch(r"-?0\.\d+e0", cell):
        return f"{cell.removesuffix('e0')} may be a cell shown as a percentage. Type it as text, as in '2%."
    return None


def _sectors(register: Register) -> list[str | None]:
    sectors = register.sectors("sector")
    for row, text in enumerate(register.columns.get("sector", ())):
        if sectors[row] is None and word_key(text) not in _WHOLE_SITE and text not in ("*", register.site.name):
            hint = did_you_mean(text, register.site.settings.sectors) or ' Name one of site.toml, or "all".'
            raise register.error(row, f'there is no sector "{text}".{hint}' if text else f"the sector is blank.{hint}")
    # What is said of a site with one sector is said of that sector.
    only, *more = register.site.settings.sectors
    return sectors if more else [only] * len(sectors)


def _periods(register: Register) -> list[tuple[date, date] | None]:
    calendar, texts = register.site.calendar, register.texts("period")
    if "year" in register.columns:
        texts = [
            text if re.search(r"20\d\d", text) else f"{text} {year}".strip()
            for text, year in zip(texts, register.texts("year"), strict=True)
        ]
    named = list(map(_named_period, texts))
    dated = {**register.columns, "period": ["" if period else text for period, text in zip(named, texts, strict=True)]}
    days, starts, ends = (
        [None if span is None else calendar.day_of(span.start) for span in column]
        for column in replace(register, columns=dated).times("period", "from", "to")
    )
    # A spreadsheet turns "2024-03" into the first of March, so a column of firsts holds months.
    are_months = word_key(register.headings.get("period", "")) != "DATE" and all(day.day == 1 for day in days if day)
    periods: list[tuple[date, date] | None] = []
    for row, (period, day, start, end) in enumerate(zip(named, days, starts, ends, strict=True)):
        if (start is None) != (end is None):
            raise register.error(row, "the period lacks its first or last day. Give both from and to.")
        if day:
            period = _months(day.year, day.month, 1) if are_months else (day, day)
        periods.append((start, end) if start and end else period)
    return periods


def _named_period(text: str) -> tuple[date, date] | None:
    """2024, 2024-03, 03/2024, mars 2024, Mar-24, 2024-Q1, T1 2024, 2024-H2 or S2 2024."""
    words = re.findall(r"[qths]?\d+|[^\W\d]+", text.lower())
    if len(words) == 2 and words[0] in MONTHS and re.fullmatch(r"\d\d", words[1]):
        words[1] = "20" + words[1]
    years = [word for word in words if re.fullmatch(r"20\d\d", word)]
    if len(years) != 1 or len(words) > 2:
        return None
    part = next((word for word in words if word != years[0]), "")
    if not part:
        return _months(int(years[0]), 1, 12)
    length = {"q": 3, "t": 3, "h": 6, "s": 6}.get(part[0], 1) if part not in MONTHS else 1
    number = MONTHS.get(part) or int(re.sub(r"\D", "", part) or 0)
    return _months(int(years[0]), (number - 1) * length + 1, length) if 1 <= number <= 12 // length else None


def _months(year: int, month: int, count: int) -> tuple[date, date]:
    return date(year, month, 1), date(year, month + count - 1, monthrange(year, month + count - 1)[1])
