import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

from tests.manual import examples
from tests.onboarding.models import MODEL
from tests.sites import text_of, town_flows, works_readings
from waves import load_site


@pytest.fixture(autouse=True)
def machine(monkeypatch):
    monkeypatch.setenv("TZ", "America/Chicago")


def sensors(folder):
    return {each.id: (each.entry.measures, each.entry.unit) for each in load_site(folder).sensors}


def boundaries(folder):
    return sorted(sorted(sector.weights.items()) for sector in load_site(folder).sectors)


def line_of(folder, key):
    return re.search(rf"(?m)^{key} = .*", (folder / "site.toml").read_text())[0]


def test_from_a_french_export_to_a_report_as_the_manual_says(cli, tmp_path, monkeypatch):
    table = works_readings("2024-10-26", "2024-10-28")
    columns = {"F1": "Débit Nord (m3/h)", "T1": "Niveau château d'eau", "C1": 'Compteur "Gare"', "P1": "PT.101"}
    table = table[list(columns)].rename(columns=columns).assign(Batterie=3.6, Remarques="")
    table.index = table.index.strftime("%d/%m/%Y %H:%M").rename("Horodatage")
    (site := tmp_path / "riverside").mkdir()
    table.to_csv(site / "export.csv", sep=";", decimal=",", encoding="cp1252")
    (site / "notes.txt").write_text("Bonjour")
    before = (site / "export.csv").read_bytes()
    monkeypatch.chdir(tmp_path)

    commands = [shlex.split(line) for line in examples("docs/reference/sites.md#drafting-a-site", "sh")[0].splitlines()]
    drafted, checked, ran = (cli(*command[1:]) for command in commands)
    assert all(shlex.join(command) in drafted.out for command in commands[1:])
    assert "Copied into riverside/inbox, and left as they are: export.csv." in drafted.err
    assert [path.read_bytes() for path in (site / "export.csv", *site.glob("inbox/*"))] == [before, before]
    assert sensors(site) == {
        "Débit Nord": ("flow", "m3/h"),
        "Niveau château d'eau": ("level", "m"),
        'Compteur "Gare"': ("index", "m3"),
        "PT.101": ("pressure", "bar"),
    }
    settings = load_site(site).settings
    assert (settings.timezone, settings.language, settings.date_order) == ("Europe/Paris", "fr", "dmy")
    assert "Warnings" not in checked.out
    assert "lundi 28 octobre 2024" in text_of(Path(ran.out.strip()))
    assert "never overwritten" in cli("init", site, code=2).err


def test_a_new_folder_gets_a_template_whose_examples_are_valid(cli, tmp_path):
    cli("init", site := tmp_path / "new", "--name", 'St "X"', "--timezone", "Europe/Rome")
    assert (site / "inbox").is_dir()
    (site / "site.toml").write_text(re.sub(r"(?m)^# (?=\w+ = )", "", (site / "site.toml").read_text()))
    assert 'St "X" is valid. Sensors: 4. Sectors: 2.' in cli("check", site).out


@pytest.mark.parametrize("options", [("--timezone", "Paris"), ("--from", "nowhere"), ("--name", " ")])
def test_a_wrong_option_writes_nothing(cli, tmp_path, options):
    assert options[0] in cli("init", tmp_path / "site", *options, code=2).err
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("first", "last", "zone", "offsets", "guessed"),
    [
        ("2024-03-30", "2024-03-31 23:00", "Europe/London", False, "Europe/London"),
        ("2024-03-09", "2024-03-10 23:00", "UTC", False, "Etc/GMT+6"),
        ("2024-03-09", "2024-03-11 18:00", "America/Los_Angeles", True, "America/Los_Angeles"),
        ("2024-06-01", "2024-06-02 23:00", "Australia/Melbourne", True, "Australia/Sydney"),
    ],
)
def test_the_time_zone_and_its_last_whole_day(cli, tmp_path, first, last, zone, offsets, guessed):
    index = pd.date_range(first, last, freq="1h", tz=zone, name="time")
    pd.DataFrame({"F1": 5.0}, index if offsets else index.tz_localize(None)).to_csv(tmp_path / "export.csv")
    assert f"--day {index[24]:%Y-%m-%d}" in cli("init", tmp_path).out
    assert line_of(tmp_path, "timezone").startswith(f'timezone = "{guessed}"  # CHECK')


def test_daily_indexes_of_a_fleet_with_dates_that_are_open(cli, tmp_path):
    for day in (1, 2, 3):
        rows = "".join(f"{1000 + n},03/{day:02}/2024,{n + day * (n % 3)}\n" for n in range(1, 202))
        (tmp_path / f"day{day}.csv").write_text("Meter,Date,Index\n" + rows)
    assert 'Guessed date_order = "mdy"' in cli("init", tmp_path).err
    assert "CHECK" in line_of(tmp_path, "date_order")
    assert line_of(tmp_path, "sensors") == 'sensors = "fleet.csv"'
    site = load_site(tmp_path)
    assert [(each.entry.measures, each.entry.customer) for each in site.sensors] == [("index", True)] * 201
    assert site.sectors == []


@pytest.mark.parametrize("is_sound", [True, False])
def test_a_model_and_samples_from_elsewhere(cli, tmp_path, is_sound):
    (source := tmp_path / "source").mkdir()
    (source / "town.inp").write_text(MODEL if is_sound else MODEL.replace("a1  a2", "a1  a9"))
    town_flows(last="2024-01-01").set_axis(["Q_inlet", "Q_ab"], axis=1).assign(T=3.0).to_csv(source / "export.csv")
    said = cli("init", site := tmp_path / "site", "--from", source).err
    assert [path.name for path in site.glob("inbox/*")] == ["export.csv"]
    if is_sound:
        assert load_site(site).settings.network == "town.inp"
        assert boundaries(site) == [[("Q_ab", -1), ("T", -314.16)], [("Q_ab", 1), ("Q_inlet", 1)]]
    else:
        assert 'town.inp, line 17: there is no node "a9"' in said
        assert boundaries(site) == [[("Q_ab", 1)], [("Q_inlet", 1)]]


def test_l_town_gets_the_sectors_that_its_authors_gave_it(cli, copy_site):
    site = copy_site("ltown")
    for file in site.glob("inbox/*"):
        file.write_text("".join(file.read_text().splitlines(keepends=True)[:600]))
    expected = sensors(site), boundaries(site)
    (site / "site.toml").unlink()
    cli("init", site)
    assert (sensors(site), boundaries(site)) == expected


def test_bwdf_gets_its_flows_and_its_clock_changes(cli, copy_site):
    site = copy_site("bwdf")
    workbook = site / "inbox/InflowData.xlsx"
    pd.read_excel(workbook, engine="calamine", nrows=2200).tail(300).to_excel(workbook, index=False)
    expected = sensors(site), boundaries(site)
    (site / "site.toml").unlink()
    cli("init", site)
    assert (sensors(site), boundaries(site)) == expected
    assert load_site(site).settings.timezone == "Europe/Paris"
