"""The runner, while others change the state, and when it is interrupted."""

import signal
import subprocess
import sys
from threading import Event

import pytest

from tests.feeds.desk import until
from tests.feeds.web import item, rss
from waves.feeds.service import open_feeds
from waves.feeds.service.store import Store

EAGER = 'refresh = "fixed"\nperiod = "1s"\nshortest_period = "1s"\nbudget = 1000000\n'


def to_file(name, stream):
    return f'CREATE FEED {name} AS RETURN {stream}; SUBSCRIBE TO {name} OUTPUT FILE "{name}.rss";'


@pytest.fixture(autouse=True)
def in_its_folder(desk, monkeypatch):
    monkeypatch.chdir(desk.folder)


def test_publications_come_change_and_go_while_it_runs(desk):
    source = desk.serve("a", "red", "blue")
    with desk.running():
        desk.feeds("add", to_file("A", source))
        until(lambda: desk.written("A.rss") == ["blue", "red"])
        for colour in ("red", "blue"):
            desk.feeds("add", to_file("A", f'{source}[TITLE = "{colour}"]'))
            until(lambda colour=colour: desk.written("A.rss") == [colour])
        desk.feeds("add", "DROP FEED A; " + to_file("B", source))
        until(lambda: desk.written("B.rss") == ["blue", "red"])
        assert desk.web.statuses("/a") == [200]

        desk.serve("a", "green")
        desk.settle("threads = ")
        desk.settle(EAGER)
        until(lambda: desk.written("B.rss") == ["blue", "green", "red"])


def test_a_second_command_has_the_runner_do_its_pass(desk):
    with desk.running():
        desk.run(to_file("A", desk.serve("a", "one")))
        desk.serve("a", "two")
        desk.run()
        assert desk.written("A.rss") == ["one", "two"]
        desk.feeds("add", f"CREATE FEED B AS RETURN {desk.serve('b', 'three')}")
        assert desk.titles("B", "--fetch") == ["three"]
        assert "already have a runner" in desk.feeds("run", code=1).err


def test_a_slow_source_delays_only_the_join_that_needs_it(desk):
    answer = Event()
    slow = desk.web.on("/slow", lambda request: answer.wait(60) and request.answer(200, rss(item("same"))))
    join = f'{desk.serve("probe", "same")} JOIN WITH "{slow}" LAST 1 DAY ON TITLE = WINDOW.TITLE'
    desk.settle(EAGER)
    desk.feeds("add", to_file("Joined", join) + to_file("Free", desk.serve("free", "one")))
    with desk.running():
        until(lambda: desk.written("Free.rss") == ["one"])
        desk.serve("free", "two")
        until(lambda: desk.written("Free.rss") == ["one", "two"])
        answer.set()
        until(lambda: desk.written("Joined.rss") == ["same"])


def test_a_pass_that_dies_before_its_commit_loses_nothing(desk, monkeypatch):
    desk.feeds("add", to_file("A", desk.serve("a", "one")))

    def die(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, open_feeds(desk.state) as feeds:
        patch.setattr(Store, "add_results", die)
        with pytest.raises(KeyboardInterrupt):
            feeds.run_once()
    desk.feeds("run", "--once")
    assert (desk.written("A.rss"), desk.web.statuses("/a")) == (["one"], [200, 200])


def test_the_command_is_ready_and_stops_on_a_signal(desk):
    command = [sys.executable, "-m", "waves", "feeds", "run", to_file("A", desk.serve("a", "one")), "--state", "state"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            until(lambda: desk.written("A.rss") == ["one"])
            until(lambda: any(node["passed"] for node in desk.listed("graph")["nodes"]), seconds=20)
            process.send_signal(signal.SIGTERM)
            assert process.wait(30) == 0
        finally:
            process.kill()
