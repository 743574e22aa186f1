from contextlib import suppress
from datetime import date

import pytest

import waves
from tests.receivers import Hook, recipient, text
from tests.sites import TOWN, make_site
from waves import clock
from waves.care.watch import keeping_watch
from waves.report.editions import report_path, store_editions
from waves.report.summary import Summary, store_summary
from waves.runs import Recorder
from waves.schedule import Morning

DAY = date(2024, 1, 20)


@pytest.fixture
def site(tmp_path, box):
    return waves.load_site(make_site(tmp_path, TOWN + box.settings + recipient("duty@example.org", receives="late")))


@pytest.fixture
def told(site, box, cli, it_is):
    """What cron has sent by then."""

    def at(time):
        it_is(f"2024-01-21 {time}")
        cli("outbox", "send", site.folder)
        return [" ".join(text(mail).split()) for mail in box.received]

    return at


def report_on(site, day):
    counts = dict.fromkeys(("awaited", "files_set_aside", "unjudged"), 0)
    empty = {"alerts": [], "silent": [], "failed_rules": [], "doubts": {}, "learnt_on": None}
    store_summary(site, Summary(day=day, written_at=clock.now(), has_data=True, **counts, **empty))
    store_editions(site, day, {("en", False): "", ("en", True): ""})


def step(site, name):
    return Recorder(site, DAY, DAY, "duckdb", "scheduled").step(name)


def test_airflow_is_down(site, it_is, told, box):
    it_is("2024-01-20 06:10")
    report_on(site, date(2024, 1, 19))
    with (site.folder / "site.toml").open("a") as settings, Hook() as gone:
        settings.write(f'[airflow]\nurl = "http://127.0.0.1:{gone.port}"\n')
    assert told("08:59") == []
    (notice,) = told("09:00")
    assert "was due at 06:00, and never started. Airflow is down" in notice and "/system" in notice
    assert told("11:00") == [notice] and box.received[0]["Subject"] == "[Town] 20 Jan: No report at 09:00"


def test_a_failed_step_is_told_by_the_scheduler_and_not_again_by_the_watch(site, it_is, told, box):
    it_is("2024-01-21 07:30")
    with step(site, "wait") as attempt:
        attempt.awaited = site.sensors[:1]
    with suppress(waves.WavesError), step(site, "replay"):
        raise waves.WavesError("Java is missing.")
    it_is("2024-01-21 09:00")
    with pytest.raises(waves.WavesError, match="not ready"):
        Morning(site, DAY).is_delivered()
    assert len(box.received) == 1
    (notice,) = told("09:05")
    assert (
        "“replay”, begun at 07:30, failed. Cause: Java is missing. The exports of 1 sensor are missing (F1)" in notice
    )


def test_a_run_that_is_slow(site, it_is, told):
    it_is("2024-01-21 06:00")
    with step(site, "replay"):
        assert "still at work: the step “replay” began at 06:00" in told("09:00")[0]


def test_a_new_site_is_not_late_until_its_run_fails(site, it_is, told):
    assert told("14:00") == []
    report_on(site, date(2024, 1, 19))
    with suppress(OSError), step(site, "ingest"):
        assert told("14:01") == []
        raise OSError("Read-only file system")
    assert "Read-only file system" in told("14:02")[0]


@pytest.mark.parametrize("days", [[date(2019, 1, 1)], [date(2024, 1, 19), DAY]], ids=["history", "in time"])
def test_no_false_notice(site, it_is, told, days):
    it_is("2024-01-21 06:10")
    for day in days:
        report_on(site, day)
    assert told("09:00") == []


@pytest.mark.parametrize("teller", ["watch", "scheduler", "cron"])
def test_a_damaged_journal_fails_the_run_and_does_not_hold_back_the_notice(tmp_path, box, it_is, cli, teller):
    site = waves.load_site(make_site(tmp_path, TOWN + box.settings + recipient("duty@example.org")))
    it_is("2024-01-21 07:30")
    with suppress(waves.WavesError), step(site, "publish"):
        raise waves.WavesError("the journal is damaged.")
    (site.var / "journal.sqlite").write_bytes(b"junk" * 1000)
    it_is("2024-01-21 09:00")
    if teller == "watch":
        with keeping_watch(site):
            box.wait_for(1)
    elif teller == "scheduler":
        with pytest.raises(waves.WavesError):
            Morning(site, DAY).is_delivered()
    else:
        assert "journal.sqlite" in cli("outbox", "send", site.folder, code=1).err
    (notice,) = box.received
    assert "the journal is damaged" in text(notice)


def test_a_report_whose_page_could_not_be_written_is_late(site, it_is, told):
    it_is("2024-01-21 07:30")
    with suppress(OSError), step(site, "report"):
        report_on(site, DAY)
        report_path(site, DAY).unlink()
        raise OSError("Read-only file system")
    assert ["Read-only file system" in notice for notice in told("09:00")] == [True]
