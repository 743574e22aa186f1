"""A query that is wrong or past a limit is refused with its place and cause. One that SQL cannot run says why."""

import pytest

from tests.query.test_against_oxigraph import PROLOGUE
from tests.sites import make_site

WINDOW = "FROM NAMED WINDOW <w> ON <stream/S-flow> [RANGE PT1H STEP PT1H]"
VALUES = "WINDOW <w> { ?o sosa:hasSimpleResult ?v ; sosa:resultTime ?t }"


def query(body="", select="SELECT *", window=WINDOW):
    return f"{select}\n{window}\nWHERE {{ {VALUES}\n{body}\n}}"


def extent(text):
    return query(window=WINDOW.replace("RANGE PT1H STEP PT1H", text))


REFUSED = [
    (query("FILTER (?v > )"), 4, 'column 14: unexpected ")"'),
    (query("OPTIONL { ?a ?b ?c }"), 4, 'Did you mean "OPTIONAL"'),
    (query()[:-1], 3, "ends too early"),
    (query("?s ex:p ?o"), 4, 'prefix "ex:" is not declared'),
    (query("?s a waves:FlowSensr"), 4, 'Did you mean "FlowSensor"'),
    (query("WINDOW <w> { ?s waves:locatedIn ?x }"), 4, "go outside WINDOW"),
    (query("WINDOW <w> { ?s a waves:FlowSensor }"), 4, "is not a class of this stream"),
    (query("WINDOW <w> { GRAPH ?event { ?s ?p ?x } }"), 4, "use timestamp(?v)"),
    (query("WINDOW <x> { ?s ?p ?o }"), 4, "window is not declared"),
    (query("BIND (1 AS ?v)"), 4, "?v already has a value"),
    (query("FILTER (STRLN(?v))"), 4, 'Did you mean "STRLEN"'),
    (query("FILTER (waves:second(?t))"), 4, "there is no function"),
    (query("FILTER (ABS(1, 2))"), 4, "takes 1 argument"),
    (query("FILTER (SUM(?v) > 1)"), 4, "an aggregate belongs in"),
    (query("BIND (timestamp(?nothing) AS ?x)"), 4, "finds no triple pattern"),
    (query("?s a sosa:Sensor BIND (timestamp(?s) AS ?x)"), 4, "needs a triple pattern in a window"),
    (query("SERVICE <http://example.invalid/sparql> { ?a ?b ?c }"), 4, "does not list this endpoint"),
    (query("SERVICE SILENT ?v { ?a ?b ?c }"), 4, "cannot take a variable"),
    (query(select="SELECT ?t (SUM(?v) AS ?s)"), 1, "?t is selected but not grouped"),
    (query(select="CONSTRUCT { [] a waves:Chek }"), 1, 'Did you mean "Check"'),
    (query(select="CONSTRUCT { [] waves:value ?value }"), 1, "?value gets no value in WHERE"),
    (query(select="CONSTRUCT { [] a waves:Check ; waves:limit 1, 2 }"), None, "constructed twice"),
    (query(select="CONSTRUCT { [] a waves:Check ; waves:breached ?v }"), None, "must be a boolean"),
    (query(select="REGISTER RSTREAM <stream/S-flow> AS SELECT *"), None, "belongs to the readings"),
    (query(window=WINDOW + " FROM <http://example.invalid/graph>"), 2, "Put its triples in knowledge/"),
    ("SELECT * { ?s a sosa:Sensor }", None, "a rule needs a window"),
    (query(window=WINDOW.replace("S-flow", "S-flows")), 2, 'Did you mean "stream/S-flow"'),
    (query(window=WINDOW.replace("S-flow", "S-mine"), select="CONSTRUCT { [] <p> ?v }"), 2, "in a circle"),
    (extent("RANGE P1M"), 2, "not a duration"),
    (extent("LAST 5"), 2, "is not a window"),
    (extent("RANGE P30D STEP PT1M"), 2, "Lengthen STEP"),
    (extent("RANGE PT10S"), 2, "at least PT1M"),
    (extent("ELEMENTS 10"), 2, "no first event to count from"),
    (query("FILTER (" + "(" * 4000 + "?v" + ")" * 4000 + ")"), None, "nested too deeply"),
    (query("FILTER (" + "?v+" * 6000 + "1)"), None, "nested too deeply"),
    (query("OPTIONAL { ?a ?b ?c } " * 400), None, "nested too deeply"),
    (query("FILTER (" + "SUBSTR(" * 40 + "?v" + ", 1)" * 40 + ")"), None, "nest at most"),
    (query("?a ?b ?c . " * 5 + "?a ?b " + "1," * 11_000 + "1"), None, "more than 10,000 patterns"),
    (query("#" * 130_000), None, "more than 100,000 characters"),
]
GENERAL = [
    (query("WINDOW <w> { ?o ?p ?x }"), "a column has one type"),
    (query("<sensor/F1> ?p ?x"), "line 4: ?x can be"),
    (query("BIND (0.1 + 0.2 AS ?x)"), "line 4: arithmetic on decimals"),
    (query("BIND (COALESCE(?v, 0) AS ?x)"), "such as 0e0"),
    (query("FILTER (?t > 5)"), "cannot compare a time with an integer"),
    (query("FILTER (MD5(STR(?o)) = '')"), "line 4: the function MD5"),
    (query(select="SELECT (100 / SUM(?v) AS ?x)"), "on an empty window"),
    (query('FILTER (HOURS("2024-01-01T05:00:00+02:00"^^xsd:dateTime) = 5)'), "no column holds"),
    (query("WINDOW <w> { ?o sosa:hasResult+ ?r }"), "a property path runs through a window"),
    (query("FILTER EXISTS { { ?s waves:number ?n FILTER (?n > ?v) } ?s a sosa:Sensor }"), "uses the outer ?v"),
    (query("BIND (waves:localTime(?t) AS ?x)"), "a result is a local time"),
    (query("GRAPH ?g { ?o a ?class }"), "GRAPH ranges over named graphs"),
    (query("BIND (" + "FLOOR(" * 30 + "?v" + ")" * 30 + " AS ?x)"), "too large for SQL"),
    (extent("ELEMENTS 10 STEP PT1H"), "line 2: a count window"),
]


