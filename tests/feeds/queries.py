"""Items and streams for the tests of evaluation, written as a script would."""

from waves.feeds.evaluation import Graph
from waves.feeds.items import Entry, Item
from waves.feeds.language import parse_script
from waves.timeline import DAY

NOW = 14_758 * DAY  # 29 May 2010


def item(title="", source="a", *, uid=None, seen_at=NOW, time=None, **entry):
    return Item(uid or title, source, seen_at, seen_at if time is None else time, Entry(title=title, **entry))


def stream(text):
    return parse_script(f"CREATE FEED F AS RETURN {text}")[0].stream


def graph_of(**publications):
    graph = Graph()
    for name, text in publications.items():
        graph.add(name, stream(text))
    return graph


def uids(results):
    return [result.item.uid for result in results]


def attached(results):
    return {result.item.uid: [each.uid for each in result.annotations] for result in results}
