"""SERVICE, against an Oxigraph store that the test serves on loopback."""

import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs

import pyoxigraph as ox
import pytest

from tests.query.streams import windows
from tests.query.test_against_oxigraph import PROLOGUE
from tests.sites import TOWN, deliver, make_site, results, run, text_of, town_flows


@pytest.fixture
def endpoint():
    store, released = ox.Store(), threading.Event()
    store.load('<gis:1> <gis:tag> "F2" ; <gis:street> "Quay" .', ox.RdfFormat.TURTLE)
    state = SimpleNamespace(mode="well", paths=[])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            state.paths.append(self.path)
            form = parse_qs(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode())
            if state.mode == "slow":
                released.wait(20)
                return
            self.send_response({"down": 503, "moved": 302}.get(state.mode, 200))
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            answer = store.query(form["query"][0]).serialize(format=ox.QueryResultsFormat.JSON)
            self.wfile.write(b"Please log in" if state.mode == "garbled" else answer)

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        state.url = f"http://127.0.0.1:{server.server_port}/sparql"
        yield state
        released.set()
        server.shutdown()


@pytest.fixture
def town(tmp_path, endpoint):
    make_site(tmp_path, f'{TOWN}\n[endpoints]\ngis = {{ url = "{endpoint.url}", timeout = "1s", cache = "1h" }}')
    deliver(tmp_path, town_flows(last="2024-01-01"))
    (tmp_path / "rules").mkdir()
    (tmp_path / "rules/streets.rspql").write_text(f"""{PROLOGUE}
        SELECT ?street (COUNT(*) AS ?n) FROM NAMED WINDOW <w> ON <stream/S-flow> [RANGE P1D]
        {{ WINDOW <w> {{ [] sosa:madeBySensor ?sensor }} ?sensor rdfs:label ?tag
           SERVICE <{endpoint.url}> {{ [] <gis:tag> ?tag ; <gis:street> ?street }} }} GROUP BY ?street""")
    return tmp_path


def query(cli, town, code=0):
    return cli("query", town / "rules/streets.rspql", "--site", town, "--day", "2024-01-01", code=code)


def test_an_answer_is_joined_in_sql_and_cached(cli, town, endpoint):
    run(town, "2024-01-01")
    assert results(town, "rule_streets")[["street", "n"]].values.tolist() == [["Quay", 24]]
    assert cli("explain", town / "rules/streets.rspql", "--site", town).out.startswith("Path: compiled")
    assert len(endpoint.paths) == 1

    (kept,) = town.glob("var/endpoints/*")
    os.utime(kept, (0, 0))
    endpoint.mode = "down"
    done = query(cli, town)
    assert list(windows(done.out).values()) == [["Quay 24"]]
    assert "Using an answer" in done.err
    assert len(endpoint.paths) == 2


@pytest.mark.parametrize(
    ("mode", "cause"),
    [("slow", "no answer within 1 s"), ("down", "HTTP 503"), ("moved", "HTTP 302"), ("garbled", "no SPARQL results")],
)
def test_an_endpoint_that_fails_stops_only_its_rule(town, endpoint, mode, cause):
    endpoint.mode = mode
    report = text_of(run(town, "2024-01-01").report)
    assert "1 rule did not run, so what it watches was not checked: streets." in report
    assert cause in report
    assert len(results(town, "rule_net_inflow")) == 48
    assert endpoint.paths == ["/sparql"]


def test_silent_goes_on_without_the_answer(cli, town, endpoint):
    endpoint.mode, file = "down", town / "rules/streets.rspql"
    assert "HTTP 503" in query(cli, town, code=1).err
    file.write_text(file.read_text().replace("SERVICE", "SERVICE SILENT"))
    assert list(windows(query(cli, town).out).values()) == [["48"]]


@pytest.mark.parametrize(
    "pattern", ["SERVICE SILENT <{0}2> {{ }}", "FILTER EXISTS {{ SERVICE <{0}> {{ SERVICE <{0}2> {{ }} }} }}"]
)
def test_an_endpoint_that_is_not_listed_is_never_called(cli, town, endpoint, pattern):
    (town / "q.rq").write_text(f"ASK {{ {pattern.format(endpoint.url)} }}")
    for site in ([], ["--site", town]):
        assert "is refused" in cli("query", town / "q.rq", *site, code=2).err
    assert endpoint.paths == []
