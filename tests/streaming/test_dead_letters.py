import csv
import io
import json
from contextlib import closing

import pytest

import waves
from streaming.care import refused_messages
from streaming.connections import Connections
from streaming.customers import CustomerNames
from streaming.topics import create_topics
from tests.sites import make_site
from waves import clock
from waves.timeline import DAY

METERS = """
[sensors]
F1 = { measures = "flow", unit = "m3/h" }
"Léa Roy" = { measures = "index", unit = "m3", customer = true, aliases = ["C-17", "L7 index"] }
"""


def test_refused_messages_are_listed_once_each(live_site, tmp_path, cli):
    folder = live_site(tmp_path)
    assert "No message has been refused" in cli("dead-letters", folder).err
    create_topics(connections := Connections.of(waves.load_site(folder)))
    assert cli("dead-letters", folder, "--format", "json").out == "[]\n"
    with closing(connections.producer()) as producer:
        for offset, value in ((b"3", b"x" * 500), (b"3", b"x" * 500), (b"7", b"[red]\x1b[2J\n\xff")):
            headers = [("reason", b"line 1: no good."), ("offset", offset)]
            producer.send(connections.names.dead_letters, value, b"F1", headers).get()

    _, first, second = cli("dead-letters", folder).out.splitlines()
    assert first.split()[1:] == ["3", "F1", "line", "1:", "no", "good.", "x" * 200 + "…"]
    assert second.rstrip().endswith(r"[red] [2J \xff")
    assert json.loads(cli("dead-letters", folder, "--format", "json").out)[0]["text"] == "x" * 500
    latest = cli("dead-letters", folder, "--limit", 1, "--format", "csv")
    assert [row["offset"] for row in csv.DictReader(io.StringIO(latest.out))] == ["7"]
    assert "2 came before these" in latest.err


def test_the_doctor_counts_those_of_the_last_day(live_site, tmp_path, monkeypatch):
    create_topics(connections := Connections.of(site := waves.load_site(live_site(tmp_path))))
    assert list(refused_messages(site)) == []
    with closing(connections.producer()) as producer:
        for offset in (b"3", b"7"):
            producer.send(connections.names.dead_letters, b"x", b"F1", [("reason", b"no."), ("offset", offset)]).get()
    assert [each.problem.partition(": ")[2] for each in refused_messages(site)] == ["2."]
    tomorrow = clock.now() + DAY
    monkeypatch.setattr(clock, "now", lambda: tomorrow)
    assert list(refused_messages(site)) == []


def test_a_customers_message_is_masked_unless_asked_for(live_site, tmp_path, cli):
    folder = live_site(tmp_path, METERS)
    create_topics(connections := Connections.of(waves.load_site(folder)))
    letters = [(None, b"4711," + b" " * 300 + b"C-17"), (b"plant/C-17", b"4711 m3"), (b"F1", b"oops")]
    with closing(connections.producer()) as producer:
        for key, value in letters:
            headers = [("reason", b'"%s" is not a number.' % value[:4])]
            producer.send(connections.names.dead_letters, value, key, headers).get()

    for format in ("table", "csv", "json"):
        shown = cli("dead-letters", folder, "--format", format).out
        assert (shown.count("names a customer's meter"), shown.count("oops")) == (2, 2)
        assert "4711" not in shown
        assert "C-17" not in shown
    assert cli("dead-letters", folder, "--show-customers").out.count("4711") == 4


@pytest.mark.parametrize(
    ("message", "is_named"),
    [
        ("LÉAROY;12".encode(), True),
        (b'{"sensor": "L\\u00e9a Roy", "value": ', True),
        ("Léa Roy,12".encode("cp1252"), True),
        ("Léa Roy,12".encode("utf-16"), True),
        (b"time,c - 17_m3", True),
        (b'{"device": "L7", "t": 0, "index": "x"}', True),
        (b'{"device": "L7", "flow": "x"}', False),
        (b"C-170,12", False),
        (b"F1,17,\\ud800\xff", False),
    ],
)
def test_a_meter_is_recognised_however_it_is_spelt(tmp_path, message, is_named):
    assert CustomerNames(waves.load_site(make_site(tmp_path, METERS))).are_in(message) == is_named
