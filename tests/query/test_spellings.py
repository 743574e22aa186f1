"""RSP-QL, C-SPARQL and CQELS, as people write them, mean the same."""

import pytest

from tests.query.streams import PROLOGUE, ask, write_stream
from waves.query import parse_query

EVENTS = [(1, ":a :v 1"), (4, ":b :v 2"), (6, ":a :v 3"), (12, ":b :v 4")]
SUM = "SELECT (SUM(?v) AS ?sum)"
SLIDING = [
    f"{PROLOGUE} REGISTER RSTREAM :q AS {SUM} FROM NAMED WINDOW :w ON :s [RANGE PT10S STEP PT5S] {{ WINDOW :w "
    f"{{ ?x :v ?v }} }}",
    f"{PROLOGUE} register stream :q as {SUM} from named window :w on stream :s [range pt10s slide pt5s] "
    f"where {{ window ?w {{ ?x :v ?v }} }}",
    f"{PROLOGUE} {SUM} FROM NAMED WINDOW :w [RANGE 10s, SLIDE 5s] ON STREAM :s {{ GRAPH :w {{ ?x :v ?v }} }}",
    f"{PROLOGUE} {SUM} FROM NAMED WINDOW :w ON :s [FROM NOW-PT10S TO NOW STEP PT5S] {{ WINDOW :w {{ ?x :v ?v }} }}",
    f"REGISTER QUERY my_query-1 AS {PROLOGUE} {SUM} FROM STREAM <http://ex.org/s> [RANGE 10s STEP 5s] "
    f"WHERE {{ ?x :v ?v . }}",
    f"REGISTER QUERY q # such as this\nAS {PROLOGUE} {SUM} FROM STREAM :s [RANGE 10s # why\nSTEP 5s] {{ ?x :v ?v }}",
    f"REGISTER QUERY q COMPUTED EVERY 5 s AS {PROLOGUE} {SUM} FROM STREAM :s [RANGE 10000ms] {{ ?x :v ?v }}",
    f"REGISTER QUERY q AS {PROLOGUE} {SUM} FROM NAMED STREAM :s [ RANGE 10 sec STEP 5 sec ] {{ GRAPH :s "
    f"{{ ?x :v ?v }} }}",
    f"{PROLOGUE} {SUM} WHERE {{ STREAM <http://ex.org/s> [RANGE 10s SLIDE 5s] {{ ?x :v ?v }} }}",
]


@pytest.mark.parametrize("text", SLIDING)
def test_one_sliding_window_in_every_spelling(cli, tmp_path, text):
    assert ask(cli, tmp_path, text, s=EVENTS) == {5: ["3"], 10: ["6"], 15: ["7"], 20: ["4"]}


@pytest.mark.parametrize(
    ("source", "sums"),
    [
        ("FROM STREAM :s [RANGE 5s TUMBLING] { ?x :v ?v }", {5: ["3"], 10: ["3"], 15: ["4"]}),
        ("FROM STREAM :s [RANGE TRIPLES 3] { ?x :v ?v }", {6: ["6"], 12: ["4"]}),
        ("FROM NAMED WINDOW :w ON :s [ELEMENTS 3 STEP 2] { WINDOW :w { ?x :v ?v } }", {4: ["3"], 12: ["9"]}),
        ("FROM NAMED WINDOW :w ON :s [ITEM 2 STEP PT5S] { WINDOW :w { ?x :v ?v } }", {5: ["3"], 10: ["5"], 15: ["7"]}),
        ("FROM NAMED WINDOW :w ON :s [ELEMENTS 4 STEP 3] { WINDOW :w { ?x :v ?v } }", {6: ["6"], 12: ["10"]}),
        ("FROM STREAM :s [ELEMENTS 1 STEP 3s] { ?x :v ?v }", {3: ["1"], 6: ["2"], 9: ["3"], 12: ["3"], 15: ["4"]}),
        ("{ STREAM :s [TRIPLES 2] { ?x :v ?v } }", {1: ["1"], 4: ["3"], 6: ["5"], 12: ["7"]}),
        ("{ STREAM :s [ALL] { ?x :v ?v } }", {1: ["1"], 4: ["3"], 6: ["6"], 12: ["10"]}),
        ("{ STREAM :s [NOW] { ?x :v ?v } }", {1.001: ["1"], 4.001: ["2"], 6.001: ["3"], 12.001: ["4"]}),
    ],
)
def test_other_windows(cli, tmp_path, source, sums):
    assert ask(cli, tmp_path, f"{PROLOGUE} {SUM} {source}", s=EVENTS) == sums


def test_a_window_of_triples_never_splits_an_event(cli, tmp_path):
    events = [(1, ":a :v 1, 2, 3"), (2, ":b :v 10"), (2, ":c :v 100")]
    (tmp_path / "q").write_text(f"{PROLOGUE} {SUM} {{ STREAM :s [TRIPLES 2] {{ ?x :v ?v }} }}")
    printed = cli(
        "query", tmp_path / "q", "--stream", f"http://ex.org/s={write_stream(tmp_path / 's.trig', events)}"
    ).out
    assert [line.split('"value": "')[1].split('"')[0] for line in printed.splitlines()] == ["6", "16", "110"]


def test_timestamps(cli, tmp_path):
    events = [(1, ":a :v 1.50 ; :at :x"), (3, ":a :v 1.5"), (4, ":b :v 2"), (2, ":b :at :y")]
    select = "SELECT (SECONDS(timestamp(?v)) AS ?a) (SECONDS(timestamp(?x)) AS ?b) (f:timestamp(?x, :at, ?p) AS ?c)"
    text = f"""PREFIX f: <http://larkc.eu/csparql/sparql/jena/ext#> {PROLOGUE} {select}
        FROM STREAM :s [RANGE 10s STEP 10s] {{ ?x :v ?v ; :at ?p }}"""
    assert ask(cli, tmp_path, text, s=events) == {10: ["3 3 1000", "4 4 2000"]}


def test_having_sees_the_names_that_select_gives(cli, tmp_path):
    text = (
        f"{PROLOGUE} SELECT ?x (SUM(?v) AS ?sum) FROM STREAM :s [RANGE 1m] {{ ?x :v ?v }} GROUP BY ?x HAVING (?sum > 5)"
    )
    assert ask(cli, tmp_path, text, s=EVENTS) == {60: ["b 6"]}


def test_the_rsp4j_queries_are_accepted_and_run(cli, outside_data, tmp_path):
    files = sorted((outside_data / "rsp4j-queries").rglob("*.rspql"))
    assert len(files) >= 24
    stream, static = write_stream(tmp_path / "s.trig", EVENTS), tmp_path / "static.ttl"
    static.write_text("<a:a> <a:b> <a:c> .")
    for file in files:
        if file.parts[-2:] == ("citybench", "q12.rspql"):
            assert "?p is selected but not grouped" in cli("explain", file, code=2).err
            continue
        assert cli("explain", file).out.startswith("Path: general")
        streams = {window.stream for window in parse_query(file.read_text(), file.resolve().as_uri()).windows}
        cli("query", file, "--static", static, *(word for iri in streams for word in ("--stream", f"{iri}={stream}")))
