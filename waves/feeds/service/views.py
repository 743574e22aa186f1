"""What an actor is shown of the publications, their results and the graph. It changes nothing."""

from collections import Counter, defaultdict
from dataclasses import replace

from waves import clock
from waves.feeds.acquisition import without_secrets
from waves.feeds.evaluation import Drawing, Graph
from waves.feeds.formats import Stylesheet
from waves.feeds.service.definitions import Definition
from waves.feeds.service.evaluating import nodes_of, results_of, starting_items
from waves.feeds.service.records import Actor, Page, Publication
from waves.feeds.service.registry import Registry
from waves.feeds.service.resolve import Resolver
from waves.feeds.service.state import State
from waves.timeline import FOREVER


def listed(definitions: list[Definition], actor: Actor, registry: Registry, state: State) -> list[Publication]:
    subscribers, items = Counter(each.publication for each in registry.subscriptions.values()), state.store.counts()
    return [
        Publication(
            *(each.name, each.kind, each.text_for(actor), each.owner, bool(each.is_shared), each.changed_at),
            *(tuple(dict.fromkeys(each.shape.names)), subscribers[each.name], items.get(each.name, 0)),
        )
        for each in definitions
    ]


def page_of(state: State, actor: Actor, name: str, limit: int, before: int | None) -> Page:
    registry = Registry(state.db)
    definition, resolver = registry.find(actor, name), Resolver(state.directory(registry))
    resolved, before = resolver.resolve(name), before or FOREVER
    is_stored = name in registry.active() and state.store.evaluated().get(name, [None])[0] == resolved.meaning
    if is_stored:
        numbered = state.store.latest(name, limit + 1, before)
    else:
        graph = Graph()
        graph.add(name, resolved.stream)
        given = results_of(graph, starting_items([resolved], state.store, state.acquisition.held), clock.now())
        numbered = list(enumerate(given.get(name, []), 1))[: before - 1][::-1]
    results = [result for _, result in numbered[:limit]]
    if definition.stylesheet and not is_stored:
        results = Stylesheet.load(definition.stylesheet).transform_all(results)
    return Page(results, numbered[limit - 1][0] if len(numbered) > limit else None, not is_stored)


def drawing_of(state: State, actor: Actor) -> Drawing:
    """Built as the runner builds its own, so it is never out of date. Only the counters can be."""
    registry = Registry(state.db)
    resolver, graphs = Resolver(state.directory(registry)), defaultdict[int, Graph](Graph)
    for name in registry.active():
        if registry.definitions[name].is_visible_to(actor):
            graphs[resolver.resolve(name).level].add(name, resolver.resolve(name).stream)
    labels = {key: without_secrets(spec.address) for key, spec in resolver.specs.items()}
    labels |= {resolver.transformed_key(name): name for name in resolver.resolved}
    counters, nodes = state.store.counters(), []
    for node in nodes_of(graphs):
        received, passed, held = counters.get(node.id, (0, 0, 0))
        label = labels[node.label] if node.kind == "source" else node.label
        nodes.append(replace(node, label=label, received=received, passed=passed, held=held))
    return Drawing(tuple(nodes), state.settings.strategy, state.settings.threads)
