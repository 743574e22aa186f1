"""`waves query --site`: every engine and both paths print the same."""

import pandas as pd
import pytest

from tests.query.streams import PROLOGUE as EXAMPLE
from tests.query.streams import windows, write_stream
from tests.query.test_against_oxigraph import PROLOGUE
from tests.sites import deliver, make_site, times

READING = "[] sosa:madeBySensor ?sensor ; sosa:hasSimpleResult ?v"
MIDNIGHT, HOUR = pd.Timestamp("2024-01-02", tz="Europe/Paris").timestamp(), 3600


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    """F1 counts the hours since 1 January, and F2 is half of it."""
    folder = make_site(tmp_path_factory.mktemp("town"))
    index = times("2024-01-01", "2024-01-02")
    deliver(folder, pd.DataFrame({"F1": range(48), "F2": [n / 2 for n in range(48)]}, index))
    (folder / "rules.waves").write_text(
        "source first = flow of F1\nsampler thin = first of first every 6 h\nsampler some = 50% of flow seed 7\n"
    )
    return folder


def ask(cli, town, text, *options):
    (town / "q.rspql").write_text(PROLOGUE + text)
    printed = cli("query", town / "q.rspql", "--site", town, "--day", "2024-01-02", *options).out
    return {(end - MIDNIGHT) / HOUR: rows for end, rows in windows(printed).items()}


CASES = {
    "timestamps": (
        f"""SELECT ?sensor (HOURS(waves:localTime(MAX(timestamp(?v)))) AS ?hour)
        (MAX(timestamp(?q)) = MAX(timestamp(?v)) AS ?same)
        FROM NAMED WINDOW <w> ON <stream/S-flow> [RANGE P1D]
        {{ WINDOW <w> {{ {READING} . ?q a waves:Quality }} }} GROUP BY ?sensor""",
        {24: ["F1 23 true", "F2 23 true"]},
    ),
    "c-sparql": (
        f"SELECT ?name (MAX(?v) AS ?top) FROM STREAM <stream/S-flow> [RANGE 1d] "
        f"{{ {READING} . ?sensor rdfs:label ?name }} GROUP BY ?name",
        {24: ["F1 47", "F2 23.5"]},
    ),
    "a rule's results, from before the day": (
        """SELECT ?sector (COUNT(*) AS ?n) FROM NAMED WINDOW <w> ON <stream/S-net-inflow> [RANGE P2D STEP P1D]
        { WINDOW <w> { [] waves:sector ?sector ; waves:inflow ?inflow } } GROUP BY ?sector""",
        {24: ["North 48", "South 48"]},
    ),
    "a count window": (
        f"SELECT (SUM(?v) AS ?sum) FROM NAMED WINDOW <w> ON <stream/S-first> [ELEMENTS 3 STEP P1D] "
        f"{{ WINDOW <w> {{ {READING} }} }}",
        {24: ["138"]},
    ),
    "a sampler": (
        f"""SELECT (GROUP_CONCAT(HOURS(timestamp(?v)); SEPARATOR="") AS ?hours) ?v
        FROM NAMED WINDOW <w> ON <stream/S-thin> [RANGE PT3H]
        {{ WINDOW <w> {{ {READING} }} }} GROUP BY ?v""",
        {4: ["0 25"], 10: ["6 31"], 16: ["12 37"], 22: ["18 43"]},
    ),
    "the general path": (
        f"""SELECT DISTINCT (LCASE(?name) AS ?lower) FROM NAMED WINDOW <w> ON <stream/S-flow> [RANGE P1D]
        {{ WINDOW <w>
        {{ {READING} }} ?sensor rdfs:label ?name FILTER (REGEX(?name, "^f", "i")) }} ORDER BY DESC(?lower)""",
        {24: ["f2", "f1"]},
    ),
    "ask": (
        "ASK FROM NAMED WINDOW <w> ON <stream/S-flow> [RANGE PT12H] { WINDOW <w> { [] sosa:hasSimpleResult 30e0 } }",
        {1: False, 13: True},
    ),
}


@pytest.mark.parametrize("engine", ["duckdb", "oxigraph", "spark"])
@pytest.mark.parametrize("case", CASES)
def test_every_engine_gives_the_answer(request, cli, town, case, engine):
    if engine == "spark":
        request.getfixturevalue("spark")
    assert ask(cli, town, CASES[case][0], "--engine", engine) == CASES[case][1]


def test_a_uniform_sample_is_the_same_everywhere(cli, spark, town):
    text = f"""SELECT ?sensor ?v FROM NAMED WINDOW <w> ON <stream/S-some> [RANGE P2D STEP P1D] {{ WINDOW <w>
        {{ {READING} }} }}"""
    samples = [sorted(ask(cli, town, text, "--engine", engine)[24]) for engine in ("duckdb", "oxigraph", "spark")]
    assert samples[0] == samples[1] == samples[2]
    assert 33 <= len(samples[0]) <= 63


def test_a_stream_file_joins_the_readings(cli, town, tmp_path):
    rain = write_stream(tmp_path / "rain.trig", [(MIDNIGHT + 5.5 * HOUR, ":sky :rain 4")])
    text = f"""{EXAMPLE} SELECT ?mm ?v
        FROM NAMED WINDOW <w> ON <stream/S-first> [RANGE PT1H] FROM NAMED WINDOW <r> ON :rain [RANGE PT1H]
        {{ WINDOW <w> {{ {READING} }} WINDOW <r> {{ :sky :rain ?mm }} }}"""
    assert ask(cli, town, text, "--stream", f"http://ex.org/rain={rain}") == {6: ["4 29"]}


def test_a_day_without_readings_is_no_silence(cli, town):
    (town / "q.rspql").write_text(PROLOGUE + CASES["ask"][0])
    message = cli("query", town / "q.rspql", "--site", town, "--day", "2023-01-02", code=2).err
    assert "They go from 2024-01-01 to 2024-01-02" in message
    assert "Say of which day" in cli("query", town / "q.rspql", "--site", town, code=2).err
