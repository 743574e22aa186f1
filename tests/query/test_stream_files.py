"""Queries on streams of arbitrary graphs: windows, lateness, and the files themselves."""

import gzip
import json
import random

import pyoxigraph as ox
import pytest

from tests.query.streams import PROLOGUE, ask, command, windows, write_stream
from waves.query.files import answers

ONE = f"{PROLOGUE} SELECT ?v FROM NAMED WINDOW :w ON :s [RANGE PT10S STEP PT10S] {{ WINDOW :w {{ ?x :v ?v }} }}"
BODIES = [
    "SELECT ?x ?v {} {{ GRAPH :w0 {{ ?x :v ?v }} }}",
    "SELECT ?x (COUNT(*) AS ?n) {} {{ GRAPH :w0 {{ ?x :v ?v }} GRAPH :w1 {{ ?x :v ?w }} }} GROUP BY ?x",
    "SELECT ?x {} {{ GRAPH :w1 {{ ?x :v ?v }} FILTER NOT EXISTS {{ GRAPH :w0 {{ ?x :v ?v }} }} }}",
    "SELECT (COUNT(*) AS ?n) {} {{ GRAPH ?w {{ ?x :v ?v }} }}",
]


def oracle(body, operator, extents, streams, lateness):
    """Every second is tried, and each window filled from scratch."""
    counted, expected, previous, was_live = [], {}, [], False
    for events in streams:
        newest = [max(time for time, _ in events[: n + 1]) for n in range(len(events))]
        counted.append([event for event, seen in zip(events, newest, strict=True) if event[0] >= seen - lateness])
    for end in (end for end in range(300) if any(end % step == 0 for _, step in extents)):
        store, is_live = ox.Store(), False
        for n, ((size, step), events) in enumerate(zip(extents, counted, strict=True)):
            for time, triples in events:
                if end // step * step - size <= time < end // step * step:
                    store.load(f"{PROLOGUE} :w{n} {{ {triples} }}", ox.RdfFormat.TRIG)
                    is_live = True
        if is_live or was_live:
            solutions = store.query(PROLOGUE + body.format(""))
            rows = sorted(" ".join(term.value.rpartition("/")[2] for term in row) for row in solutions)
            given = {
                "RSTREAM": rows if is_live else [],
                "ISTREAM": [row for row in rows if is_live and row not in previous],
                "DSTREAM": [row for row in previous if row not in rows],
            }[operator]
            expected |= {end: given} if given else {}
            previous = rows
        was_live = is_live
    return expected, sum(map(len, streams)) - sum(map(len, counted))


@pytest.mark.parametrize(("engine", "seed"), [*(("duckdb", seed) for seed in range(12)), ("spark", 11)])
def test_random_disordered_streams(request, cli, tmp_path, monkeypatch, engine, seed):
    if engine == "spark":
        request.getfixturevalue("spark")
    else:
        monkeypatch.setattr(answers, "_BATCH", 7)
    rng = random.Random(seed)
    body, operator, lateness = BODIES[seed % 4], ("RSTREAM", "ISTREAM", "DSTREAM")[seed % 3], rng.choice([0, 3, 6])
    extents = [(rng.randint(2, 12), rng.randint(1, 7)) for _ in range(2)]
    streams = [
        [
            (time + rng.randint(0, 9), f":x{rng.randrange(3)} :v {rng.randrange(4)}")
            for time in (*range(40), *range(150, 170))
        ]
        for _ in range(2)
    ]
    declared = " ".join(
        f"FROM NAMED WINDOW :w{n} ON :s{n} [RANGE PT{r}S STEP PT{s}S]" for n, (r, s) in enumerate(extents)
    )
    text = f"{PROLOGUE} REGISTER {operator} :q AS {body.format(declared)}"
    options = "--engine", engine, "--lateness", f"{lateness}s", "--late", tmp_path / "late.nq"
    found = ask(cli, tmp_path, text, *options, s0=streams[0], s1=streams[1])
    expected, late = oracle(body, operator, extents, streams, lateness)
    assert expected
    assert {end: sorted(rows) for end, rows in found.items()} == expected
    assert (tmp_path / "late.nq").read_text().count("generatedAtTime") == late > 0


