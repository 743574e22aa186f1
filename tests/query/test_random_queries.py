"""Random queries on disordered exports: each is compiled, and both back ends give Oxigraph's answers.

WAVES_TEST_SEEDS, as in "10-200", tries more.
"""

import random
from dataclasses import replace
from datetime import date

import pandas as pd
import pytest

import waves
from tests.query.oracle import compiled_answers, oracle_answers
from tests.query.random_queries import OPERATORS, Queries
from tests.query.test_against_oxigraph import PROLOGUE
from tests.seeds import seeds
from tests.sites import make_site, times
from waves.filters import build_graph
from waves.ingest import ingest
from waves.lake import Readings, open_lake
from waves.query import algebra, plan_query
from waves.query.compile import Compiled
from waves.query.trees import walk
from waves.timeline import HOUR

DAY = date(2024, 3, 31)
SITE = """
[sensors]
F1 = { measures = "flow", unit = "m3/h", sector = "North" }
F2 = [
  { measures = "flow", unit = "m3/h", until = 2024-03-31T09:00:00 },
  { measures = "flow", unit = "m3/h", from = 2024-03-31T09:00:00, sector = "South", excluded = "works" },
]
F3 = { measures = "flow", unit = "m3/h" }
P1 = { measures = "pressure", unit = "bar", sector = "North" }

[sectors]
North = { in = ["F1"], out = ["F2"] }
South = [{ in = ["F2"], until = 2024-03-31T15:00:00 }, { in = ["F3"], from = 2024-03-31T15:00:00 }]
"""
EXAMPLE = "PREFIX ex: <http://example.org/>\n"
KNOWLEDGE = """
waves:PressureSensor rdfs:subClassOf ex:Important .
<sensor/F2> a ex:Trunk . ex:Trunk rdfs:subClassOf ex:Important .
ex:made owl:inverseOf sosa:madeBySensor ; rdfs:domain ex:Talker .
sosa:hasSimpleResult rdfs:subPropertyOf ex:figure .
"""
NODES = {
    *(algebra.Scan, algebra.Table, algebra.Join, algebra.LeftJoin, algebra.Union, algebra.Minus, algebra.Mark),
    *(algebra.Filter, algebra.Extend, algebra.Group, algebra.Project),
}


def deliver_in_disorder(folder, rng):
    """Readings with gaps, shuffled across three files. The last corrects some that the others gave."""
    index = times("2024-03-30", "2024-03-31", "50min")
    rows = [
        (time, sensor, rng.randrange(2, 20) / 4, rng.choice(["good", "good", "suspect"]))
        for time in index
        for sensor in ("F1", "F2", "F3", "P1")
        if rng.random() < 0.6 and not 17 <= time.hour < 21
    ]
    rng.shuffle(rows)
    corrections = [(time, sensor, 2.5, quality) for time, sensor, _, quality in rows[:10]]
    for name, part in zip("abc", (rows[::2], rows[1::2], corrections), strict=True):
        table = pd.DataFrame(part, columns=["time", "sensor", "value", "quality"])
        table.to_csv(folder / "inbox" / f"{name}.csv", index=False)


@pytest.mark.parametrize(
    ("engine", "seed"),
    [*(("duckdb", seed) for seed in seeds(3)), *(("spark", seed) for seed in seeds(3)[::5])],
)
def test_random_queries(request, tmp_path, engine, seed):
    rng = random.Random(seed)
    make_site(tmp_path, SITE)
    deliver_in_disorder(tmp_path, rng)
    for folder in ("rules", "knowledge"):
        (tmp_path / folder).mkdir()
    (tmp_path / "knowledge/more.ttl").write_text(PROLOGUE + EXAMPLE + KNOWLEDGE)
    queries = Queries(rng)
    texts = [(operator, queries.query(operator)) for operator in OPERATORS * (1 if engine == "spark" else 2)]
    for number, (_, text) in enumerate(texts):
        (tmp_path / f"rules/{number:02}.rspql").write_text(PROLOGUE + EXAMPLE + text)

    with open_lake(waves.load_site(tmp_path)) as lake:
        ingest(lake, DAY)
        Readings(lake).load(lake.site.calendar.span(date(2024, 3, 30), DAY))
        readings, graph = lake.db.table("readings").to_arrow_table(), build_graph(lake.site, lake.knowledge)
    graph.raise_failures()
    names = [
        rule.name for rule in sorted(graph.rules.values(), key=lambda rule: rule.file) if tmp_path in rule.file.parents
    ]
    graph, span = graph.only(*names), graph.calendar.span(DAY)
    compiled = set()
    for name, (_, text) in zip(names, texts, strict=True):
        program = graph.rules[name].plan.program
        assert isinstance(program, Compiled), f"{program.reason}\n{text}"
        compiled |= {type(node) for node in walk(program.root, algebra.Part)}
    assert compiled >= NODES or engine == "spark"

    shuffled = readings.take(rng.sample(range(len(readings)), len(readings)))
    watermarks = [span.start, span.end] if engine == "spark" else [span.start, span.start + 7 * HOUR, span.end]
    spark = request.getfixturevalue("spark") if engine == "spark" else None
    expected, found = oracle_answers(graph, readings, span), compiled_answers(graph, shuffled, watermarks, spark)
    for name, (_, text) in zip(names, texts, strict=True):
        assert found[name] == expected[name], text
    assert sum(bool(expected[name]) for name in names) > len(names) / 2

    if engine == "duckdb":
        plans = {n: plan_query(graph.rules[n].plan.query, graph.environment, "urn:x", compiles=False) for n in names}
        general = replace(graph, rules={name: replace(graph.rules[name], plan=plans[name]) for name in names})
        found = compiled_answers(general, shuffled, watermarks)
        for name, (_, text) in zip(names, texts, strict=True):
            assert found[name] == expected[name], f"on the general path: {text}"
