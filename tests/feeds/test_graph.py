import json
import tracemalloc
from collections import Counter
from dataclasses import asdict, replace

import pytest

from tests.feeds.paper import paper_statements
from tests.feeds.queries import NOW, attached, graph_of, item, stream, uids
from waves.errors import InputError
from waves.feeds.algebra import Filter, Source, Union
from waves.feeds.evaluation import Graph, evaluate_alone
from waves.feeds.evaluation.operators import Operator
from waves.feeds.evaluation.scheduler import QUANTUM
from waves.feeds.evaluation.windows import SCANS_AN_INDEX
from waves.feeds.language import parse_script
from waves.timeline import DAY, HOUR, MINUTE

SAME = "ON TITLE SIMILAR WINDOW.TITLE"


def operators(graph):
    return {node.id: node for node in graph.describe().nodes if node.kind != "publication"}


def kinds(graph):
    return Counter(node.kind for node in operators(graph).values())


def test_the_paper_s_publications_share_le_monde_and_its_filter(outside_data):
    statements, graph = paper_statements(outside_data), Graph()

    def add(name):
        graph.add(name, parse_script(statements[name].replace("rss/tag/culture.xml", "culture.rss"))[0].stream)

    add("MonCinema")
    alone = operators(graph)
    add("FestivalCannes")
    shared = [node.label for node in operators(graph).values() if len(node.publications) == 2]
    assert shared == ["http://www.lemonde.fr/culture.rss", 'DESCRIPTION CONTAINS "Cannes"']
    assert kinds(graph) == {"source": 3, "filter": 2, "union": 2}
    graph.remove("FestivalCannes")
    assert operators(graph) == alone


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ('"a" | ("b" | "c")', '("c" | "a") | "b" | "a"'),
        ('"a" | "a"', '"a"'),
        ('"a" WHERE TITLE CONTAINS "Été"', '"a"[TITLE CONTAINS " ete! "]'),
        ('"a"[TITLE = "x" AND (LANG = "fr" AND LINK = "y")]', '"a"[LINK = "y" AND "X" = TITLE AND LANG = "fr"]'),
        ('"a"[NOT (TITLE = "x" OR TITLE CONTAINS "y")]', '"a"[TITLE NOT CONTAINS "y" AND TITLE != "x"]'),
        (f'"a" JOIN WITH "b" LAST 1 WEEKS {SAME}', '"a" JOIN WITH "b" LAST 7 DAYS ON WINDOW.TITLE SIMILAR TITLE'),
    ],
)
def test_two_spellings_of_a_query_are_one_subgraph(one, other):
    assert all(node.publications == ("A", "B") for node in operators(graph_of(A=one, B=other)).values())


def test_a_filter_is_tested_only_on_items_that_have_its_words():
    graph = graph_of(**{f"P{n}": f'("a" | "b") WHERE LANG = "fr" AND TITLE CONTAINS "le mot{n}"' for n in range(200)})
    results = graph.evaluate([item("Le mot7", language="fr"), item("mot8, le", "b", language="fr")], NOW)
    assert list(results) == ["P7"]
    filters = [node for node in operators(graph).values() if node.kind == "filter"]
    assert {node.publications: node.passed for node in filters if node.received} == {("P7",): 1, ("P8",): 0}


def test_an_item_that_comes_by_two_paths_comes_out_once_with_both_annotations():
    graph = Graph()
    graph.add("F", Union(tuple(stream(f'("a" | "d") JOIN WITH "{key}" LAST 1 DAYS {SAME}') for key in "bc")))
    copies = [item("frost", "d"), item("frost", "a")]
    context = [item("frost", "b", uid="old", time=NOW - HOUR), item("frost", "c", uid="new")]
    [result] = graph.evaluate(copies + context, NOW)["F"]
    assert (result.item, result.annotations) == (copies[1], (context[1], context[0]))


