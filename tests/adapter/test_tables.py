"""What the adapter writes is read by other programs' parsers."""

import csv
import io
import json
import math
import random
from datetime import UTC, date, datetime, timedelta
from xml.etree import ElementTree
from zoneinfo import ZoneInfo

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from waves.adapter import FORMS, workbook, write_table
from waves.errors import InputError
from waves.forms import Form

PARIS = ZoneInfo("Europe/Paris")
TWICE = [datetime(2024, 10, 27, hour, 30, tzinfo=UTC) for hour in (0, 1)]
TEXTS = ['a "b", c;\td', "two\nlines\r", "<&>]]>", "é水🚰", "\\u0041", "<r>&</r>", " padded "]


class Pipe(io.BytesIO):
    def seek(self, *_):
        raise io.UnsupportedOperation

    tell = seek


def written(columns, form, zone=PARIS):
    output = Pipe()
    write_table(pa.table(columns).to_reader(3), FORMS.get(form, form), output, zone)
    return output.getvalue()


def parsed(columns, format, zone=PARIS):
    data = written(columns, format, zone)
    match format:
        case "csv" | "tsv":
            return list(csv.DictReader(io.StringIO(data.decode(), newline=""), delimiter=FORMS[format].separator))
        case "json":
            return json.loads(data, parse_constant=pytest.fail)
        case "jsonl":
            return [json.loads(line, parse_constant=pytest.fail) for line in data.decode().splitlines()]
        case "xml":
            return [{cell.tag: cell.text for cell in row} for row in ElementTree.fromstring(data)]
        case "parquet":
            return pq.read_table(io.BytesIO(data)).to_pylist()
    sheets = [list(sheet.values) for sheet in openpyxl.load_workbook(io.BytesIO(data))]
    return [dict(zip(header, row, strict=True)) for header, *rows in sheets for row in rows]


def column(values, format, zone=PARIS):
    return [row.get("x") for row in parsed({"x": values, "n": range(len(values))}, format, zone)]


@pytest.mark.parametrize("format", ["csv", "tsv", "json", "jsonl", "xml", "parquet", "xlsx"])
def test_text_comes_back_and_no_rows_is_a_valid_file(format):
    # openpyxl leaves a spreadsheet's escapes as they are.
    assert [each.replace("_x000D_", "\r") for each in column(TEXTS, format)] == TEXTS
    assert column(pa.array(["a", "b", "a"]).dictionary_encode(), format) == ["a", "b", "a"]
    assert parsed({"x": pa.array([], pa.string())}, format) == []


@pytest.mark.parametrize("format", ["csv", "json", "xml", "xlsx"])
def test_the_repeated_hour_keeps_its_offsets(format):
    assert column(TWICE, format) == ["2024-10-27T02:30:00+02:00", "2024-10-27T02:30:00+01:00"]


@pytest.mark.parametrize("name", ["Europe/Paris", "America/St_Johns", "Australia/Lord_Howe", "UTC"])
def test_times_are_spelt_as_python_spells_them(name):
    draw, zone = random.Random(1), ZoneInfo(name)
    times = [
        TWICE[0] + timedelta(seconds=draw.randrange(-(10**9), 14 * 10**8), microseconds=draw.choice([0, 1, 500_000]))
        for _ in range(100)
    ]
    assert column([*times, None], "json", zone) == [*(each.astimezone(zone).isoformat() for each in times), None]


def test_parquet_keeps_instants_and_names_the_zone():
    assert [each.isoformat() for each in column(TWICE, "parquet")] == [e.astimezone(PARIS).isoformat() for e in TWICE]


def test_numbers():
    numbers = [-1.5, 2.0, 1e-9, 1e300, math.nan, math.inf, -math.inf, None]
    assert column(numbers, "csv") == ["-1.5", "2.0", "1e-9", "1e+300", "NaN", "INF", "-INF", ""]
    assert column(numbers, "json") == column(numbers, "xlsx") == [*numbers[:4], "NaN", "INF", "-INF", None]
    assert column([-3, 2**62 + 1], "xlsx") == [-3, str(2**62 + 1)]


def test_each_cell_of_a_mixed_column_keeps_its_type():
    members = [[-1.5] * 5, ["-x"] * 5, [True] * 5, [date(2024, 1, 2)] * 5]
    mixed = pa.UnionArray.from_sparse(pa.array([0, 1, 2, 3, 0], pa.int8()), list(map(pa.array, members)))
    assert column(mixed, "json") == column(mixed, "xlsx") == [-1.5, "-x", True, "2024-01-02", -1.5]
    assert column(mixed, "csv") == ["-1.5", "'-x", "True", "2024-01-02", "-1.5"]
    assert column(mixed, "xml") == column(mixed, "parquet") == ["-1.5", "-x", "true", "2024-01-02", "-1.5"]


def test_a_formula_stays_text():
    formulas = ["=1+1", "+A1", "-A1", "@SUM(A1)", "{=A1}"]
    assert written({"=x": formulas}, "csv") == b"'=x\n'=1+1\n'+A1\n'-A1\n'@SUM(A1)\n{=A1}\n"
    sheet = openpyxl.load_workbook(io.BytesIO(written({"=x": formulas}, "xlsx"))).active
    assert [(cell.value, cell.data_type) for cell in sheet["A"]] == [(each, "s") for each in ["=x", *formulas]]


def test_controls_and_odd_names():
    table = pa.table([["a\0\x1b\uffff\u2028"], [1], [2], [3]], ["flow (m3/h)", "1:x", "1:x", ""])
    assert parsed(table, "jsonl") == [{"flow (m3/h)": "a\0\x1b\uffff\u2028", "1:x": 1, "1:x_2": 2, "": 3}]
    assert parsed(table, "xml") == [
        {
            "flow_x0020__x0028_m3_x002F_h_x0029_": "a_x0000__x001B__xFFFF_\u2028",
            "_x0031__x003A_x": "1",
            "_x0031__x003A_x_2": "2",
            "_": "3",
        }
    ]
    assert len(parsed(table, "xlsx")) == 1


def test_a_dialect():
    table = {"débit": [-1.5] * 4, "tag": ["a.b;c"] * 4}
    for encoding in ("cp1252", "utf-16", "utf-8-sig"):
        assert written(table, Form("csv", ";", ",", encoding)) == ("débit;tag\n" + '-1,5;"a.b;c"\n' * 4).encode(
            encoding
        )
    assert written({"x": [1.5, None]}, Form("csv", ",", ",")) == b'x\n"1,5"\n""\n'


def test_what_a_form_cannot_hold_is_refused():
    with pytest.raises(InputError, match='cp1252 has no "水"'):
        written({"x": ["é水"]}, Form(encoding="cp1252"))
    with pytest.raises(InputError, match="too long for a cell"):
        written({"x": ["a" * 40_000]}, "xlsx")


def test_a_full_sheet_goes_on_to_the_next(monkeypatch):
    monkeypatch.setattr(workbook, "SHEET_ROWS", 3)
    book = openpyxl.load_workbook(io.BytesIO(written({"x": [1, 2, 3, 4]}, "xlsx")))
    assert [[cell.value for cell in sheet["A"]] for sheet in book] == [["x", 1, 2], ["x", 3, 4]]
