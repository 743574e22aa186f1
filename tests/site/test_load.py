from datetime import date

import pytest

import waves
from tests.sites import TOWN, make_site
from waves.site.units import conversion

SENSOR = '[sensors]\nF1 = { measures = "flow", unit = "m3/h" }\n'

MISTAKES = [
    ("[sensors]\nF1 = { measures = flow }", 5, "not valid TOML"),
    ('langage = "fr"', 4, 'Did you mean "language"'),
    (SENSOR + 'F2 = { mesures = "flow", unit = "m3/h" }', 6, 'Did you mean "measures"'),
    (SENSOR + 'F2 = { measures = "flow" }', 6, "sensors.F2.unit: this key is required"),
    (SENSOR + 'F2 = { measures = "speed", unit = "m/s" }', 6, "must be 'flow', 'pressure'"),
    (SENSOR + 'P1 = { measures = "pressure", unit = "L/s" }', 6, '"L/s" is not a unit of pressure'),
    (SENSOR + '"f 1" = { measures = "flow", unit = "m3/h" }', 6, 'could not tell it from "F1"'),
    (SENSOR + 'F2 = { measures = "flow", unit = "m3/h", sector = "X" }', 6, 'no sector "X"'),
    (SENSOR + '[sectors.North]\n# in = []\nout = ["F1"]\nin = ["F11"]', 9, 'Did you mean "F1"'),
    (SENSOR + '[sectors.North]\nin = ["F1"]\nout = ["F1"]', 6, "listed twice"),
    (SENSOR + "[sectors.North]\ntanks = { F1 = { area_m2 = 5 } }", 7, "Name a sensor of level"),
    (SENSOR + '[sectors]\nN = [{ in = ["F1"] }, { in = ["F1"], from = 2024-01-01 }]', 7, "two entries overlap"),
    (SENSOR + '[sectors]\nN = { in = ["F1"], from = 2024-02-01, until = 2024-01-01 }', 7, "until must come after"),
    (SENSOR + '[[sectors.N]]\nuntil = 2024-01-01\n[[sectors.N]]\nuntil = "soon"', 9, '"soon" is not a date'),
    ('[schedule]\nstart = "8h"', 5, "not a time of day"),
    ('[schedule]\nstart = "08:00"', 4, "come in that order"),
    (SENSOR + "F2 = []", 6, "the list is empty"),
    (SENSOR + 'date_order = "dmy"', 6, "belongs at the top"),
    (SENSOR + 'PLC.F2 = { measures = "flow", unit = "m3/h" }', 6, "quote it"),
    ('network = "town.inp"', 4, 'no file "town.inp"'),
]


@pytest.mark.parametrize(("body", "line", "cause"), MISTAKES, ids=[case[2] for case in MISTAKES])
def test_a_mistake_is_named_with_its_line(cli, tmp_path, body, line, cause):
    message = cli("check", make_site(tmp_path, body), code=2).err
    assert f"site.toml, line {line}: " in message
    assert cause in message


def test_a_missing_site_and_an_unknown_zone(cli, tmp_path):
    assert "site.toml: no such file" in cli("run", tmp_path, code=2).err
    assert 'line 2: timezone: "Paris" is not a time zone' in cli("run", make_site(tmp_path, zone="Paris"), code=2).err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_a_site_saved_on_windows(tmp_path, encoding):
    (tmp_path / "site.toml").write_text('name = "Évry"\ntimezone = "UTC"\n', encoding, newline="\r\n")
    assert waves.load_site(tmp_path).name == "Évry"


def test_a_fleet_is_listed_in_a_csv(cli, tmp_path):
    make_site(tmp_path, 'sensors = "fleet.csv"')
    rows = "id;measures;unit;customer;aliases;until\nC1;index;L;true;c-1|c_1;2024-05-01\nC2;Index;m3;FAUX;;\n"
    (tmp_path / "fleet.csv").write_text(rows)
    first, second = waves.load_site(tmp_path).sensors
    assert (first.entry.customer, first.entry.aliases, second.entry.customer) == (True, ("c-1", "c_1"), False)
    (tmp_path / "fleet.csv").write_text(rows + "C3;index;bar\n")
    assert "fleet.csv, line 4: " in cli("check", tmp_path, code=2).err


def test_a_dated_change_keeps_the_version_of_earlier_days(tmp_path):
    before = waves.load_site(make_site(tmp_path / "a"))
    dated = 'South = [{ in = ["F2"], until = 2024-01-10 }, { in = ["F1"], from = 2024-01-10, until = 9999-12-31 }]'
    after = waves.load_site(make_site(tmp_path / "b", TOWN.replace('South = { in = ["F2"] }', dated)))
    assert [before.version(day) == after.version(day) for day in (date(2024, 1, 9), date(2024, 1, 10))] == [True, False]


@pytest.mark.parametrize(
    ("unit", "measure", "value", "stored"),
    [
        ("l/s", "flow", 5, 18),
        ("m³/j", "flow", 48, 2),
        ("Ml/d", "flow", 2.4, 100),
        ("Mgal/d", "flow", 1, 157.725491),
        ("mL/min", "flow", 1000, 0.06),
        ("kPa", "pressure", 410, 4.1),
        ("m", "pressure", 10, 0.980665),
        ("mCE", "pressure", 10, 0.980665),
        ("cm", "level", 250, 2.5),
        ("°F", "temperature", 50, 10),
    ],
)
def test_units(unit, measure, value, stored):
    found = conversion(unit, measure)
    assert value * found.scale + found.offset == pytest.approx(stored)


@pytest.mark.parametrize("unit", ["", "bar", "9**9**9", "m3/", "nan", "°C/s", "e9"])
def test_what_is_no_flow_unit(unit):
    assert conversion(unit, "flow") is None