def test_late_events_are_counted_and_kept_in_a_stream_file_that_replaces_none(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "late.nq").write_text("mine")
    events = [(20, ":a :v 1"), (15, ":a :v 2"), (14, ":a :v 3"), (1, ":a :v 4")]
    assert ask(cli, tmp_path, ONE, s=events) == {10: ["4"], 20: ["2", "3"], 30: ["1"]}
    done = cli(*command(tmp_path, ONE, "--lateness", "PT5S", s=events))
    assert windows(done.out) == {20: ["2"], 30: ["1"]}
    assert "2 late events, more than 5 s behind, kept aside in late-2.nq" in done.err
    assert windows(cli("query", "query.rspql", "--stream", "http://ex.org/s=late-2.nq").out) == {10: ["4"], 20: ["3"]}
    assert (tmp_path / "late.nq").read_text() == "mine"


def test_late_events_never_overwrite_an_input(cli, tmp_path):
    arguments = command(
        tmp_path, ONE, "--lateness", "0", "--late", tmp_path / "s.trig", s=[(9, ":a :v 1"), (1, ":a :v 2")]
    )
    assert "would overwrite" in cli(*arguments, code=2).err


def test_the_order_of_a_sum_is_no_change(cli, tmp_path):
    triples = [":a :v 0.1e0 .", ":b :v 0.2e0 .", ":c :v 0.3e0 ."]
    events = [(1, " ".join(triples)), (11, " ".join(reversed(triples)))]
    assert list(ask(cli, tmp_path, ONE.replace("SELECT ?v", "SELECT ISTREAM (SUM(?v) AS ?n)"), s=events)) == [10]


def test_a_triple_term_is_a_value(cli, tmp_path):
    (row,) = json.loads(cli(*command(tmp_path, ONE, s=[(1, ":a :v <<( :a :b 1 )>>")])).out)["bindings"]
    assert (row["v"]["type"], row["v"]["value"]["object"]["value"]) == ("triple", "1")


def test_construct_prints_a_stream_that_can_be_read_back(cli, tmp_path):
    text = ONE.replace("SELECT ?v", 'CONSTRUCT { [] :v ?v ; :note "a \\"b\\" .\\n"@en . ?v :of ?x . :all :is :well }')
    printed = cli(*command(tmp_path, text, s=[(1, ":a :v 1, 2"), (11, ":a :v 3")])).out
    assert len(list(ox.parse(printed, ox.RdfFormat.N_QUADS))) == 2 + 2 * 3 + 2
    (tmp_path / "out.trig").write_text(printed)
    (tmp_path / "again.rq").write_text(ONE.replace("SELECT ?v", "SELECT (COUNT(DISTINCT ?x) AS ?n)"))
    again = cli("query", tmp_path / "again.rq", "--stream", f"http://ex.org/s={tmp_path / 'out.trig'}").out
    assert windows(again) == {20: ["2"], 30: ["1"]}


def test_ask_answers_for_each_window_that_holds_an_event(cli, tmp_path):
    text = ONE.replace("SELECT ?v", "ASK").replace("?v }", "2 }")
    assert ask(cli, tmp_path, text, s=[(1, ":a :v 1"), (10**9, ":a :v 2")]) == {10: False, 10**9 + 10: True}


def test_order_is_kept_and_terms_are_as_in_sparql_json(cli, tmp_path):
    printed = cli(*command(tmp_path, ONE + " ORDER BY DESC(STR(?v))", s=[(1, ':a :v "é"@fr, "z\\t", 5, :b')])).out
    assert json.loads(printed) == {
        "window_start": "1970-01-01T00:00:00+00:00",
        "window_end": "1970-01-01T00:00:10+00:00",
        "bindings": [
            {"v": {"type": "literal", "value": "é", "xml:lang": "fr"}},
            {"v": {"type": "literal", "value": "z\t"}},
            {"v": {"type": "uri", "value": "http://ex.org/b"}},
            {"v": {"type": "literal", "value": "5", "datatype": "http://www.w3.org/2001/XMLSchema#integer"}},
        ],
    }


