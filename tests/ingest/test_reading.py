"""How one file is read. To add a case, put it in cases/ beside a .expected or a .refused."""

import io
import re
from datetime import datetime, time
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from tests.sites import WORKS, make_site

CASES = Path(__file__).with_name("cases")
FILES = sorted(file for file in CASES.iterdir() if file.suffix not in (".expected", ".refused"))


@pytest.fixture
def site(tmp_path):
    return make_site(tmp_path, WORKS.replace('unit = "m3" }', 'unit = "m3", rollover = 1000 }'))


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_case(cli, site, file):
    if (refusal := file.with_suffix(".refused")).exists():
        message = cli("read", site, file, code=2).err
        assert file.name in message
        assert refusal.read_text().strip() in message
    else:
        done = cli("read", site, file)
        assert (done.out, done.err) == (file.with_suffix(".expected").read_text(), "")
    assert not (site / "var").exists()


def test_bad_rows_are_set_aside_by_line_and_the_rest_is_kept(cli, site):
    lines = ["Title", "", "time,F1,F9", "2024-03-31 00:00,1,7", "", "2024-03-31 01:00,1.2.3", "2024-03-31 02:30,2"]
    lines += [
        "2024-02-30 00:00,3",
        "1970-01-01 00:00,4",
        "2024-03-31 03:00,5,1,2",
        "2024-03-31 04:00,5,1,2,3,4",
        "2024-03-31 05:00,6",
    ]
    (site / "bad.csv").write_text("\n".join(lines) + "\n2024-03-31 06:00,1")
    done = cli("read", site, site / "bad.csv")
    assert list(pd.read_csv(io.StringIO(done.out))["value"]) == [1, 6]
    causes = {
        6: '"1.2.3" is not a number',
        7: "clocks skip it",
        8: "not a date",
        9: "logger's clock",
        10: "more cells",
        11: "more cells",
        13: "ends in the middle",
    }
    *set_aside, unknown = done.err.splitlines()
    for (line, cause), message in zip(causes.items(), set_aside, strict=True):
        assert f"bad.csv, line {line}: " in message
        assert cause in message
    assert '"F9" is not in site.toml' in unknown


def test_date_order_settles_only_what_the_file_leaves_open(cli, tmp_path):
    make_site(tmp_path, head='date_order = "mdy"')
    assert "2024-03-04T00:00" in cli("read", tmp_path, CASES / "day-or-month.csv").out
    assert "2024-01-15T00:00" in cli("read", tmp_path, CASES / "french-from-windows.csv").out


def test_a_workbook_with_notes_a_wide_sheet_and_a_long_one(cli, site):
    book = openpyxl.Workbook()
    book.active.append(["Exported by", "the control room"])
    wide, long = book.create_sheet("Flows"), book.create_sheet("Pressures")
    for column, cells in enumerate(
        zip(
            ["Date", "Heure", "F1"],
            [datetime(2024, 1, 15), time(0), "12,5"],
            [datetime(2024, 1, 15), time(1), 1.125],
            strict=True,
        )
    ):
        for row, cell in enumerate(cells):
            wide.cell(row + 3, column + 2, cell)
    for row in (
        ["sensor", "time", "value"],
        ["P1", datetime(2024, 1, 14, 23, 59, 59, 999_000), 4.1],
        ["P1", datetime(2024, 1, 15, 1), "high"],
    ):
        long.append(row)
    wide.cell(6, 2, "never"), wide.cell(6, 4, 1)
    book.save(site / "export.xlsx")
    done = cli("read", site, site / "export.xlsx")
    assert done.out == (CASES / "wide.expected").read_text().replace("1011.25", "1.125")
    assert 'line 6: in sheet "Flows", "never ?" is not a date' in done.err
    assert 'line 3: in sheet "Pressures", "high" is not a number' in done.err


def test_a_stray_quote_costs_only_its_own_row(cli, site):
    remarks = ['"pump on', "", 'pipe 6"', '"two\nlines"', '"a"b']
    rows = "".join(f"2024-01-15 0{hour}:00,{hour},{remark}\n" for hour, remark in enumerate(remarks))
    (site / "a.csv").write_text(f"time,F1,remark\n{rows}")
    done = cli("read", site, site / "a.csv")
    assert list(pd.read_csv(io.StringIO(done.out))["value"]) == [1, 2, 3]
    assert re.findall(r"line (\d): a quote", done.err) == ["2", "7"]


def test_input_past_the_limits_is_refused(cli, site):
    (site / "wide.csv").write_text("time," + ",".join(f"S{n}" for n in range(2000)) + "\n2024-01-15 00:00,1\n")
    assert "line 1: more than 2,000 columns" in cli("read", site, site / "wide.csv", code=2).err
    (site / "long.csv").write_text("time,F1\n2024-01-15 00:00,1\n" + "1" * 1_100_000)
    assert "line 3: the line is longer than" in cli("read", site, site / "long.csv", code=2).err


def test_bwdf_as_it_stands_equals_an_independent_reading(cli, outside_data):
    file = outside_data / "bwdf" / "inbox" / "InflowData.xlsx"
    table = pd.read_excel(file, index_col=0, engine="openpyxl").astype(float)
    table.index = pd.to_datetime(table.index, dayfirst=True).tz_localize("Europe/Rome", ambiguous="infer")
    expected = 3.6 * table.tz_convert("UTC").rename(columns=lambda name: name.removesuffix(" (L/s)")).dropna(how="all")
    rows = pd.read_csv(io.StringIO(cli("read", file.parents[1], file).out))
    found = rows.assign(time=pd.to_datetime(rows["time"], utc=True)).pivot(
        index="time", columns="sensor", values="value"
    )
    pd.testing.assert_frame_equal(found[expected.columns], expected, check_names=False, check_freq=False)


def test_a_few_contradictions_are_corrections_and_are_told(cli, site):
    (site / "twice.csv").write_text("time,F1\n2024-01-15 00:00,1\n2024-01-15 01:00,2\n2024-01-15 00:00,3\n")
    done = cli("read", site, site / "twice.csv")
    assert list(pd.read_csv(io.StringIO(done.out))["value"]) == [3, 2]
    assert 'line 2: line 4 gives "F1" another value for the same time, which is kept' in done.err


def test_side_sheets_change_no_reading(cli, site):
    book = openpyxl.Workbook()
    sheets = {
        "Readings": [
            ["time", "F1", "valid to"],
            *([datetime(2024, 1, 15, hour), 10, datetime.max] for hour in range(4)),
        ],
        "Totals": [["date", "F1"], [datetime(2024, 1, 15), 252]],
        "Meters": [["sensor", "installed", "diameter"], ["F1", datetime(2020, 3, 1), 150]],
        "Notes": [["Author", "Control room"], ["Exported", "01/02/2024"]],
        "Hidden": [["time", "F1"], [datetime(2024, 1, 15, 9), 99]],
    }
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book["Hidden"].sheet_state = "hidden"
    book.save(site / "export.xlsx")
    done = cli("read", site, site / "export.xlsx")
    assert list(pd.read_csv(io.StringIO(done.out))["value"]) == [10] * 4
    assert re.findall(r'in sheet "(\w+)"', done.err) == ["Meters", "Totals"]
