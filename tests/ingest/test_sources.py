"""[[sources]], and sheets whose sensors are not simply in the header."""

import io

import openpyxl
import pandas as pd
import pytest

from tests.sites import WORKS, make_site, readings, run

EXPECTED = [("F1", "2024-01-15T08:00:00+01:00", 1250.0, "good"), ("F1", "2024-01-15T09:00:00+01:00", 13.0, "good")]
DESCRIBED = {
    "no header": (
        "header = 0\ntime = 2\nsensor = 1\nvalue = 4",
        "F1,2024-01-15 08:00,7,1250\nF1,2024-01-15 09:00,7,13\n",
    ),
    "renamed": (
        'time = "Zeit"\ncolumns = { "Durchfluss (L/h)" = "F1" }',
        "Bericht\nZeit;Durchfluss (L/h);F2\n15.01.2024 08:00;1250000;1\n15.01.2024 09:00;13000;2\n",
    ),
    "one sensor": (
        'tag = "F1"\nvalue = "avg"\nunit = "L/h"',
        "time,min,avg\n2024-01-15 08:00,1,1250e3\n2024-01-15 09:00,1,13e3\n",
    ),
    "a format": (
        'time = ["y", "n", "h"]\ntime_format = "%y %j %H"\ntimezone = "UTC"',
        "y,n,h,F1\n24,015,7,1250\n24,015,8,13\n",
    ),
    "thousands": ('decimal = "."', "time\tF1\n2024-01-15 08:00\t1,250\n2024-01-15 09:00\t13\n"),
    "two entries": (
        'timezone = "UTC"\n[[sources]]\nfiles = "a.*"\nmissing = [7]',
        "time,F1\n2024-01-15 07:00,1250\n2024-01-15 07:30,7.0\n2024-01-15 08:00,13\n",
    ),
    "separator": ('separator = "#"\nencoding = "utf-8"', "time#F1\n2024-01-15 08:00#1250\n2024-01-15 09:00#13\n"),
    "markers": (
        'quality = "code"\nmissing = ["Err", 0]\nflags = { good = [1] }',
        "time,F1,code\n2024-01-15 08:00,1250,1\n2024-01-15 08:20,ERR,1\n2024-01-15 08:40,0,1\n2024-01-15 09:00,13,1\n",
    ),
    "side by side": (
        'time = 1\ntag = "F1"\nvalue = 2\n[[sources]]\nfiles = "a.csv"\ntime = 3\ntag = "F1"\nvalue = 4',
        "time,x,time,x\n2024-01-15 08:00,1250,2024-01-15 09:00,13\n",
    ),
}
DETECTED = {
    "F1_2024-01-15.csv": "Date;Débit (m3/h)\n15 janv. 2024 à 8h00;1 250\nlundi 15 janvier 2024 09:00;13\n",
    "title.csv": "Capteur : F1\n\ntime,value\n45306.3333333,1250\n45306.375,13\n",
    "hours.csv": "Date;Heure;F1;Q2\n15/01/2024;8;1250;1,5\n15/01/2024;9;13;2,5\n",
    "parts.csv": "Year,Month,Day,Hour,F1\n2024,1,15,8,1250\n2024,1,15,9,13\n",
    "fractions.csv": "Date;Time;F1\n45306;0,333333;1250\n45306;0,375;13\n",
    "nanoseconds.csv": "ts,F1\n1705302000000000000,1250\n1705305600000000,13\n",
    "zones.csv": "time,F1\nMon Jan 15 07:00:00 UTC 2024,1250\n2024-01-15T09:00+01:00[Europe/Paris],13\n",
}


def read(cli, site, name, text, code=0):
    (site / "inbox" / name).write_text(text, encoding="utf-8")
    done = cli("read", site, site / "inbox" / name, code=code)
    rows = [] if code else pd.read_csv(io.StringIO(done.out)).drop(columns="unit").itertuples(index=False, name=None)
    return list(rows), done.err


def described(folder, keys):
    return make_site(folder, f'{WORKS}\n[[sources]]\nfiles = "*.CSV"\n{keys}\n')


