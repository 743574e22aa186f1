"""Saves a table of readings as utilities' systems do. It shares no code with the reader or the adapter."""

import csv
import gzip
import io
import json
import zipfile
from dataclasses import dataclass, replace
from xml.sax.saxutils import quoteattr

import openpyxl
import pandas as pd

ENGLISH = "January February March April May June July August September October November December"
FRENCH = "janv. févr. mars avr. mai juin juil. août sept. oct. nov. déc."
SERIAL_ZERO = pd.Timestamp("1899-12-30")


def _midnight_as_24(at):
    is_midnight = (at.hour, at.minute, at.second) == (0, 0, 0)
    return f"{at.date() - pd.Timedelta(days=1):%d/%m/%Y} 24:00:00" if is_midnight else f"{at:%d/%m/%Y %H:%M:%S}"


LOCAL_STAMPS = {
    "iso": lambda at: f"{at:%Y-%m-%d %H:%M:%S}",
    "day first": lambda at: f"{at:%d/%m/%Y %H:%M:%S}",
    "dotted": lambda at: f"{at.day}.{at.month}.{at:%y} {at.hour}:{at:%M:%S}",
    "american": lambda at: f"{at.month}/{at.day}/{at.year} {at.hour % 12 or 12}:{at:%M:%S} {'AP'[at.hour // 12]}M",
    "english month": lambda at: f"{at.day}-{ENGLISH.split()[at.month - 1][:3]}-{at.year} {at:%H:%M:%S}",
    "english month first": lambda at: f"{ENGLISH.split()[at.month - 1]} {at.day}, {at.year} {at:%H:%M:%S}",
    "french month": lambda at: f"{at.day} {FRENCH.split()[at.month - 1]} {at.year} {at:%Hh%M:%S}",
    "run together": lambda at: f"{at:%Y%m%d%H%M%S}",
    "24:00": _midnight_as_24,
    "serial": lambda at: round((at.tz_localize(None) - SERIAL_ZERO) / pd.Timedelta(days=1), 7),
}
STAMPS = LOCAL_STAMPS | {
    "offset": lambda at: at.isoformat(),
    "utc": lambda at: f"{at.tz_convert('UTC'):%Y-%m-%dT%H:%M:%S}.000Z",
    "epoch": lambda at: int(at.timestamp()),
    "epoch in ms": lambda at: int(at.timestamp()) * 1000,
}
CHOICES = {
    "format": ("csv", "xlsx", "json", "jsonl", "xml", "parquet"),
    "archive": ("", "gzip", "zip"),
    "long": (False, True),
    "french": (False, True),
    "stamp": tuple(STAMPS),
    "two_columns": (False, True),
    "separator": (",", ";", "\t", "|"),
    "encoding": ("utf-8", "utf-8-sig", "cp1252", "utf-16"),
    "line_end": ("\n", "\r\n", "\r"),
    "quoted": (False, True),
    "decimal": (".", ","),
    "thousands": ("", " ", "\xa0", "'", "other"),
    "missing": ("", "NaN", "#N/A", "-9999", "null"),
    "units": ("", "heading", "apart"),
    "flags": (False, True),
    "titles": (False, True),
    "totals": (False, True),
    "empty_rows": (False, True),
    "sheets": (1, 2),
    "order": ("time", "newest first", "sensor", "shuffled"),
    "repeats": (False, True),
}
Dialect = dataclass(frozen=True)(
    type("Dialect", (), {"__annotations__": dict.fromkeys(CHOICES, object)} | {k: v[0] for k, v in CHOICES.items()})
)
# From the stored unit to the one written.
UNITS = {"m3/h": ("m³/j", 24), "m": ("cm", 100), "bar": ("kPa", 100)}


def random_dialect(random):
    chosen = {name: random.choice(options) for name, options in CHOICES.items()}
    return Dialect(**chosen | {"format": random.choice(("csv", "csv", "csv", *CHOICES["format"]))})


def each_way():
    """The plain dialect with one thing changed, for every choice."""
    needs = {"sheets": {"format": "xlsx"}, "order": {"long": True}, "two_columns": {"stamp": "day first"}}
    needs |= {"flags": {"long": True}}
    changes = ({**needs.get(name, {}), name: each} for name, options in CHOICES.items() for each in options[1:])
    more = [{"format": each, "long": True} for each in CHOICES["format"]]
    return {",".join(f"{k}={v}" for k, v in each.items()): Dialect(**each) for each in (*changes, *more)}


def save(table, units, dialect, random):
    """`table` has a local time index and a column for each sensor, whose stored units are in `units`."""
    if (
        dialect.stamp in LOCAL_STAMPS
        and table.index.tz_localize(None).tz_localize(table.index.tz, ambiguous="NaT").hasnans
    ):
        # Only the order of the rows, in one table, tells the two hours apart.
        dialect = replace(dialect, order=dialect.order.replace("shuffled", "time"), sheets=1, repeats=False)
    is_grid = dialect.format in ("csv", "xlsx")
    header, below, rows = _grid(table, units, dialect, random, is_grid)
    if is_grid:
        parts = [rows] if dialect.format == "csv" or dialect.sheets == 1 else [rows[::2], rows[1::2]]
        sheets = [_framed(header, below, part, dialect) for part in parts]
        content = _csv(sheets[0], dialect) if dialect.format == "csv" else _xlsx(sheets)
    else:
        content = _records(header, rows, dialect)
    if dialect.archive == "zip":
        with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(f"exports/readings.{dialect.format}", content)
        return packed.getvalue()
    return gzip.compress(content, 1) if dialect.archive else content