def test_a_time_window_reaches_back_from_the_item_s_own_date():
    graph = graph_of(F=f'"a" JOIN WITH "b" LAST 1 DAYS {SAME}')
    graph.evaluate([item("frost", "b", uid="w", time=NOW - 5 * DAY)], NOW)
    late = [item("frost", uid="in", time=NOW - 4 * DAY - 1), item("frost", uid="out", time=NOW - 4 * DAY)]
    assert attached(graph.evaluate(late, NOW + DAY - 1)["F"]) == {"in": ["w"]}
    assert graph.evaluate(late, NOW + DAY) == {}


def test_a_count_window_holds_the_latest_by_date():
    graph = graph_of(F=f'"a" JOIN WITH "b" LAST 2 ITEMS {SAME}')
    graph.evaluate([item("frost", "b", uid=str(n), time=NOW - n) for n in (3, 1)], NOW)
    graph.evaluate([item("frost", "b", uid=str(n), time=NOW - n) for n in (2, 4)], NOW)
    assert attached(graph.evaluate([item("frost")], NOW + 999 * DAY)["F"]) == {"frost": ["1", "2"]}


def test_an_item_matches_another_source_s_copy_but_never_itself():
    graph = graph_of(Own=f'"a" JOIN WITH "a" LAST 1 DAYS {SAME}', Copies=f'"a" JOIN WITH "b" LAST 1 DAYS {SAME}')
    assert list(graph.evaluate([item("frost"), item("frost", "b")], NOW)) == ["Copies"]
    assert attached(graph.evaluate([item("frost", uid="next")], NOW)["Own"]) == {"next": ["frost"]}


def test_only_the_latest_matches_are_attached():
    query = f'"a" JOIN WITH "b" LAST 1 DAYS {SAME} JOIN WITH "c" LAST 1 DAYS {SAME}'
    items = [item("frost"), *(item("frost", "bc"[n % 2], uid=str(n), time=NOW - n) for n in range(300))]
    results = graph_of(F=query).evaluate(items, NOW)["F"]
    assert attached(results) == {"frost": list(map(str, range(100)))}
    assert [results] == list(evaluate_alone(stream(query), [(items, NOW)]))


def test_a_window_that_is_often_met_gets_an_index_that_follows_its_items():
    graph = graph_of(F=f'"a" JOIN WITH "b" LAST 2 ITEMS {SAME}')
    probes = [item(word, uid=f"{word}{n}") for word in ("frost", "flood") for n in range(SCANS_AN_INDEX)]
    matched = []
    for n, word in enumerate(["frost", "storm", "flood"]):
        results = graph.evaluate([item(word, "b", time=NOW - 9 + n), *probes], NOW)["F"]
        matched.append(Counter(each.uid for result in results for each in result.annotations))
    assert matched == [{word: SCANS_AN_INDEX} for word in ("frost", "frost", "flood")]


def test_an_edited_publication_keeps_its_window_and_a_removed_one_drops_it():
    graph = graph_of(F=f'"a" JOIN WITH "b" LAST 1 DAYS {SAME}')
    graph.evaluate([held := item("frost", "b", uid="w")], NOW)
    [change] = graph.window_changes()
    assert (change.added, graph.windows) == ((held,), {change.key})
    graph.add("F", stream('"c" JOIN WITH "b" LAST 24 HOURS ON WINDOW.ITEM CONTAINS KEYWORDS'))
    assert (graph.window_changes(), graph.sources) == ([], {"b", "c"})
    assert attached(graph.evaluate([item("frost", "c")], NOW)["F"]) == {"frost": ["w"]}
    graph.remove("F")
    assert graph.window_changes() == [replace(change, added=(), dropped=("w",))]
    assert (graph.describe().nodes, graph.sources, graph.windows) == ((), set(), set())


def test_a_window_s_key_is_a_stored_format():
    graph = graph_of(F=f'"a" JOIN WITH ("b" | "c")[TITLE CONTAINS "Été" OR LANG != "fr"] LAST 1 DAYS {SAME}')
    assert graph.windows == {"049896e264050e347e7ad8264d84b08a"}