@pytest.mark.parametrize("case", DESCRIBED)
def test_a_source_settles_what_detection_cannot(cli, tmp_path, case):
    keys, text = DESCRIBED[case]
    assert read(cli, described(tmp_path, keys), "a.csv", text) == (EXPECTED, "")


@pytest.mark.parametrize("name", DETECTED)
def test_detected(cli, tmp_path, name):
    assert read(cli, make_site(tmp_path, WORKS), name, DETECTED[name])[0] == EXPECTED


@pytest.mark.parametrize(
    ("text", "tags"),
    [
        ("time,Flow North,Meter 7\n{},3.5,100.25", ["Flow North", "Meter 7"]),
        ("Station,Parameter,Time,Value\nA,Flow,{0},3\nB,Flow,{0},3", ["A Flow", "B Flow"]),
        ("Station,Time,Flow (L/s),Pressure\nA,{},3,4", ["A Flow (L/s)", "A Pressure"]),
        ("Site;Date;Valeur\nNord;{};0,5", ["Nord"]),
        ("time,value\n{},1", ["North"]),
    ],
)
def test_the_tags_of_sensors_that_are_not_declared(cli, tmp_path, text, tags):
    _, messages = read(cli, make_site(tmp_path), "North 20240115.csv", text.format("2024-01-15 08:00") + "\n")
    assert [line.split('"')[1] for line in messages.splitlines()] == tags


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('value = "Valu"', 'a.csv, line 1: there is no column "Valu", which [[sources]] names for this file. Did you'),
        ("header = 9", "a.csv, line 9: this line is blank"),
        ('time_format = "%d.%m.%Y"', 'line 2: "2024-01-15" is not a date and time. It does not fit time_format'),
        ('time_format = "dd/mm/yyyy"', "site.toml, line 20: sources.time_format: "),
        ('encoding = "rot13"', "is not an encoding"),
        ('tag = "F1"\nsensor = 1', "give one of sensor"),
        ('decimals = ","', 'Did you mean "decimal"?'),
    ],
)
def test_a_mistake_in_a_source(cli, tmp_path, keys, message):
    assert message in read(cli, described(tmp_path, keys), "a.csv", "sensor,time,Value\nF1,2024-01-15,1\n", code=2)[1]


def test_a_sheet_or_a_file_can_be_ignored(cli, tmp_path):
    book = openpyxl.Workbook()
    for name, hour in (("Forecast", 8), ("Readings", 9)):
        for row in (["time", "F1"], [f"2024-01-15 {hour}:00", 13]):
            (book[name] if name in book else book.create_sheet(name)).append(row)
    site = described(tmp_path, 'ignore = true\n[[sources]]\nfiles = "*.xlsx"\nsheet = "forecast"\nignore = true')
    book.save(site / "inbox/a.xlsx")
    (site / "inbox/notes.csv").write_text("no readings")
    assert "set aside" not in run(site, "2024-01-15").report.read_text()
    assert len(readings(site, "2024-01-15")) == 1


def test_an_edited_source_reads_the_raw_files_again_even_after_a_mistake(cli, tmp_path):
    (described(tmp_path, 'decimal = ","') / "inbox/a.csv").write_text(DESCRIBED["thousands"][1])
    cli("import", tmp_path)
    (tmp_path / "inbox/a.csv").unlink()
    for keys, values in (('decimal = ","', [1.25, 13]), ('value = "none"', []), ('decimal = "."', [1250, 13])):
        cli("import", described(tmp_path, keys))
        assert list(readings(tmp_path, "2024-01-15")["value"]) == values


def test_files_named_after_their_sensors_count_even_if_they_are_alike(cli, tmp_path):
    for name in ("F1.csv", "F2.csv"):
        (make_site(tmp_path) / "inbox" / name).write_text("time,value\n2024-01-15 08:00,0\n")
    cli("import", tmp_path)
    assert list(readings(tmp_path, "2024-01-15")["sensor"]) == ["F1", "F2"]
