import gzip
import json
import sqlite3
import time
import tomllib
import zlib
from contextlib import closing
from pathlib import Path
from threading import Event, Semaphore

import pytest
from pydantic import ValidationError

from tests.feeds.web import Web, item, rss
from tests.manual import examples
from waves.errors import InputError
from waves.feeds.acquisition import AcquisitionSettings, source_key, without_secrets
from waves.feeds.acquisition.dispatch import Dispatcher
from waves.feeds.formats import Document
from waves.feeds.items import Entry
from waves.timeline import DAY, HOUR, MINUTE

ONE, TWO = rss(item("One")), rss(item("Two"), item("One"))
LONG_AGO = "Mon, 01 Jan 2024 00:00:00 GMT"


def test_an_unchanged_feed_is_not_sent_again_even_after_a_restart(reader, web):
    address = web.put("/a", ONE, headers={"Last-Modified": LONG_AGO})
    assert reader.titles(address) == ["One"]
    reader.set()
    assert reader.titles(address) == reader.titles(address) == []
    assert web.requests[-1].headers["If-Modified-Since"] == LONG_AGO
    web.put("/a", TWO)
    assert reader.titles(address) == ["Two"]
    assert web.statuses("/a") == [200, 304, 304, 200]


def test_a_date_of_change_that_is_not_past_is_not_sent_back(reader, web):
    address = web.on("/a", lambda request: request.answer(200, ONE, {"Last-Modified": "Fri, 01 Jan 2100 00:00:00 GMT"}))
    reader.titles(address)
    (poll,) = reader.acquisition.poll([reader.spec(address)])
    assert poll.document is poll.error is web.requests[-1].headers["If-Modified-Since"] is None


def test_a_tag_goes_back_as_it_came(reader, web):

    address = web.on("/a", lambda request: request.answer(200, ONE, {"ETag": 'W/"été"'}))
    reader.titles(address), reader.titles(address)
    assert web.requests[-1].headers["If-None-Match"] == 'W/"été"'


def test_a_feed_that_could_not_be_read_is_asked_for_whole(reader, web):
    address = web.put("/a", "<html><body>Back soon</body></html>", "text/html")
    assert reader.error(address) == reader.error(address)
    assert web.statuses("/a") == [200, 200]


def test_a_permanent_move_is_kept_while_it_works_and_a_temporary_one_is_not(reader, web):
    web.put("/news/c", rss(item("One", link="one.html")))
    web.redirect("/b", "news/c", 307)
    address = web.redirect("/a", "/b", 301)
    reader.titles(address), reader.titles(address)
    assert [request.path for request in web.requests] == ["/a", "/b", "/news/c", "/b", "/news/c"]
    assert reader.health(address).moved_to == f"{web.url}/b"
    assert reader.acquisition.held(address)[0].entry.link == f"{web.url}/news/one.html"
    del web.pages["/b"]
    web.put("/a", rss(item("Two")))
    assert "404" in reader.error(address)
    assert reader.titles(address) == ["Two"]


@pytest.mark.parametrize(
    ("location", "cause"),
    [("/a", "more than 10 times"), ("file:///feed.xml", "not on the web"), ("http://[", "cannot be read")],
)
def test_a_redirect_that_leads_nowhere(reader, web, location, cause):
    assert cause in reader.error(web.redirect("/a", location))


def test_secrets_go_only_to_the_sources_own_server(reader, web):
    options = (("items", "$[*]"), ("title", "$.name"), ("header", "X-Key: sesame"))
    with Web() as other:
        web.redirect("/b", other.put("/c", json.dumps([{"name": "One"}])))
        address = web.redirect("/a", f"{web.url}/b").replace("//", "//ann:s%40fe@")
        assert reader.titles(address, kind="json", options=options) == ["One"]
    sent = [(each.headers["Authorization"], each.headers["X-Key"]) for each in web.requests + other.requests]
    assert sent == [("Basic YW5uOnNAZmU=", "sesame")] * 2 + [(None, None)]
    assert "s%40fe" not in reader.health(address).address


def test_a_source_that_is_defined_anew_is_read_afresh(reader, web):
    address = web.put("/a", json.dumps({"old": [{"name": "One"}], "new": [{"name": "Two"}]}))
    old, new = ({"kind": "json", "options": (("items", f"$.{key}[*]"), ("title", "$.name"))} for key in ("old", "new"))
    assert reader.titles(address, **old) == ["One"]
    assert reader.acquisition.due([reader.spec(address, **new)], reader.now)
    assert reader.titles(address, **new) == ["Two"]


