import hashlib
import shutil

import pytest

from tests.sites import TOWN, commits, deliver, make_site, manifest, readings, run, text_of, town_flows
from waves.ingest import deliveries, raw

DAY = "2024-01-02"


@pytest.fixture
def site(tmp_path):
    deliver(make_site(tmp_path), town_flows(last=DAY))
    return tmp_path


@pytest.fixture
def parsed(monkeypatch):
    """The files parsed so far."""
    paths, parse = [], deliveries.parse_export
    monkeypatch.setattr(deliveries, "parse_export", lambda path, *rest: paths.append(path) or parse(path, *rest))
    return paths


def value_at_midnight(site):
    return readings(site, DAY).iloc[0]["value"]


def test_a_file_is_kept_under_its_hash_and_parsed_once(site, parsed):
    content = (site / "inbox/export.csv").read_bytes()
    run(site, DAY)
    shutil.copy(site / "inbox/export.csv", site / "inbox/copy.csv")
    (site / "inbox/export.csv").touch()
    run(site, DAY)
    assert [path.name for path in parsed] == [hashlib.sha256(content).hexdigest()]
    assert parsed[0].read_bytes() == content == (site / "inbox/export.csv").read_bytes()
    assert set(readings(site, DAY)["delivery"]) == {1}


def test_readings_outlive_the_inbox(site):
    run(site, DAY)
    shutil.rmtree(site / "inbox")
    assert run(site, DAY).readings == 48


def test_an_export_that_repeats_earlier_days_does_not_redo_them(site):
    table = town_flows(last="2024-01-03")
    deliver(site, table[:DAY])
    run(site, DAY)
    before = commits(site)
    deliver(site, table)
    assert run(site, "2024-01-03").readings == 48
    assert before.items() < commits(site).items()


def test_a_correction_wins_under_any_tag_and_can_be_undone(site):
    run(site, DAY)
    original, first = (site / "inbox/export.csv").read_bytes(), value_at_midnight(site)
    (site / "inbox/export.csv").write_text(f"time,f1 (L/s)\n{DAY} 00:00,10\n")
    assert run(site, DAY).readings == 48
    assert value_at_midnight(site) == 36
    (site / "inbox/export.csv").write_bytes(original)
    run(site, DAY)
    assert value_at_midnight(site) == first


def test_a_broken_file_is_set_aside_and_read_once_the_setting_is_given(site, parsed):
    (site / "inbox/late.csv").write_text("time,F1\n02/01/2024 00:00,5\n")
    for day in ("2024-01-01", DAY):
        report = text_of(run(site, day).report)
        assert 'File set aside inbox/late.csv, line 2: "02/01/2024 00:00" could have its day or its month' in report
    assert len(parsed) == 2
    make_site(site, head='date_order = "dmy"')
    assert "set aside" not in text_of(run(site, DAY).report)
    assert value_at_midnight(site) == 5


def test_bad_rows_are_in_the_report(site):
    (site / "inbox/more.csv").write_text(f"time,F1\n{DAY} 00:30,5\n{DAY} 01:30,five\n")
    done = run(site, DAY)
    assert done.readings == 49
    assert '1 row not fully read inbox/more.csv, line 3: "five" is not a number' in text_of(done.report)


def test_a_corrected_timezone_moves_the_readings(tmp_path):
    (make_site(tmp_path, zone="UTC") / "inbox/a.csv").write_text(f"time,F1\n{DAY} 00:00,5\n")
    run(tmp_path, DAY)
    wrong = readings(tmp_path, DAY)["time"][0]
    run(make_site(tmp_path), DAY)
    assert list(readings(tmp_path, DAY)["time"]) == [wrong - 3600 * 10**6]


def test_an_unknown_tag_is_reported_and_counts_once_declared(site, parsed):
    (site / "inbox/new.csv").write_text(f"time,F3\n{DAY} 00:00,5\n")
    assert "count once they are declared: F3" in text_of(run(site, DAY).report)
    make_site(site, TOWN.replace("[sensors]", '[sensors]\nF3 = { measures = "flow", unit = "L/s" }'))
    assert run(site, DAY).readings == 49
    assert len(parsed) == 2
    assert manifest(site, "SELECT id FROM sensors ORDER BY number") == [("F1",), ("F2",), ("F3",)]


def test_files_being_copied_are_left_for_later(site, monkeypatch):
    for name in ("a.csv.part", ".b.csv", "~$c.xlsx"):
        (site / "inbox" / name).write_text("half")
    copy = shutil.copyfileobj

    def copy_while_it_grows(source, target):
        copy(source, target)
        with (site / "inbox/export.csv").open("a") as file:
            file.write("\n")

    with monkeypatch.context() as patch:
        patch.setattr(raw.shutil, "copyfileobj", copy_while_it_grows)
        assert run(site, DAY).readings == 0
    assert run(site, DAY).readings == 48
    assert manifest(site, "SELECT name FROM deliveries") == [("inbox/export.csv",)]
