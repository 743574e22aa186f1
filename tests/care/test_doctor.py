import json
import os
import re
import shutil
import sqlite3
import sys
from contextlib import closing
from datetime import date, time
from threading import Event
from types import SimpleNamespace
from typing import get_args

import pytest

import waves
from streaming.servers.addresses import claim, log_file
from streaming.servers.ports import free_port
from streaming.servers.service import Service
from streaming.servers.supervisor import Supervisor
from tests.consoles import open_console
from tests.servers import until
from tests.sftp_servers import table
from tests.sites import TOWN, deliver, make_site, run, town_flows
from waves import clock
from waves.care import doctor
from waves.care.checks import delivery, exports, machine, runs, servers, storage
from waves.care.findings import Finding, Kind
from waves.care.programs import programs
from waves.care.stores import site_at_any_cost
from waves.delivery.outbox import open_outbox
from waves.delivery.sending import post_tests
from waves.lake import open_lake
from waves.language import LANGUAGES, phrases
from waves.runs import Recorder
from waves.timeline import HOUR

DAY = date(2024, 1, 2)
FLOWS = town_flows(last="2024-01-02")


def set_clock(patch, site, hour, day=date(2024, 1, 3)):
    patch.setattr(clock, "now", lambda: site.calendar.at(day, time(hour)))


@pytest.fixture(scope="module")
def healthy(tmp_path_factory):
    deliver(folder := make_site(tmp_path_factory.mktemp("healthy"), TOWN + '[schedule]\nengine = "duckdb"\n'), FLOWS)
    with pytest.MonkeyPatch.context() as patch:
        set_clock(patch, waves.load_site(folder), 7)
        run(folder, "2024-01-02")
    return folder


@pytest.fixture
def site(healthy, tmp_path, monkeypatch):
    """At 08:00, after a good morning. The slowest check is left to the test of it."""
    loaded = waves.load_site(shutil.copytree(healthy, tmp_path / "site"))
    set_clock(monkeypatch, loaded, 8)
    monkeypatch.setattr(machine, "sys", SimpleNamespace(executable="true"))
    return loaded


def amended(site, more):
    with (site.folder / "site.toml").open("a") as file:
        file.write(more)
    return waves.load_site(site.folder)


def faults(site, *checks):
    return [
        f"{each.kind}: {each.problem} | {each.remedy}" for each in doctor.examine(site, checks) if each.level == "fault"
    ]


