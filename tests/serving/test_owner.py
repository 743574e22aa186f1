"""Commands beside an owner that starts, stops and dies."""

import json
import os
import shutil
import signal
import socket
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from importlib import import_module
from threading import Event

import psutil
import pytest

from tests.sites import alerts, deliver, make_site, run, town_flows
from tests.stores import ENDLESS, Server, damage, eventually
from waves.rdf.identifiers import Identifiers
from waves.serving import set_status
from waves.serving.embedded import EmbeddedStore
from waves.serving.store import open_store
from waves.site import load_site

IDS = Identifiers("Town")
PROBE = IDS.node("graph", "probe")
STATUS = "SELECT (STRAFTER(STR(?status), '#') AS ?name) { [] a waves:Alert ; waves:status ?status }"
DAYS = "SELECT (COUNT(*) AS ?n) { [] a waves:SectorDay }"


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    deliver(folder := make_site(tmp_path_factory.mktemp("published")), town_flows(burst="2024-01-17 22:00"))
    run(folder, "2024-01-20")
    return folder


@pytest.fixture
def site(published, tmp_path):
    return shutil.copytree(published, tmp_path / "site")


def test_the_owner_follows_the_journal_and_the_settings_and_hands_over_when_killed(site):
    loaded, (alert,) = load_site(site), alerts(site)
    with Server(site) as server:
        for status in ("acknowledged", "repaired", "open"):
            set_status(loaded, alert["id"], status)
            eventually(lambda status=status: server.column(STATUS) == [status.title()], seconds=10)

        cost = "SELECT ?cost { [] waves:costPerDay ?cost }"
        before, settings = server.column(cost), (site / "site.toml").read_text()
        (site / "site.toml").write_text(settings + "[cost")
        eventually(lambda: "The settings from before stay in use" in server.log.read_text())
        (site / "site.toml").write_text(settings + "[cost]\nper_m3 = 100")
        eventually(lambda: server.column(cost) != before)

        with open_store(loaded) as store:
            store.put(PROBE, [], "through the owner")
            server.process.kill()
            assert store.versions()[PROBE] == "through the owner"
            store.drop(PROBE)
    assert alerts(site)[0]["id"] == alert["id"]


def test_a_stale_address_is_not_called(site):
    with socket.create_server(("127.0.0.1", 0)) as stranger:
        stranger.setblocking(False)
        url = f"http://127.0.0.1:{stranger.getsockname()[1]}"
        (site / "var/owner.json").write_text(json.dumps({"format": 1, "url": url, "token": "t", "pid": os.getpid()}))
        assert len(alerts(site)) == 1
        with pytest.raises(BlockingIOError):
            stranger.accept()


def test_a_writer_that_read_the_journal_first_does_not_write_last(site, monkeypatch):
    publish, loaded, (alert,) = import_module("waves.serving.publish"), load_site(site), alerts(site)
    has_read, may_write, graph_of = Event(), Event(), publish.alert_graphs

    def slowly(*arguments):
        if not has_read.is_set():
            has_read.set()
            may_write.wait()
        return graph_of(*arguments)

    monkeypatch.setattr(publish, "alert_graphs", slowly)
    with closing(EmbeddedStore(site / "var/triplestore")) as store, ThreadPoolExecutor() as pool:
        set_status(loaded, alert["id"], "acknowledged")
        first = pool.submit(publish.load_alerts, loaded, store)
        assert has_read.wait(60)
        set_status(loaded, alert["id"], "repaired")
        second = pool.submit(publish.load_alerts, loaded, store)
        wait([second], timeout=0.5)
        may_write.set()
        first.result(), second.result()
        assert [row[0].value for row in store.query(STATUS, IDS.base)] == ["Repaired"]


