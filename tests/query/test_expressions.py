"""Random expressions, over values chosen to tell SQL from SPARQL, give Oxigraph's answers on both back ends."""

import random
from datetime import date

import pyarrow as pa
import pytest

import waves
from tests.query.oracle import compiled_answers, oracle_answers
from tests.query.test_against_oxigraph import PROLOGUE
from tests.sites import make_site
from waves.filters import build_graph
from waves.rdf.knowledge import KnowledgeBase
from waves.timeline import MINUTE

FORMS = {
    "double": [
        *("({double} + {number})", "({number} - {double})", "({double} * {number})", "({double} / {number})"),
        *(
            "({integer} / {double})",
            "(-{double})",
            "ABS({double})",
            "CEIL({double})",
            "FLOOR({double})",
            "ROUND({double})",
        ),
        *(
            "xsd:double({integer})",
            "xsd:double({boolean})",
            "IF({any}, {double}, {double})",
            "COALESCE({double}, {double})",
        ),
    ],
    "integer": [
        *("({integer} + {integer})", "({integer} - {integer})", "({integer} * {integer})", "(-{integer})"),
        *("ABS({integer})", "HOURS(waves:localTime(?t))", "COALESCE({integer}, {integer})", "STRLEN({string})"),
    ],
    "string": ["CONCAT({string}, {string})", "STR({integer})", "STR(?sensor)", "IF({boolean}, {string}, {string})"],
    "boolean": [
        *(f"({{number}} {operator} {{number}})" for operator in ("<", "<=", ">", ">=", "=", "!=")),
        *("({string} < {string})", "({any} = {any})", "({any} != {any})", "({any} && {any})", "({any} || {any})"),
        *("(!{any})", "({number} IN ({number}, {any}))", "({any} NOT IN ({any}))", "BOUND(?maybe)"),
        *("isIRI({any})", "isLiteral({any})", "isNumeric({any})", "sameTerm({other}, {other})"),
        *("CONTAINS({string}, {string})", "STRSTARTS({string}, {string})", "(HOURS(?t) / 4 > {decimal})"),
    ],
}
LEAVES = {
    "double": ["?v", "?v", "?maybe", "0e0", "2.5e0", "1e308", "?never"],
    "integer": ["0", "3", "MINUTES(?t)", "4611686018427387904"],
    "decimal": ["0.5", "2.25", "0.0"],
    "string": ['""', '"a"', '"B"', '"é"', "'it\\'s'"],
    "boolean": ["true", "false", "(?maybe > 1)"],
    "other": ["?sensor", "?t", "waves:Good"],
}
CHOICES = {"number": ["double", "integer", "decimal"], "any": list(LEAVES)}


class Holes:
    def __init__(self, rng, depth):
        self.rng, self.depth = rng, depth

    def __getitem__(self, kind):
        kind = self.rng.choice(CHOICES.get(kind, [kind]))
        if self.depth == 0 or kind not in FORMS or self.rng.random() < 0.2:
            return self.rng.choice(LEAVES[kind])
        return self.rng.choice(FORMS[kind]).format_map(Holes(self.rng, self.depth - 1))


@pytest.mark.parametrize(("engine", "seed"), [*(("duckdb", seed) for seed in range(8)), ("spark", 0), ("spark", 8)])
def test_random_expressions(request, tmp_path, engine, seed):
    rng = random.Random(seed)
    expressions = [Holes(rng, 3)[rng.choice(list(FORMS))] for _ in range(80)]
    make_site(tmp_path, "")
    (tmp_path / "rules").mkdir()
    (tmp_path / "rules" / "random.rspql").write_text(f"""{PROLOGUE}
        SELECT {" ".join(f"({each} AS ?e{n})" for n, each in enumerate(expressions))} ?t
        FROM NAMED WINDOW <w> ON <stream/S-flow> [RANGE P1D STEP P1D]
        WHERE {{
          WINDOW <w> {{ [] sosa:madeBySensor ?sensor ; sosa:resultTime ?t ; sosa:hasSimpleResult ?v }}
          BIND (IF(?v > 0, ?v, ?never) AS ?maybe)
        }}""")
    site = waves.load_site(tmp_path)
    knowledge, span = KnowledgeBase.of(site, {}), site.calendar.span(date(2024, 3, 31))
    graph = build_graph(site, knowledge)
    assert not graph.rules["random"].plan.is_general
    common = {"sensor": "F", "quality": "good", "measures": "flow", "since": 0, "delivery": 1, "duration": 60.0}
    values = [0.0, -2.5, 2.5, 3.0, -0.4, 1e-7, 12345.678]
    readings = pa.Table.from_pylist(
        [{**common, "time": span.start + 97 * n * MINUTE, "value": value, "event": n} for n, value in enumerate(values)]
    )

    spark = request.getfixturevalue("spark") if engine == "spark" else None
    found = compiled_answers(graph, readings, [span.start, span.end], spark)["random"]
    expected = oracle_answers(graph, readings, span)["random"]
    assert len(expected) == len(values)
    found, expected = (sorted((dict(row) for *_, row in each), key=lambda row: row["t"]) for each in (found, expected))
    for n, expression in enumerate(expressions):
        assert [row.get(f"e{n}") for row in found] == [row.get(f"e{n}") for row in expected], expression
