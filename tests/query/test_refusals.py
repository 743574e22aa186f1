"""A rule that is wrong, or that cannot be compiled exactly, is refused with its file, line and cause."""

import pytest

from tests.query.test_against_oxigraph import PROLOGUE
from tests.sites import make_site

WINDOW = "FROM NAMED WINDOW <w> ON <stream/S-flow> [RANGE PT1H STEP PT1H]"
VALUES = "WINDOW <w> { ?o sosa:hasSimpleResult ?v ; sosa:resultTime ?t }"


def query(body="", select="SELECT *", window=WINDOW):
    return f"{select}\n{window}\nWHERE {{ {VALUES}\n{body}\n}}"


CASES = [
    (query("FILTER (?v > )"), 4, 'unexpected ")"'),
    (query()[:-1], 3, "ends too early"),
    (query("{ ?a ?b ?c } UNION { ?a ?b ?c }"), 4, "UNION is not supported"),
    (query("FILTER NOT EXISTS { ?a ?b ?c }"), 4, "EXISTS is not supported"),
    (query("?s ex:p ?o"), 4, 'prefix "ex:" is not declared'),
    (query("?s a waves:FlowSensr"), 4, 'Did you mean "FlowSensor"'),
    (query("WINDOW <w> { ?s waves:locatedIn ?x }"), 4, "go outside WINDOW"),
    (query("WINDOW <x> { ?s ?p ?o }"), 4, "window is not declared"),
    (query("WINDOW <w> { ?o ?p ?x }"), 4, "matches several triples"),
    (query("<sensor/F1> ?p ?x"), 4, "so that it has one type"),
    (query("BIND (1 AS ?v)"), 4, "?v already has a value"),
    (query("BIND (0.1 + 0.2 AS ?x)"), 4, "would not be exact"),
    (query("BIND (COALESCE(?v, 0) AS ?x)"), 4, "such as 0e0"),
    (query("FILTER (?t > 5)"), 4, "cannot compare a time with an integer"),
    (query("FILTER (MD5(STR(?o)) = '')"), 4, "MD5 is not supported"),
    (query(select="SELECT ?t (SUM(?v) AS ?s)"), 1, "?t is selected but not grouped"),
    (query(select="SELECT (100 / SUM(?v) AS ?x)"), 1, "on an empty window"),
    (query('FILTER (HOURS("2024-01-01T05:00:00+02:00"^^xsd:dateTime) = 5)'), 4, "can only be compared"),
    (query(select="CONSTRUCT { [] a waves:Chek }"), 1, 'Did you mean "Check"'),
    (query(select="CONSTRUCT { [] waves:value ?value }"), 1, "?value gets no value in WHERE"),
    (query(select="CONSTRUCT { [] waves:limit 'x'@en }"), 1, "is not supported"),
    (query(select="CONSTRUCT { [] a waves:Check ; waves:limit 1, 2 }"), None, "constructed twice"),
    (query(window=""), 3, "Declare a window"),
    (query(window=WINDOW.replace("S-flow", "S-flows")), 2, 'Did you mean "stream/S-flow"'),
    (query(window=WINDOW.replace("RANGE PT1H", "RANGE P1M")), 2, "not a duration"),
    (query(window=WINDOW.replace("PT1H STEP PT1H", "P30D STEP PT1M")), 2, "Lengthen STEP"),
    (query(window=WINDOW.replace("S-flow", "S-mine"), select="CONSTRUCT { [] <p> ?v }"), None, "in a circle"),
    (query(select="CONSTRUCT { [] a waves:Check ; waves:breached ?v }"), None, "must be a boolean"),
    (query(select="REGISTER RSTREAM <stream/S-flow> AS SELECT *"), None, "already belongs to the readings"),
    (query("BIND (" + "FLOOR(" * 30 + "?v" + ")" * 30 + " AS ?x)"), 4, "nested too deeply"),
    (query("FILTER (" + "(" * 4000 + "?v" + ")" * 4000 + ")"), None, "nested too deeply"),
    (query("FILTER (" + "?v+" * 6000 + "1)"), None, "nested too deeply"),
    (query("#" * 30_000), None, "more than 20,000 characters"),
]


@pytest.mark.parametrize(("text", "line", "cause"), CASES, ids=[case[2] for case in CASES])
def test_refusal(cli, tmp_path, text, line, cause):
    (make_site(tmp_path) / "rules").mkdir()
    (tmp_path / "rules" / "mine.rspql").write_text(PROLOGUE.replace("\n", " ") + text)
    message = cli("check", tmp_path, code=2).err
    assert cause in message
    assert f"mine.rspql{f', line {line}' if line else ''}: " in message