def files(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def test_a_healthy_site_is_left_as_it_is_and_no_run_is_waited_for(site, cli):
    with open_lake(site):
        before = files(site.folder)
        assert cli("doctor", site.folder).out.endswith("Nothing is wrong.\n")
        status = json.loads(cli("status", site.folder, "--format", "json").out)
        text = " ".join(cli("status", site.folder).out.split())
        assert files(site.folder) == before
    assert (status["up"], status["published_day"], status["troubles"]) == (False, "2024-01-02", [])
    assert "waves up not running" in text and "This morning done at 07:00" in text and "2024-01-02/index.html" in text


def test_a_new_site_and_no_site(tmp_path, cli):
    assert "A site is a folder" in cli("doctor", tmp_path, code=2).err
    assert "No reading has come yet" in cli("doctor", make_site(tmp_path), code=1).out
    assert "nothing yet" in cli("status", tmp_path).out
    assert not (tmp_path / "var").exists()


def test_broken_settings_hide_neither_the_status_nor_other_faults(site, cli):
    (site.folder / "site.toml").write_text('name = "Town"\ntimezone = ')
    (site.var / "journal.sqlite").write_bytes(b"junk" * 1000)
    found = json.loads(cli("doctor", site.folder, "--format", "json", code=1).out)
    assert [each["kind"] for each in found if each["level"] == "fault"] == ["settings", "store"]
    assert "line 2" in found[0]["problem"] and all(each["remedy"] for each in found)
    assert "2024-01-02/index.html" in cli("status", site.folder).out
    assert site_at_any_cost(site.folder / "site.toml")[0].folder == site.folder


def test_a_check_that_fails_or_hangs_hides_no_other(site, monkeypatch):
    def fails(site):
        yield Finding("disk", "Found first.", "Mend it.")
        raise KeyError("oops")

    monkeypatch.setattr(doctor, "PATIENCE_S", 0.5)
    over = Event()
    found = faults(site, lambda site: [over.wait()], fails)
    over.set()
    assert [each.split(":")[0] for each in found] == ["disk", "unchecked", "unchecked"]
    assert "no answer" in found[1] and "oops" in found[2]


def test_what_the_machine_lacks_is_a_fault_only_where_it_is_needed(site, monkeypatch):
    monkeypatch.setenv("PATH", str(site.folder))
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setattr(machine, "find_spec", lambda name: None)
    monkeypatch.setattr(machine, "sys", sys)
    (site.folder / "weasyprint.py").write_text("raise OSError('no Pango')")
    monkeypatch.setenv("PYTHONPATH", str(site.folder))
    checks = [machine.java, machine.extras, machine.pdf, *doctor.quick_checks()]
    assert {"java", "redis", "airflow_extra", "pdf"} <= {each.kind for each in doctor.examine(site, checks)}
    assert faults(site, *checks) == []
    with claim(site):
        (site.var / "airflow").mkdir()
    assert {each.split(":")[0] for each in faults(site, *checks)} == {"java", "redis", "airflow_extra", "stopped"}


def test_a_full_disk_and_a_var_that_cannot_be_written(site, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda place: SimpleNamespace(free=200_000_000))
    assert "Only 0.2 GB are free" in faults(site, machine.disk)[0]
    # Root, who runs the tests in a container, may write anywhere.
    monkeypatch.setattr(os, "access", lambda path, mode: path.name != "journal.sqlite")
    assert "journal.sqlite cannot be written" in faults(site, machine.rights)[0]
    shutil.rmtree(site.var)
    site.var.symlink_to("unmounted")
    assert "is not a folder" in faults(site, machine.rights)[0]


def test_stores_that_are_newer_or_damaged(site):
    with closing(sqlite3.connect(site.var / "runs.sqlite")) as record:
        record.execute("PRAGMA user_version = 99")
    with (site.var / "lake/manifest.sqlite").open("r+b") as manifest:
        manifest.seek(3 * 4096)
        manifest.write(b"\xff" * 4096)
    newer, damaged = faults(site, storage.formats, storage.integrity)
    assert "runs.sqlite is in format 99" in newer
    assert "manifest.sqlite is damaged" in damaged and "move var/lake away" in damaged


def test_exports_that_stop_and_a_run_that_does_not_start(site, monkeypatch):
    set_clock(monkeypatch, site, 5, date(2024, 1, 4))
    assert faults(site, exports.freshness, runs.mornings) == []
    set_clock(monkeypatch, site, 8, date(2024, 1, 4))
    stale, missing = faults(site, exports.freshness, runs.mornings)
    assert "last readings are of 2024-01-02" in stale and "was due at 06:00, and has not started" in missing
    deliver(site.folder, town_flows("2024-01-03", "2024-01-03"), "new.csv")
    assert faults(site, exports.freshness) == []


def test_silent_sensors_files_set_aside_and_a_broken_rule(site, monkeypatch):
    set_clock(monkeypatch, site, 10, date(2024, 1, 4))
    deliver(site.folder, town_flows("2024-01-03", "2024-01-03")["F1"], "new.csv")
    for n in range(8):
        (site.inbox / f"portal-{n}.csv").write_text(f"<html>Service unavailable {n}</html>")
    (site.folder / "rules.waves").write_text("nonsense here")
    run(site.folder, "2024-01-03")
    silent, *aside, rule = faults(site, exports.silence, exports.set_aside, runs.rules)
    assert "1 of 2 sensors gave no usable reading on 2024-01-03: F2." in silent
    assert len(aside) == 6 and "inbox/portal-7.csv" in aside[0] and "3 more" in aside[-1]
    assert "rules.waves, line 1" in rule
    assert [(each.kind, each.level) for each in runs.mornings(site)] == [("run_late", "note")]
    for file in site.inbox.glob("portal*"):
        file.unlink()
    assert faults(site, exports.set_aside) == []


def test_servers_that_the_site_names_and_their_secrets(site, monkeypatch):
    port = free_port()
    site = amended(
        site,
        f'[triplestore]\nurl = "http://127.0.0.1:{port}/waves"\nuser = "waves"\n'
        f'[airflow]\nurl = "http://127.0.0.1:{port}"\n'
        f'[mail]\nhost = "127.0.0.1"\nport = {port}\nfrom = "waves@example.org"\nuser = "waves"\n'
        f'[[recipients]]\nemail = "duty@example.org"\n' + table(port=port, user="waves"),
    )
    checks = delivery.secrets, servers.airflow, servers.triplestore, delivery.mail, exports.sftp
    assert [each.split(":")[0] for each in faults(site, *checks)] == [*["secret"] * 3, "airflow"]
    for name in ("TRIPLESTORE", "MAIL", "SFTP"):
        monkeypatch.setenv(f"WAVES_{name}_PASSWORD", "hunter2")
    found = faults(site, *checks)
    assert [each.split(":")[0] for each in found] == ["airflow", "triplestore", "mail", "collect"]
    assert all(str(port) in each and "hunter2" not in each for each in found)


def test_a_stuck_outbox(site, monkeypatch):
    mail = f'[mail]\nhost = "127.0.0.1"\nport = {free_port()}\nfrom = "waves@example.org"\n'
    site = amended(site, mail + '[[recipients]]\nemail = "duty@example.org"\n')
    with open_outbox(site.var) as outbox:
        post_tests(outbox, site)
    assert faults(site, delivery.outbox) == []
    later = clock.now() + HOUR
    monkeypatch.setattr(clock, "now", lambda: later)
    assert "Messages wait to be sent: 1" in faults(site, delivery.outbox)[0]


class Sleeper(Service):
    def prepare(self):
        return ["sh", "-c", "echo ready; exec sleep 600"]


def test_a_program_that_keeps_failing_is_told_with_its_log(tmp_path, cli):
    site = waves.load_site(make_site(tmp_path))
    log_file(site, "live-9").parent.mkdir(parents=True)
    (old := log_file(site, "live-9").with_suffix(".lock")).touch()
    os.utime(old, (1, 1))
    worker = Sleeper("Worker 1", log_file(site, "live-1"))
    with claim(site), Supervisor() as supervisor:
        supervisor.start([worker])
        assert [(each.name, each.state) for each in programs(site)] == [("live-1", "running")]
        worker.kill()
        assert "live-1 is down" in faults(site, servers.running)[0]
        until(lambda: supervisor.tend() or worker.kill() or programs(site)[0].state == "failing", 30)
        (found,) = faults(site, servers.running)
        assert "has failed 3 times in ten minutes" in found and str(worker.log) in found
        assert f"failing see {worker.log}" in " ".join(cli("status", site.folder).out.split())


def test_the_console_gives_details_to_admins_only_and_waits_for_no_check(site, monkeypatch):
    with pytest.raises(OSError), Recorder(site, DAY, DAY, "duckdb").step("ingest"):
        raise OSError("<b>/srv/secret</b> is full")
    over = Event()
    monkeypatch.setattr("waves.care.rounds.COSTLY", (lambda site: [] if over.wait() else None,))
    with open_console(site.folder) as console:
        viewer, admin = console.signed_in("viewer"), console.signed_in("admin")
        assert viewer.get("/api/system").json()["checking"]
        assert "Checking…" in viewer.get("/system").text
        over.set()
        until(lambda: not viewer.get("/api/system").json()["checking"])
        assert "A run did not finish" in viewer.get("/system").text
        for path in ("/system", "/api/system", "/api/runs"):
            assert "/srv/secret" in admin.get(path).text
            assert not re.search(f"/srv/secret|{site.folder}", viewer.get(path).text)
        assert not re.search("<b>|>Details<", admin.get("/system").text)

        file = site.folder / "site.toml"
        customer = '[sensors]\nHome = { measures = "volume", unit = "m3", customer = true }'
        file.write_text(file.read_text().replace("[sensors]", customer))
        console.look()
        for path in ("/", "/system", "/api/system", "/api/runs"):
            assert "/srv/secret" not in admin.get(path).text
            assert "/srv/secret" in console.signed_in("admin", customers=True).get(path).text
        until(lambda: not viewer.get("/api/system").json()["checking"])


def test_each_kind_of_finding_has_a_title():
    assert all(f"system_finding_{kind}" in phrases(code) for kind in get_args(Kind) for code in LANGUAGES)