@pytest.mark.parametrize("mishap", ["lost", "damaged", "a file"])
def test_rebuild(cli, site, mishap):
    known, folder = alerts(site), site / "var/triplestore"
    if mishap == "damaged":
        damage(site)
    else:
        shutil.rmtree(folder)
    if mishap == "a file":
        folder.write_text("in the way")
    (site / "var/triplestore.draft").mkdir()
    (site / "var/triplestore.draft/CURRENT").write_text("left by a rebuild that was killed")
    assert "28 graphs" in cli("rebuild", site).err
    assert alerts(site) == known
    assert cli("sparql", site, DAYS).out.split() == ["n", "40"]


@pytest.mark.slow
def test_a_served_store_that_is_damaged_or_lost(cli, site):
    with Server(site) as server:
        assert server.column(DAYS) == ["40"]
        damage(site)
        assert "waves rebuild makes it anew" in server.ask(DAYS).text
        assert "waves rebuild makes it anew" in cli("alerts", site, code=1).err
        cli("rebuild", site)
        assert server.column(DAYS) == ["40"]
        shutil.rmtree(site / "var/triplestore")
        shutil.rmtree(site / "var/snapshots")
        assert len(alerts(site)) == 1
        assert server.column(DAYS) == ["40"]
        eventually(lambda: server.http.get("/healthz").is_success)


@pytest.mark.slow
def test_readers_see_the_alert_throughout_runs_and_rebuilds(cli, site):
    done, seen = Event(), set()

    def read():
        while not done.is_set():
            seen.add((*server.column(STATUS), *server.column("SELECT (true AS ?x) { waves:Alert a owl:Class }")))

    with Server(site) as server, ThreadPoolExecutor() as pool:
        reader = pool.submit(read)
        try:
            for _ in range(3):
                cli("rebuild", site)
                run(site, "2024-01-20")
        finally:
            done.set()
        reader.result()
    assert seen == {("Open", "true")}


@pytest.mark.slow
def test_an_owner_waits_for_the_command_at_work_and_a_command_finds_the_next_owner(site):
    with ExitStack() as servers:
        with open_store(load_site(site)) as store:
            first = servers.enter_context(Server(site, wait=False))
            eventually(lambda: "Waiting for another command" in first.log.read_text())
            store.put(PROBE, [], "before")
        first.wait_until_ready()
        with open_store(load_site(site)) as store:
            assert store.versions()[PROBE] == "before"
            first.process.kill()
            first.process.wait()
            second = servers.enter_context(Server(site))
            assert (second.url, second.token != first.token) == (first.url, True)
            store.put(PROBE, [], "after")
        assert second.column("SELECT ?v { <graph/probe> waves:version ?v }") == ["after"]


@pytest.mark.slow
def test_of_two_owners_that_start_together_one_stays(site):
    with Server(site, wait=False) as one, Server(site, wait=False) as other:
        assert sorted(each.process.stdout.readline() for each in (one, other)) == ["", "ready\n"]
        assert "already served" in one.log.read_text() + other.log.read_text()
        assert len(alerts(site)) == 1


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_it_leaves_no_process_behind(site, number):
    with Server(site) as server, ThreadPoolExecutor() as pool:
        children = psutil.Process(server.process.pid).children
        pool.submit(server.http.post, "/store/query", data={"query": ENDLESS}, headers=server.token)
        eventually(lambda: len(children(recursive=True)) > len(children()))
        family = children(recursive=True)
        # A terminal sends Ctrl-C to the whole group.
        (os.killpg if number == signal.SIGINT else os.kill)(server.process.pid, number)
        assert server.process.wait() == (-number if number == signal.SIGKILL else 0)
        eventually(lambda: not any(map(is_alive, family)))
        if number != signal.SIGKILL:
            assert server.log.read_text() == f"Serving Town at {server.url}\n"
            assert [*site.glob("var/owner.json"), *site.glob("var/snapshots/*")] == []


@pytest.mark.slow
def test_it_can_be_stopped_while_it_waits(site):
    with open_store(load_site(site)), Server(site, wait=False) as server:
        eventually(lambda: "Waiting for another command" in server.log.read_text())
        server.process.terminate()
        assert server.process.wait() == 0


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