def _grid(table, units, dialect, random, is_grid):
    words = (
        "Horodatage Date Heure Capteur Valeur Unité Qualité Mesuré",
        "timestamp date time sensor value unit quality ok",
    )
    stamp, date, hour, sensor, value, unit, quality, good = words[not dialect.french].split()
    written = {name: UNITS[units[name]] if dialect.units else ("", 1) for name in table}
    stamps = [[STAMPS[dialect.stamp](at)] for at in table.index]
    times = [stamp]
    if dialect.two_columns and isinstance(stamps[0][0], str) and dialect.stamp in LOCAL_STAMPS and " " in stamps[0][0]:
        times, stamps = [date, hour], [each.rsplit(" ", 1 + each.endswith("M")) for (each,) in stamps]
        stamps = [[first, " ".join(rest)] for first, *rest in stamps]
    values = {name: [round(each * written[name][1], 9) for each in table[name].tolist()] for name in table}
    if dialect.long:
        header, below = [sensor, *times, value, *[unit] * bool(dialect.units), *[quality] * dialect.flags], []
        cells = [(n, name) for n in range(len(table)) for name in table]
        cells.sort(key=lambda cell: cell[1] if dialect.order == "sensor" else "")
        extra = {name: [written[name][0]] * bool(dialect.units) + [good] * dialect.flags for name in table}
        rows = [[name, *stamps[n], values[name][n], *extra[name]] for n, name in cells]
    else:
        is_apart = dialect.units == "apart" and is_grid
        header = times + [f"{name} ({written[name][0]})" if dialect.units and not is_apart else name for name in table]
        below = [[""] * len(times) + [written[name][0] for name in table]] * is_apart
        rows = [[*stamps[n], *(values[name][n] for name in table)] for n in range(len(table))]
    if dialect.repeats:
        rows += rows[-3:]
    if dialect.order == "shuffled":
        random.shuffle(rows)
    return header, below, rows[::-1] if dialect.order == "newest first" else rows


def _framed(header, below, rows, dialect):
    titles = [["Export télégestion"], ["Édité le", "16/01/2024 06:00"], []] * dialect.titles
    totals = [["Total"] + [None] * (len(header) - 2) + [123456.5]] * dialect.totals
    rows = [[dialect.missing or None if cell != cell else cell for cell in row] for row in rows]
    if dialect.empty_rows:
        rows = [*rows[:1], [None] * len(header), *rows[1:], []]
    return [*titles, header, *below, *rows, *totals]


def _number(value, dialect, grouped=True):
    if not isinstance(value, float):
        return value
    thousands = {"other": ".,"[dialect.decimal == "."]}.get(dialect.thousands, dialect.thousands)
    # With three decimals throughout, nobody could tell 1.250 from a thousand and more.
    text = f"{value:,.9f}".rstrip("0").rstrip(".")
    text += "0" * (len(text.partition(".")[2]) == 3)
    return text.translate({ord(","): thousands * grouped, ord("."): dialect.decimal})


def _csv(rows, dialect):
    quoting = csv.QUOTE_ALL if dialect.quoted else csv.QUOTE_MINIMAL
    writer = csv.writer(
        text := io.StringIO(), delimiter=dialect.separator, lineterminator=dialect.line_end, quoting=quoting
    )
    serial = int(dialect.long) if dialect.stamp == "serial" else None
    writer.writerows([_number(cell, dialect, n != serial) for n, cell in enumerate(row)] for row in rows)
    return text.getvalue().encode(dialect.encoding)


def _xlsx(sheets):
    book = openpyxl.Workbook(write_only=True)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


def _records(header, rows, dialect):
    if dialect.format == "parquet":
        return pd.DataFrame(rows, columns=header).to_parquet()
    records = [{name: None if cell != cell else cell for name, cell in zip(header, row, strict=True)} for row in rows]
    if dialect.format == "jsonl":
        return "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in records).encode()
    if dialect.format == "json":
        return json.dumps({"readings": records} if dialect.titles else records, indent=dialect.quoted or None).encode()
    times = [name for name in header if name.lower() in ("horodatage", "timestamp", "date", "heure", "time")]

    def element(name, record):
        return f"<{name} {' '.join(f'{k}={quoteattr(str(v))}' for k, v in record.items() if v is not None)}"

    def wide(record):
        points = (element("point", {"sensor": k, "value": v}) + "/>" for k, v in record.items() if k not in times)
        return element("row", {name: record[name] for name in times}) + f">{''.join(points)}</row>\n"

    body = "".join(element("row", each) + "/>\n" if dialect.long else wide(each) for each in records)
    encoding = {"cp1252": "windows-1252", "utf-16": "utf-16"}.get(dialect.encoding, "utf-8")
    return f'<?xml version="1.0" encoding="{encoding}"?>\n<export>\n{body}</export>\n'.encode(encoding)