def write(tmp_path, text):
    (make_site(tmp_path) / "rules").mkdir()
    (tmp_path / "rules" / "mine.rspql").write_text(PROLOGUE.replace("\n", " ") + text)


@pytest.mark.parametrize(("text", "line", "cause"), REFUSED, ids=[case[2] for case in REFUSED])
def test_refusal(cli, tmp_path, text, line, cause):
    write(tmp_path, text)
    message = cli("check", tmp_path, code=2).err
    assert cause in message
    assert f"mine.rspql{f', line {line}' if line else ': '}" in message


@pytest.mark.parametrize(("text", "cause"), GENERAL, ids=[case[1] for case in GENERAL])
def test_explain_says_why_a_query_takes_the_general_path(cli, tmp_path, text, cause):
    write(tmp_path, text)
    path, why, *_ = cli("explain", tmp_path / "rules/mine.rspql", "--site", tmp_path).out.splitlines()
    assert path.startswith("Path: general")
    assert cause in why
    assert "mine takes the general path" in cli("check", tmp_path).err


def test_explain_shows_the_plan_and_no_literal_becomes_sql(cli, tmp_path):
    write(tmp_path, query('?s rdfs:label ?name FILTER (?name != "x\'); DROP TABLE readings; -- $first")'))
    printed = cli("explain", tmp_path / "rules/mine.rspql", "--site", tmp_path).out
    plan, _, sql = printed.partition("SQL for DuckDB")
    assert plan.startswith("Path: compiled")
    assert all(word in plan for word in ("Filter", "Scan <w> ?o ?v ?t", "1 h, every 1 h"))
    assert "SQL for Spark" in sql
    assert "DROP" not in sql
