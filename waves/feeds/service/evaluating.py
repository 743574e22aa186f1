"""Keeps the graph in step with the definitions, and stores what it gives. Every call is within a transaction.

A stylesheet's items exist only once its own publication has been evaluated. So the publications that read them are in
a further graph, a level up, and their joins still see a whole batch in their windows. Most states have one level.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from waves.errors import WavesError
from waves.feeds.evaluation import Graph, Node
from waves.feeds.formats import Stylesheet
from waves.feeds.items import Item, Result
from waves.feeds.service.resolve import Resolved, Resolver
from waves.feeds.service.settings import FeedsSettings
from waves.feeds.service.store import MOST_OWED, Store
from waves.timeline import Instant

log = logging.getLogger(__name__)

Held = Callable[[str], list[Item]]


class Evaluation:
    def __init__(self, store: Store, held: Held) -> None:
        self._store, self._held = store, held
        self._graphs: dict[int, Graph] = defaultdict(Graph)
        self._installed: dict[str, Resolved] = {}
        self._stylesheets: dict[str, tuple[bytes, str]] = {}
        self._failed: set[str] = set()

    def follow(self, resolver: Resolver, names: Sequence[str], settings: FeedsSettings, now: Instant) -> set[str]:
        """A new or changed publication starts from what its sources hold. Gives those whose results were redone."""
        wanted = {name: resolver.resolve(name) for name in names}
        self._stylesheets = {
            name: (stylesheet, resolver.transformed_key(name))
            for name in names
            if (stylesheet := resolver.definitions[name].stylesheet)
        }
        self._install(wanted)
        stored, redone = self._store.evaluated(), set()
        for level, graph in sorted(self._graphs.items()):
            graph.configure(settings.strategy, settings.threads)
            behind = [name for name in graph.publications if stored.get(name) != _digests(wanted[name])]
            items: list[Item] = []
            for name in (name for name in behind if name not in stored or stored[name][0] != wanted[name].meaning):
                if shown := self._store.after(name, 0, MOST_OWED):
                    # What its sources no longer hold stays, if the new text still selects it.
                    items += (item for _, result in shown for item in (result.item, *result.annotations))
                    self._store.hide(name)
                    redone.add(name)
            items += starting_items([wanted[name] for name in behind], self._store, self._held)
            for name, results in results_of(graph, items, now, only=behind).items():
                self._keep(name, results if name in redone else self._store.unseen(name, results))
            self._save_windows(level, graph)
        self._store.set_evaluated({name: _digests(each) for name, each in wanted.items()})
        self._note_failures()
        self._store.keep_windows([f"{level}:{key}" for level, graph in self._graphs.items() for key in graph.windows])
        return redone

    def evaluate(self, items: Sequence[Item], now: Instant) -> None:
        batch = list(items)
        for level, graph in sorted(self._graphs.items()):
            for name, results in results_of(graph, batch, now).items():
                batch += self._keep(name, self._store.unseen(name, results))
            self._save_windows(level, graph)
        self._note_failures()

    def nodes(self) -> Iterator[Node]:
        return nodes_of(self._graphs)

    def _install(self, wanted: dict[str, Resolved]) -> None:
        had = {level: graph.windows for level, graph in self._graphs.items()}
        for name, each in wanted.items():
            if name not in self._installed or _digests(self._installed[name]) != _digests(each):
                self._graphs[each.level].add(name, each.stream)
        for name, each in self._installed.items():
            if name not in wanted or wanted[name].level != each.level:
                self._graphs[each.level].remove(name)
        self._installed = wanted
        for level, graph in self._graphs.items():
            self._save_windows(level, graph)
            for key in graph.windows - had.get(level, frozenset()):
                graph.restore(key, self._store.window(f"{level}:{key}"))

    def _keep(self, name: str, results: list[Result]) -> list[Item]:
        """Gives the items that a stylesheet has made, for the levels above."""
        if name not in self._stylesheets:
            self._store.add_results(name, results)
            return []
        stylesheet, key = self._stylesheets[name]
        try:
            made = Stylesheet.load(stylesheet).transform_all(results) if results else []
        except WavesError as error:
            log.warning("%s leaves out %d items until its stylesheet works: %s", name, len(results), error)
            self._failed.add(name)
            return []
        made = [replace(each, item=replace(each.item, source=key)) for each in made]
        self._store.add_results(name, made)
        return [each.item for each in made]

    def _note_failures(self) -> None:
        """They catch up at the next start or change, and so do those that read them."""
        if self._failed:
            readers = [name for name, each in self._installed.items() if each.level]
            self._store.set_behind([*self._failed, *readers])
            self._failed.clear()

    def _save_windows(self, level: int, graph: Graph) -> None:
        for change in graph.window_changes():
            self._store.change_window(f"{level}:{change.key}", change.added, change.dropped)


def results_of(
    graph: Graph, items: Iterable[Item], now: Instant, only: Iterable[str] | None = None
) -> dict[str, list[Result]]:
    """The oldest first. Those of one time stay in the order given, which is all that a feed with no dates has."""
    distinct = {(each.source, each.uid): each for each in items}
    ranks = {key: (each.time, rank) for rank, (key, each) in enumerate(distinct.items())}
    given = graph.evaluate(distinct.values(), now, only).items()
    return {name: sorted(results, key=lambda each: ranks[each.item.source, each.item.uid]) for name, results in given}


def starting_items(publications: Iterable[Resolved], store: Store, held: Held) -> list[Item]:
    sources: set[str] = set()
    transformed: set[str] = set()
    for each in publications:
        sources |= each.polled
        transformed |= each.transformed
    made = [result.item for name in sorted(transformed) for _, result in store.after(name, 0, MOST_OWED)]
    return made + [item for key in sorted(sources) for item in held(key)]


def nodes_of(graphs: dict[int, Graph]) -> Iterator[Node]:
    for level, graph in sorted(graphs.items()):
        suffix = f"/{level}" * bool(level)
        for node in graph.describe().nodes:
            yield replace(node, id=node.id + suffix, inputs=tuple(each + suffix for each in node.inputs))


def _digests(resolved: Resolved) -> tuple[str, str]:
    return resolved.meaning, resolved.reach