@pytest.mark.parametrize(("status", "said", "wait"), [(429, "7200", 2 * HOUR), (503, "9" * 40, DAY), (503, None, DAY)])
def test_retry_after_is_obeyed_up_to_a_day(reader, web, status, said, wait):
    address = web.put("/a", b"", status=status, headers={"Retry-After": said or "Fri, 01 Jan 2100 00:00:00 GMT"})
    assert "asks to wait" in reader.error(address)
    assert reader.acquisition.next_due([reader.spec(address)]) == reader.now + wait
    web.put("/a", ONE)
    reader.now += wait - MINUTE
    assert "left alone until" in reader.error(address) and len(web.requests) == 1
    reader.now += MINUTE
    assert reader.titles(address) == ["One"]


def test_failures_back_off_until_a_success(reader, web):
    reader.set(refresh="fixed", period="20min")
    address, waits = web.put("/a", b"", status=500, headers={"Retry-After": "soon"}), []
    for _ in range(9):
        assert reader.error(address) == "the server answers 500 Internal Server Error."
        waits.append((reader.health(address).due_at - reader.now) // MINUTE)
    assert waits == [5, 10, 20, 40, 80, 160, 320, 360, 360] and reader.health(address).status == "failing"
    web.put("/a", rss(item("One"), title="Works", language="fr", category="Roads"))
    reader.titles(address)
    health = reader.health(address)
    assert (health.status, health.error, health.errors, health.polls, health.items) == ("ok", None, 9, 10, 1)
    assert (health.title, health.language, health.categories) == ("Works", "fr", ("Roads",))
    assert health.due_at == reader.now + 20 * MINUTE


@pytest.mark.parametrize(
    ("encoding", "body"),
    [
        ("gzip", gzip.compress(ONE)),
        ("identity", gzip.compress(ONE)),
        ("gzip", ONE),
        ("deflate", zlib.compress(ONE)),
        ("deflate", zlib.compress(ONE, wbits=-15)),
    ],
    ids=["gzip", "unlabelled", "mislabelled", "zlib", "bare deflate"],
)
def test_a_compressed_feed(reader, web, encoding, body):
    assert reader.titles(web.put("/a", body, headers={"Content-Encoding": encoding})) == ["One"]


def test_an_oversized_or_cut_source_fails(reader, web, tmp_path):
    def endless(request):
        request.answer(200, None)
        while not web.closing.is_set():
            request.wfile.write(b" " * 10_000)

    reader.set(max_megabytes=0.1)
    (tmp_path / "large.xml").write_bytes(large := ONE + b" " * 100_000)
    for address in (
        web.put("/large", large),
        web.put("/packed", gzip.compress(large * 50), headers={"Content-Encoding": "gzip"}),
        web.on("/endless", endless),
        tmp_path / "large.xml",
    ):
        assert "larger than 0.1 MB" in reader.error(address)
    assert "cut or damaged" in reader.error(web.put("/cut", gzip.compress(ONE)[:-9]))
    assert "cannot be read" in reader.error(web.on("/short", lambda r: r.answer(200, None, {"Content-Length": 50})))


@pytest.mark.parametrize("start", [b"", b"HTTP/1.0 200 OK\r\nX-Slow: ", b"HTTP/1.0 200 OK\r\n\r\n" + ONE])
def test_a_silent_or_dripping_source_fails_at_the_deadline(reader, web, start):
    def drip(request):
        request.wfile.write(start)
        while not web.closing.wait(0.02):
            request.wfile.write(b" " * bool(start))

    reader.set(timeout="300ms")
    assert "no whole answer came within 0.3 s" in reader.error(web.on("/slow", drip))


def test_a_source_fails_alone_and_a_slow_one_holds_up_no_other(reader, web, tmp_path):
    def broken(spec):
        raise RecursionError("too deep")

    reader.set({"waves:broken": broken})
    released = Event()
    slow = web.on("/slow", lambda request: (released.wait(30), request.answer(200, TWO)))
    failing = [web.on("/mute", lambda request: None), f"{web.url}/gone", tmp_path, "waves:broken", "waves:alerts"]
    polls = reader.acquisition.poll(map(reader.spec, [slow, *failing, "http://", web.put("/a", ONE)]))
    early = [next(polls) for _ in range(7)]
    assert [poll.spec.address for poll in early if not poll.error] == [f"{web.url}/a"]
    assert reader.titles(web.put("/b", ONE)) == ["One"]
    released.set()
    assert [len(reader.admit(poll)) for poll in polls] == [2]


def test_a_host_is_asked_for_so_many_at_once(reader, web):
    def page(request):
        allowed.append(places.acquire(blocking=False))
        time.sleep(0.03)
        places.release()
        request.answer(200, ONE)

    reader.set(per_host=2)
    places, allowed = Semaphore(2), []
    batches = [reader.acquisition.poll([reader.spec(web.on(f"/{n}{m}", page)) for m in range(4)]) for n in range(2)]
    assert [poll.error for batch in batches for poll in batch] == [None] * 8 and allowed == [True] * 8


def test_a_busy_host_leaves_the_other_places_free():
    released, dispatcher = Event(), Dispatcher(lambda: (3, 2))
    outcomes = dispatcher.run([("slow", lambda: released.wait(30))] * 5 + [("quick", lambda: "quick")] * 3)
    assert [next(outcomes) for _ in range(3)] == ["quick"] * 3
    released.set()
    assert list(outcomes) == [True] * 5


def test_a_file_a_query_and_a_wrapper(reader, tmp_path):
    reader.set({"waves:alerts": lambda spec: Document(entries=(Entry("a1", "Burst"),))})
    assert reader.titles("waves:alerts", is_trusted=False) == ["Burst"]
    file = tmp_path / "été.xml"
    assert "no such file" in reader.error(file)
    file.write_bytes(ONE)
    assert [reader.titles(file), reader.titles(file)] == [["One"], []]
    file.write_bytes(TWO)
    assert reader.titles(file) == ["Two"]
    query = {"kind": "sql", "options": (("query", "SELECT id, title FROM works ORDER BY id DESC LIMIT 1"),)}
    with closing(sqlite3.connect(tmp_path / "works.db", isolation_level=None)) as db:
        db.execute("CREATE TABLE works (id INTEGER PRIMARY KEY, title TEXT)")
        for _ in range(2):
            db.execute("INSERT INTO works (title) VALUES ('Valve shut')")
            assert reader.titles(source_key("sqlite:///works.db", tmp_path), **query) == ["Valve shut"]


@pytest.mark.parametrize(
    ("written", "key"),
    [
        (" HTTP://Example.ORG:80#top ", "http://example.org/"),
        ("https://example.org:443/a/../Été.xml?q=a b", "https://example.org/%C3%89t%C3%A9.xml?q=a%20b"),
        ("https://bücher.example/rss", "https://xn--bcher-kva.example/rss"),
        ("feed://example.org/rss", "http://example.org/rss"),
        ("feed:https://example.org/rss", "https://example.org/rss"),
        ("./in/../news #1.xml", "/scripts/news #1.xml"),
        ("file:///data/my%20news.xml", "/data/my news.xml"),
        ("sqlite:///works.db", "sqlite:////scripts/works.db"),
        ("postgresql://db/works", "postgresql://db/works"),
        ("waves:alerts", "waves:alerts"),
    ],
)
def test_an_address_has_one_spelling(written, key):
    assert source_key(written, Path("/scripts")) == source_key(key, Path("/elsewhere")) == key


@pytest.mark.parametrize("written", ["", "http://", "http:/a", "http://a:port/", "http://a:99999", "a\0", "a" * 5_000])
def test_what_is_no_address_is_refused(written):
    with pytest.raises(InputError, match="address"):
        source_key(written, Path("/scripts"))


def test_an_address_is_shown_without_its_secrets():
    assert without_secrets("https://ann:p@ss@a.org/f?q=1&api_key=k") == "https://ann:***@a.org/f?q=1&api_key=***"
    assert without_secrets("https://a.org:8443/@ann.rss") == "https://a.org:8443/@ann.rss"


def test_the_manuals_settings():
    settings = AcquisitionSettings(**tomllib.loads(examples("docs/reference/feed-sources.md", "toml")[0]))
    assert settings.mirrored("https://alerts.example.org/frost.xml") == "http://mirror.internal/alerts/frost.xml"
    settings.reach(is_trusted=False).check_host("10.20.3.4")


def test_mirrors_replace_an_address_or_a_prefix():
    mirrored = AcquisitionSettings(mirrors={"http://a.org/": "http://m/a", "http://a.org/x": "x.xml"}).mirrored
    assert [mirrored(f"http://a.org{rest}") for rest in ("/x", "/xy", ".uk/x")] == [
        "x.xml",
        "http://m/a/xy",
        "http://a.org.uk/x",
    ]


@pytest.mark.parametrize(
    "wrong", [{"period": "0"}, {"budget": 0}, {"shortest_period": "3h"}, {"allowed_networks": "lan"}, {"parallel": 0}]
)
def test_wrong_settings_are_refused(wrong):
    with pytest.raises(ValidationError):
        AcquisitionSettings(**wrong)


def test_a_document_that_stalls_its_parser_fails_alone(reader, tmp_path):
    attributes = " ".join(f"a{n}" for n in range(500_000))
    (slow := tmp_path / "slow.xml").write_bytes(rss(item("Slow", description=f"<p {attributes}>x")))
    (long := tmp_path / "long.xml").write_bytes(rss(item("Long", description="x" * 100_000)))
    (cut := tmp_path / "cut.xml").write_bytes(long.read_bytes()[:-10])
    reader.set(timeout="1s")
    assert reader.titles(long) == ["Long"]
    assert reader.error(cut).startswith("line 1: ends before </rss>")
    assert reader.error(slow) == "reading it takes more than 1 s."