def test_a_new_publication_catches_up_alone():
    graph = graph_of(Old=f'"a" JOIN WITH "b" LAST 1 DAYS {SAME}', Plain='"a"', New='"a" | "b"')
    results = graph.evaluate([item("frost"), item("frost", "b", uid="w")], NOW, only=["New", "Gone"])
    assert {name: uids(each) for name, each in results.items()} == {"New": ["frost", "w"]}
    assert graph.window_changes() == []


def test_a_drawing_is_plain_data_and_can_leave_publications_out():
    graph = graph_of(Mine='("a" | "b")[TITLE != "x"]', Secret='"a" | "c"')
    graph.evaluate([item("x"), item("y", "b")], NOW)
    nodes = json.loads(json.dumps(asdict(graph.describe(["Mine"]))))["nodes"]
    assert [(node["kind"], node["received"], node["passed"]) for node in nodes] == [
        ("source", 1, 1),
        ("source", 1, 1),
        ("union", 2, 2),
        ("filter", 2, 1),
        ("publication", 1, 1),
    ]
    assert all(node["publications"] == ["Mine"] for node in nodes)
    assert all(set(node["inputs"]) <= {each["id"] for each in nodes[:n]} for n, node in enumerate(nodes))


@pytest.mark.parametrize(
    ("strategy", "expected"),
    [
        ("fullest", [("many", QUANTUM), ("some", 9), ("many", 5), ("old", 1)]),
        ("oldest", [("old", 1), ("many", QUANTUM), ("some", 9), ("many", 5)]),
    ],
)
def test_the_strategy_decides_whose_turn_it_is(strategy, expected, monkeypatch):
    turns = []
    monkeypatch.setattr(Operator, "process", lambda self, messages: turns.append((self.label, len(messages))) or [])
    graph = graph_of(F='("old" | "some" | "many")[TITLE != ""]')
    graph.configure(strategy, 1)
    sources = ["old"] + ["many"] * QUANTUM + ["some"] * 9 + ["many"] * 5
    graph.evaluate([item(str(n), source, seen_at=NOW + n) for n, source in enumerate(sources)], NOW + HOUR)
    assert turns == expected


def test_a_failure_in_one_thread_ends_the_batch():
    graph = graph_of(F='("a" | "b")[TITLE CONTAINS "x"]')
    graph.configure("oldest", 4)
    with pytest.raises(AttributeError):
        graph.evaluate([item("x"), item(7, "b", uid="no text")], NOW)
    assert uids(graph.evaluate([item("x")], NOW)["F"]) == ["x"]


@pytest.mark.parametrize(("strategy", "threads"), [("newest", 1), ("oldest", 0), ("oldest", 65)])
def test_bad_settings_are_refused(strategy, threads):
    with pytest.raises(InputError):
        Graph(strategy, threads)


def test_publications_may_build_on_one_another_deeply_and_by_many_paths():
    deep, tests = Source("a"), [stream(f'"a"[TITLE != "{text}"]').predicate for text in "xy"]
    for _ in range(1_500):
        deep = Union(tuple(Filter(deep, test) for test in tests))
    graph = Graph()
    graph.add("F", deep)
    assert uids(graph.evaluate([item("z")], NOW)["F"]) == ["z"]
    assert kinds(graph)["filter"] == 3_000
    graph.remove("F")
    assert not graph.sources


def test_memory_follows_the_windows_and_not_the_history():
    graph = graph_of(T=f'"a" JOIN WITH "a" LAST 1 HOURS {SAME}', C=f'"a" JOIN WITH "a" LAST 50 ITEMS {SAME}')
    sizes = []
    tracemalloc.start()
    try:
        for n in range(1_200):
            now = NOW + n * MINUTE
            graph.add("Passing", Source(f"s{n}" if n % 2 else "a"))
            graph.evaluate([item(f"word{n} other{n}", seen_at=now)], now)
            if n % 400 == 399:
                sizes.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert sorted(node.held for node in operators(graph).values() if node.held) == [50, 60]
    assert sizes[-1] < 1.1 * sizes[0]