def test_the_default_graph_is_a_set_and_blank_nodes_last_across_windows(cli, tmp_path):
    text = f"{PROLOGUE} SELECT ISTREAM ?x ?v FROM STREAM :s [RANGE 10s STEP 5s] {{ ?x :v ?v }}"
    found = ask(cli, tmp_path, text, s=[(1, ":a :v 1 . [] :v 2"), (6, ":b :v 3")], static=":a :v 1 .")
    assert [[row[-1] for row in rows] for rows in found.values()] == [["1", "2"], ["3"]]


def test_from_takes_a_named_static_file_and_never_fetches(cli, tmp_path):
    text = ONE.replace("FROM", "FROM <http://ex.org/g?a=b> FROM").replace("{ WINDOW", "{ ?x a :Kept WINDOW")
    arguments = command(tmp_path, text, s=[(1, ":a :v 1 . :b :v 2")])
    assert "--static http://ex.org/g?a=b=FILE" in cli(*arguments, code=2).err
    (tmp_path / "g=1.ttl").write_text(PROLOGUE + ":b a :Kept .")
    assert windows(cli(*arguments, "--static", f"http://ex.org/g?a=b={tmp_path / 'g=1.ttl'}").out) == {10: ["2"]}


def test_describe(cli, tmp_path):
    printed = cli(
        *command(tmp_path, f"{PROLOGUE} DESCRIBE ?x :c {{ ?x :v 1 }}", static=":a :v 1 ; :w 2 . :b :v 3 . :c :v 4 .")
    ).out
    assert sorted(quad.object.value for quad in ox.parse(printed, ox.RdfFormat.N_TRIPLES)) == ["1", "2", "4"]


@pytest.mark.parametrize("form", ["bom", "utf-16", "gzip", "scattered", "no offset"])
def test_ways_to_save_a_stream(cli, tmp_path, form):
    text = write_stream(tmp_path / "s.trig", [(1, ':a :v "é"'), (11, ":a :v 2")]).read_text(encoding="utf-8")
    file = tmp_path / ("saved.trig.gz" if form == "gzip" else "saved.trig")
    content = {
        "bom": text.replace("\n", "\r\n").encode("utf-8-sig"),
        "utf-16": text.encode("utf-16"),
        "gzip": gzip.compress(text.encode()),
        "scattered": (text.replace(':a :v "é"', ":a :w 0") + ':e0 { :a :v "é" }').encode(),
        "no offset": text.replace("+00:00", "").encode(),
    }
    file.write_bytes(content[form])
    assert windows(cli(*command(tmp_path, ONE), "--stream", f"http://ex.org/s={file}").out) == {10: ["é"], 20: ["2"]}


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (":odd { :a :v 1 }", "line 5: the graph <http://ex.org/odd> has no time"),
        (':e0 prov:generatedAtTime "1970-01-02T00:00:00Z" .', "line 4: the graph <http://ex.org/e0> has several times"),
        (':e1 prov:generatedAtTime "yesterday" .', 'line 5: "yesterday" is not a time'),
        (":e1 { :a :v }", "line 5, column 13: not valid TriG"),
    ],
)
def test_a_bad_stream_file_is_refused_with_its_line(cli, tmp_path, more, message):
    arguments = command(tmp_path, ONE, s=[(1, ":a :v 1")])
    with (tmp_path / "s.trig").open("a") as file:
        file.write(more)
    assert f"s.trig, {message}" in cli(*arguments, code=2).err


def test_a_stream_must_be_given_under_the_name_that_the_query_uses(cli, tmp_path):
    assert "Add --stream http://ex.org/s=FILE" in cli(*command(tmp_path, ONE), code=2).err
    assert 'Did you mean "http://ex.org/s"' in cli(*command(tmp_path, ONE, t=[]), code=2).err
    assert cli(*command(tmp_path, ONE, s=[])).out == ""
