import os
from datetime import UTC, date, datetime, time

import pytest

import waves
from tests.sites import TOWN, deliver, make_site, text_of, town_flows
from waves import clock
from waves.schedule import Morning

TABLE = town_flows(last="2024-01-02", step="15min")


@pytest.fixture
def morning(tmp_path):
    deliver(make_site(tmp_path, TOWN + '[schedule]\nengine = "duckdb"'), TABLE[:"2024-01-01"], "first.csv")
    return Morning(waves.load_site(tmp_path), date(2024, 1, 2))


@pytest.fixture
def it_is(morning, monkeypatch):
    def set_clock(hour, minute):
        at = morning.site.calendar.at(date(2024, 1, 3), time(hour, minute))
        monkeypatch.setattr(clock, "now", lambda: at)
        return at

    return set_clock


def finish(morning):
    morning.ingest(), morning.replay(), morning.publish()
    return morning.report()


def test_a_run_is_for_the_local_day_before_its_launch(morning):
    assert Morning.launched_at(datetime(2024, 1, 2, 23, 30, tzinfo=UTC), morning.site).day == date(2024, 1, 2)


def test_it_waits_until_each_sensor_has_reached_its_last_reading(morning, it_is):
    it_is(6, 0)
    assert not morning.may_start()
    deliver(morning.site.folder, TABLE["F1"], "one.csv")
    deliver(morning.site.folder, TABLE["F2"][:-1], "nearly.csv")
    assert not morning.may_start()
    deliver(morning.site.folder, TABLE["F2"][-1:], "last.csv")
    assert morning.may_start()


def test_a_sensor_that_was_already_silent_is_not_waited_for(tmp_path, it_is):
    it_is(6, 0)
    deliver(site := make_site(tmp_path / "other"), TABLE["F1"])
    assert Morning(waves.load_site(site), date(2024, 1, 2)).may_start()


def test_at_the_cutoff_it_goes_on_and_the_report_says_so(morning, it_is):
    deliver(morning.site.folder, TABLE["F1"], "one.csv")
    it_is(7, 29)
    assert not morning.may_start()
    it_is(7, 30)
    assert morning.may_start()
    assert "Exports were incomplete: 1 sensor had not reported" in text_of(finish(morning))


def test_the_deadline(morning, it_is):
    written = it_is(8, 59) / 1e6
    assert not morning.is_delivered()
    os.utime(report := finish(morning), (written, written))
    it_is(9, 0)
    assert morning.is_delivered()
    report.unlink()
    with pytest.raises(waves.WavesError, match="the report of 2024-01-02 was not ready at 09:00"):
        morning.is_delivered()
    assert "This report missed its 09:00 deadline." in text_of(finish(morning))
