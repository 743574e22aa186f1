"""A restore beside what runs: each program stops, starts again by itself, and has the restored site."""

import subprocess

import pytest

import waves
from tests.live_sites import play, wait_until
from tests.sites import COMMAND, alerts, deliver, make_site, run, town_flows
from tests.stacks import stacks
from tests.stores import Server, eventually
from waves.lake.archive import open_archive
from waves.recovery import back_up

pytestmark = pytest.mark.slow

FLOWS = town_flows(last="2024-01-22", burst="2024-01-21 03:00")
STATUS = "SELECT ?status { ?alert waves:status ?status }"


def test_the_console_and_the_feeds(cli, tmp_path):
    deliver(site := make_site(tmp_path / "town"), FLOWS)
    run(site, "2024-01-21")
    command = [COMMAND, "feeds", "run", "--site", site]
    with Server(site) as server, subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as feeds:
        try:
            assert feeds.stdout.readline() == "ready\n"
            before = server.column(STATUS)
            back_up(site, tmp_path / "shelf")
            cli("alert", site, alerts(site)[0]["id"], "--status", "dismissed")
            eventually(lambda: server.column(STATUS) != before)

            cli("restore", site, tmp_path / "shelf")
            server.wait_until_ready()
            assert feeds.stdout.readline() == "ready\n"
            assert server.column(STATUS) == before
            cli("alert", site, alerts(site)[0]["id"], "--status", "repaired")
            eventually(lambda: "repaired" in server.column(STATUS)[0].lower())
            cli("feeds", "run", "--once", "--site", site)
        finally:
            feeds.terminate()
        assert feeds.wait(60) == 0
        assert "Traceback" not in server.log.read_text()


def test_waves_up_goes_on_and_its_speed_layer_takes_up_the_readings_since(cli, tmp_path):
    deliver(site := make_site(tmp_path / "town"), FLOWS[:"2024-01-20"])
    run(site, "2024-01-20")
    early, late = FLOWS["2024-01-21":"2024-01-21 01:00"], FLOWS["2024-01-21 02:00":"2024-01-21 12:00"]
    with stacks(tmp_path, "--no-airflow") as start:
        up = start(site).ready()
        play(site, early)
        wait_until(site, "2024-01-21 01:00")
        back_up(site, tmp_path / "shelf")
        play(site, late)
        wait_until(site, "2024-01-21 12:00")
        (burst,) = alerts(site)
        cli("alert", site, burst["id"], "--status", "dismissed")

        cli("restore", site, tmp_path / "shelf")
        eventually(lambda: alerts(site) == [burst], 300)
        with open_archive(waves.load_site(site)) as archive:
            assert sum(len(table) for _, table in archive.segments()) == early.size + late.size
        assert "again" not in up.said.replace("starts again", "")
        up.press_ctrl_c()
    assert not any("Traceback" in log.read_text() for log in site.glob("var/logs/*.log"))
