"""Queries' answers, rules' outputs and alerts as tables."""

import json
from xml.etree import ElementTree

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.sites import deliver, make_site, run, town_flows

PROLOGUE = "PREFIX : <http://ex.org/> PREFIX xsd: <http://www.w3.org/2001/XMLSchema#> "
WINDOW = "FROM NAMED WINDOW :w ON :s [RANGE PT1M]"
STREAM = """
:e1 <http://www.w3.org/ns/prov#generatedAtTime> "2024-01-15T00:00:01Z"^^xsd:dateTime . :e1 { :a :v -1, 2.5 }
:e2 <http://www.w3.org/ns/prov#generatedAtTime> "2024-01-15T00:01:01Z"^^xsd:dateTime . :e2 { :b :w 3 }
"""
FIRST = "2024-01-15T00:00:00+00:00,2024-01-15T00:01:00+00:00"


@pytest.fixture
def ask(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(text, *options, stream=STREAM, code=0):
        (tmp_path / "q.rspql").write_text(PROLOGUE + text)
        (tmp_path / "s.trig").write_text(stream and PROLOGUE + stream)
        streams = ("--stream", "http://ex.org/s=s.trig") if WINDOW in text else ()
        return cli("query", "q.rspql", *streams, *options, code=code)

    return call


def test_each_form_of_query(ask):
    where = f"{WINDOW} WHERE {{ WINDOW :w {{ ?s :v ?v }} }}"
    expected = f"window_start,window_end,s,v\n{FIRST},http://ex.org/a,-1\n{FIRST},http://ex.org/a,2.5\n"
    assert ask(f"SELECT ?s ?v {where} ORDER BY ?v", "--format", "csv").out == expected
    assert ask(f"CONSTRUCT {{ ?s :has [ :value ?v ] }} {where} ORDER BY ?v", "--format", "csv").out == expected
    assert [row["boolean"] for row in json.loads(ask(f"ASK {where}", "--format", "json").out)] == [True, False]
    assert ask("ASK { ?s ?p 1 }", "--format", "csv").out == "boolean\nFalse\n"
    assert ask(f"SELECT ?s {where}", "--format", "csv", stream="").out == "window_start,window_end,s\n"
    assert "no column" in ask("SELECT * {}", "--format", "csv", code=2).err


def test_terms_become_plain_values(ask):
    cases = {
        "UNDEF": None,
        '"007"': "007",
        r'"a\"b\n\\"@fr': 'a"b\n\\',
        '"x"^^xsd:integer': "x",
        '"+7"^^xsd:int': 7,
        "123456789012345678901234567890": "123456789012345678901234567890",
        "-1.5e3": -1500.0,
        "1e999": "INF",
        "true": True,
        '"2024-01-15"^^xsd:date': "2024-01-15",
        '"2024-01-15T01:00:00+01:00"^^xsd:dateTime': "2024-01-15T00:00:00+00:00",
        '"2024-01-15T01:00:00"^^xsd:dateTime': "2024-01-15T01:00:00",
        '"2024-02-30T01:00:00Z"^^xsd:dateTime': "2024-02-30T01:00:00Z",
        ":a": "http://ex.org/a",
    }
    rows = " ".join(f"({n} {term})" for n, term in enumerate(cases))
    found = json.loads(ask(f"SELECT ?x {{ VALUES (?n ?x) {{ {rows} }} }} ORDER BY ?n", "--format", "json").out)
    assert [(row["x"], type(row["x"])) for row in found] == [(each, type(each)) for each in cases.values()]


def test_parquet_has_the_type_that_a_variable_turns_out_to_have(ask):
    ask('SELECT ?a ?b ?c { VALUES (?a ?b ?c) { (1 1 1) (UNDEF 2.5 "x") } } ORDER BY ?b', "--out", "t.parquet")
    table = pq.read_table("t.parquet")
    assert table.schema.types == [pa.int64(), pa.float64(), pa.large_string()]
    assert table.to_pydict() == {"a": [1, None], "b": [1, 2.5], "c": ["1", "x"]}


def test_out_takes_the_usual_output_too_and_spares_the_inputs(ask, tmp_path):
    text = f"SELECT ?v {WINDOW} WHERE {{ WINDOW :w {{ ?s :w ?v }} }}"
    assert ask(text, "--out", "a.jsonl").out == ""
    assert (tmp_path / "a.jsonl").read_text() == ask(text).out != ""
    assert "would overwrite" in ask(text, "--out", "s.trig", code=2).err
    assert "the same file" in ask(text, "--out", "a.nq", "--late", "a.nq", code=2).err


def test_a_sites_outputs_queries_and_alerts(cli, tmp_path):
    site = make_site(tmp_path)
    (site / "site.toml").write_text((site / "site.toml").read_text().replace("South", '"Île du Sud"'))
    deliver(site, town_flows("2024-01-01", "2024-01-02"))
    readers = {
        "csv": pd.read_csv,
        "tsv": lambda path: pd.read_csv(path, sep="\t"),
        "xlsx": lambda path: pd.read_excel(path, engine="openpyxl"),
        "json": lambda path: pd.DataFrame(json.loads(path.read_bytes())),
        "xml": lambda path: pd.read_xml(path, parser="etree"),
        "parquet": lambda path: pd.read_parquet(path).map(lambda x: x.isoformat() if hasattr(x, "isoformat") else x),
    }
    outputs = [f'output {each} = night-flow to "night.{each}"' for each in readers]
    (site / "rules.waves").write_text("\n".join([*outputs, "alert high when max(flow) over 1d > 80 m3/h"]))
    run(site, "2024-01-02")
    tables = [read(site / f"var/outputs/2024-01-02/night.{each}") for each, read in readers.items()]
    assert sorted(tables[0]["sector"]) == ["North", "Île du Sud"]
    for table in tables[1:]:
        pd.testing.assert_frame_equal(table, tables[0], check_dtype=False)

    (site / "q.rspql").write_text(
        "SELECT ?sensor (COUNT(*) AS ?n) FROM NAMED WINDOW <w> ON <stream/S-flow> [RANGE P1D] "
        "WHERE { WINDOW <w> { [] <http://www.w3.org/ns/sosa/madeBySensor> ?sensor } } GROUP BY ?sensor ORDER BY ?sensor"
    )
    for engine in ("duckdb", "oxigraph"):
        options = "--site", site, "--day", "2024-01-02", "--engine", engine, "--format", "csv"
        assert cli("query", site / "q.rspql", *options).out.splitlines()[1:] == [
            f"2024-01-02T00:00:00+01:00,2024-01-03T00:00:00+01:00,{sensor},24" for sensor in ("F1", "F2")
        ]

    (alert,) = json.loads(cli("alerts", site, "--format", "json").out)
    assert alert["detected_at"].endswith("+01:00")
    assert ElementTree.fromstring(cli("alerts", site, "--format", "xml").out).findtext("row/id") == alert["id"]
    cli("alerts", site, "--out", site / "alerts.xlsx")
    assert dict(zip(*openpyxl.load_workbook(site / "alerts.xlsx").active.values, strict=True)) == alert
