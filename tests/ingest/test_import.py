"""Large files and long histories, at a small scale."""

import sqlite3

import pandas as pd
import pytest

from tests.sites import deliver, make_site, manifest, readings, town_flows
from waves.ingest import deliveries, inbox
from waves.ingest.formats import delimited
from waves.lake import spool
from waves.resources import SQL


def test_an_import_resumes_where_it_stopped(cli, tmp_path, monkeypatch):
    site, table = make_site(tmp_path / "site"), town_flows(last="2024-01-05")
    (archive := tmp_path / "archive").mkdir()
    for day, part in table.groupby(table.index.date):
        part.to_csv(archive / f"{day}.csv")
    parsed, parse = [], deliveries.parse_export

    def interrupted(path, name, *rest):
        parsed.append(name[-6:-4])
        if len(parsed) == 4:
            raise KeyboardInterrupt
        return parse(path, name, *rest)

    monkeypatch.setattr(inbox, "_FILES_A_COMMIT", 2)
    monkeypatch.setattr(deliveries, "parse_export", interrupted)
    cli("import", site, archive, code=130)
    assert "The lake has 240 readings, from 2024-01-01 to 2024-01-05." in cli("import", site, archive).out
    assert parsed == ["01", "02", "03", "04", "03", "04", "05"]
    assert list(readings(site, "2024-01-01", "2024-01-05")["value"]) == list(table.stack())


def test_every_row_is_kept_or_listed_with_its_line(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_CHUNK", 500)
    lines = town_flows(last="2024-01-10").to_csv().splitlines()
    damage = ("{},1,2", "x{}", "{}x")
    spoilt = {n: damage[n % 3].format(lines[n - 1]) for n in range(5, len(lines), 7)}
    text = "\n".join(spoilt.get(n, line) for n, line in enumerate(lines, start=1))
    (make_site(tmp_path) / "inbox/a.csv").write_text(text + "\n\nTotal,1,2\n")
    assert f"Rows: 240 read = {240 - len(spoilt)} kept + {len(spoilt)} set aside." in cli("import", tmp_path).out
    listed = pd.read_csv(tmp_path / "var/lake/set-aside/1.csv")
    assert list(listed["line"]) == list(spoilt)
    causes = ("more cells", "not a date", "not a number")
    assert all(causes[line % 3] in cause for line, cause in listed.itertuples(index=False))


@pytest.mark.parametrize(
    ("first", "last", "found"),
    [
        ("01/02/2024 {}:{:02},1", "01/13/2024 00:00,1", "2024-01-02T"),
        ('2024-01-02 {}:{:02},"1,250"', "2024-01-03,0.5", "1250.0"),
    ],
    ids=["month first", "thousands"],
)
def test_the_last_row_can_settle_how_the_first_is_read(cli, tmp_path, first, last, found):
    rows = [first.format(*divmod(minute, 60)) for minute in range(300)]
    (make_site(tmp_path) / "a.csv").write_text("\n".join(["time,F1", *rows, last, ""]))
    assert found in cli("read", tmp_path, tmp_path / "a.csv").out.splitlines()[1]


def test_a_day_too_large_for_one_slice_is_merged_with_its_correction(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "_SLICE", 100)
    monkeypatch.setattr(spool, "_PIECE", 37)
    table = town_flows(last="2024-01-02", step="5min")
    deliver(make_site(tmp_path), table.sample(frac=1, random_state=0))
    cli("import", tmp_path)
    before = dict(manifest(tmp_path, "SELECT * FROM reading_days"))
    table.iloc[400, 0] += 1
    deliver(tmp_path, table[100:], "later.csv")
    cli("import", tmp_path)
    found = readings(tmp_path, "2024-01-01", "2024-01-02")
    assert list(found["value"]) == list(table.stack())
    assert list(found.index[found["delivery"] == 2]) == [800]
    assert [day for day, revision in manifest(tmp_path, "SELECT * FROM reading_days") if before[day] != revision] == [
        "2024-01-02"
    ]
    assert len(manifest(tmp_path, "SELECT * FROM reading_files")) > 10


def test_a_manifest_of_format_1_is_migrated(cli, tmp_path):
    (make_site(tmp_path) / "var/lake").mkdir(parents=True)
    with sqlite3.connect(tmp_path / "var/lake/manifest.sqlite") as old:
        old.executescript((SQL / "migrations/manifest/001_create.sql").read_text() + "PRAGMA user_version = 1;")
        columns = "name, sha256, received_at, run_day, timezone"
        old.execute(f"INSERT INTO deliveries ({columns}) VALUES ('a', 'b', 0, '', 'Europe/Paris')")
    old.close()
    deliver(tmp_path, town_flows(last="2024-01-01"))
    cli("import", tmp_path)
    assert manifest(tmp_path, "SELECT name, rows FROM deliveries") == [("a", None), ("inbox/export.csv", 24)]


def values_after(cli, site, files, head=""):
    for name, text in files.items():
        (make_site(site, head=head) / "inbox" / name).write_text(f"time,F1\n{text}\n")
    cli("import", make_site(site, head=head))
    return list(readings(site, "2024-02-01")["value"])


def test_a_file_that_is_read_late_keeps_its_place_even_once_it_has_left_the_inbox(cli, tmp_path):
    first = {"a.csv": "01/02/2024 00:00,99\n01/02/2024 01:00,5", "b.csv": "2024-02-01 00:00,10"}
    assert values_after(cli, tmp_path, first) == [10]
    (tmp_path / "inbox/a.csv").unlink()
    assert values_after(cli, tmp_path, {}, 'date_order = "dmy"') == [10, 5]


def test_a_correction_can_bring_the_first_file_back_but_moving_that_one_does_not(cli, tmp_path):
    assert values_after(cli, tmp_path, {"1.csv": "2024-02-01,10", "2.csv": "2024-02-01,99"}) == [99]
    (tmp_path / "inbox/1.csv").rename(tmp_path / "inbox/old.csv")
    assert values_after(cli, tmp_path, {}) == [99]
    assert values_after(cli, tmp_path, {"3.csv": "2024-02-01,10"}) == [10]


def test_a_repeated_hour_can_come_in_two_files(cli, tmp_path):
    for name, hours in (("a.csv", ("01:30", "02:00", "02:30")), ("b.csv", ("02:00", "02:30", "03:00"))):
        (make_site(tmp_path) / "inbox" / name).write_text(
            "time,F1\n" + "".join(f"2024-10-27 {each},1\n" for each in hours)
        )
    assert "The lake has 6 readings" in cli("import", tmp_path).out
