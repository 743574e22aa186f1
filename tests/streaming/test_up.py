"""`waves up`, as its user runs it."""

import os
import re
import signal
import socket
from contextlib import closing, suppress

import httpx
import psutil
import pytest

from streaming.connections import Connections
from streaming.servers.handover import Handover
from streaming.servers.programs import Gateway
from tests.servers import is_gone, issue, until
from tests.sites import TOWN, WORKS, make_site, works_readings
from tests.stacks import stacks
from waves import load_site


@pytest.fixture
def up(tmp_path):
    with stacks(tmp_path, "--no-airflow") as start:
        yield start


def test_a_port_in_use_stops_it_and_leaves_nothing(cli, tmp_path):
    before = set(psutil.Process().children(recursive=True))
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        said = cli("up", make_site(tmp_path, f"{TOWN}[live]\nkafka_port = {port}"), "--no-airflow", code=1).err
    assert f"Kafka cannot listen on port {port}" in said
    assert set(psutil.Process().children(recursive=True)) <= before


def send(site, message):
    connections = Connections.of(load_site(site))
    with closing(connections.producer()) as producer:
        return producer.send(connections.names.sensors, message).get(60).offset


@pytest.mark.slow
def test_from_ready_to_ctrl_c(up, cli, tmp_path):
    site = make_site(tmp_path / "Île, nord", f"{TOWN}[live]\nworkers = 2")
    stack = up(site).ready()
    assert re.search(r"Kafka +127\.0\.0\.1:\d+, topic waves\.town\.sensors", stack.said)
    assert send(site, b"one") == 0
    listening = [s.laddr for each in stack.family() for s in each.net_connections() if s.status == "LISTEN"]
    assert len(listening) >= 5
    assert {address.ip for address in listening} == {"127.0.0.1"}
    assert "already running" in cli("up", site, "--no-airflow", code=1).err
    cli("alerts", site)

    names = {
        "kafka.Kafka": "Kafka",
        "redis-server": "Redis",
        "serve": "The triplestore's owner",
        "gateway": "The gateway",
        "live": r"Worker \d",
    }
    for word, name in names.items():
        stack.program(word).kill()
        until(lambda name=name: re.search(f"{name} is running again", stack.said))
    assert stack.said.count("Starting it again") == len(names), stack.said
    url = re.search(r"HTTP +(\S+)", stack.said)[1]
    reading = {"sensor": "F1", "time": "2024-01-01T00:00:00Z", "value": 1}
    until(lambda: httpx.post(url, json=reading, timeout=60).is_success)
    assert send(site, b"three") >= 2
    stack.press_ctrl_c()
    assert "Start waves up" in cli("live", site, code=1).err


@pytest.mark.slow
def test_killed_it_leaves_nothing_and_comes_back_at_the_same_addresses(up, tmp_path):
    site = make_site(tmp_path / "town")
    first = up(site).ready()
    send(site, b"one")
    family = first.family()
    os.killpg(first.process.pid, signal.SIGKILL)
    second = up(site).ready()
    assert all(map(is_gone, family))
    assert re.search(r"(?s)Kafka  .*Logs  ", first.said)[0] in second.said
    assert send(site, b"two") == 1


@pytest.mark.slow
def test_two_sites_of_one_name_run_side_by_side(up, tmp_path):
    both = [up(make_site(tmp_path / name)) for name in ("one", "other")]
    assert [send(stack.ready().site, b"first") for stack in both] == [0, 0]


@pytest.mark.slow
def test_ctrl_c_while_it_starts(up, tmp_path):
    stack = up(make_site(tmp_path / "town"))

    def kafka_is_starting():
        with suppress(StopIteration, psutil.Error):
            return stack.program("kafka.Kafka")

    until(kafka_is_starting)
    stack.press_ctrl_c()


@pytest.mark.slow
def test_with_servers_that_run_already_it_starts_none_and_replaces_a_frozen_worker(up, live_site, kafka, tmp_path):
    stack = up(live_site(tmp_path / "town")).ready()
    assert not {each.name() for each in stack.family()} & {"java", "redis-server"}
    (frozen := stack.program("live")).suspend()
    until(lambda: "Worker 1 is running again" in stack.said)
    assert re.findall(r"(.*) has stopped answering", stack.said) == ["Worker 1"]
    assert is_gone(frozen)
    stack.press_ctrl_c()
    assert kafka.answers()


@pytest.mark.slow
def test_it_tells_what_workers_find_and_outlasts_a_rename_and_a_broken_file(up, cli, tmp_path):
    site = make_site(tmp_path / "town", WORKS)
    stack, settings = up(site).ready(), site / "site.toml"
    url = re.search(r"HTTP +(\S+)", stack.said)[1]

    settings.write_text(settings.read_text().replace('"Town"', '"City"'))
    until(lambda: "It stays waves.town.sensors until waves up is started again" in stack.said)
    for command in ("lag", "dead-letters", "rebuild"):
        assert "Restart waves up" in cli(command, site, code=1).err

    settings.write_text(settings.read_text() + "[sensors")
    for word, name in (("gateway", "The gateway"), ("live", "Worker 1")):
        stack.program(word).kill()
        until(lambda name=name: f"{name} is running again" in stack.said)
    assert "could not start" not in stack.said
    assert "not valid TOML" in stack.said

    table = works_readings("2024-01-01", "2024-01-01")
    table.loc["2024-01-01 12:00":, "P1"] -= 2
    assert httpx.post(url, content=table.to_csv(), timeout=60).is_success
    until(lambda: "with no history" in stack.said and re.search(r"(?m)^Alert .*P1", stack.said))
    stack.press_ctrl_c()


@pytest.mark.slow
@pytest.mark.parametrize("tls", [False, True])
def test_a_gateway_is_seen_to_answer_unless_it_is_frozen(live_site, tmp_path, tls):
    issue(tmp_path, "gateway", "-nodes")
    http = 'http = { cert_file = "gateway.pem", key_file = "gateway.key" }' if tls else ""
    site = load_site(live_site(tmp_path, live=http))
    with Gateway(Handover(site)) as gateway:
        until(gateway.answers)
        psutil.Process(gateway.pid).suspend()
        assert not gateway.answers()


@pytest.mark.slow
def test_it_runs_the_feeds_once_there_are_some(up, live_site, cli, tmp_path):
    stack = up(site := live_site(tmp_path / "town")).ready()
    assert "feeds" not in cli("status", site).out.lower().replace(str(tmp_path).lower(), "")
    script = f'CREATE FEED All AS RETURN "waves:alerts"; SUBSCRIBE TO All OUTPUT FILE "{tmp_path / "all.rss"}";'
    cli("feeds", "add", script, "--site", site)
    until((tmp_path / "all.rss").exists)
    until(lambda: "The feeds' runner is running." in stack.said)
    assert re.search(r"(?s)  feeds +running.*Feeds +running", cli("status", site).out)
    stack.program("feeds").kill()
    until(lambda: "The feeds' runner is running again" in stack.said)
    stack.press_ctrl_c()
