"""Entailment. One table of rules, which Oxigraph runs as SPARQL updates until nothing new follows.

The names in comments are those of OWL 2 RL (OWL 2 Profiles, §4.3) and of RDF 1.1 Semantics §9.2.1.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

from pyoxigraph import DefaultGraph, NamedNode, QuerySolutions, Store

from waves.rdf.chains import GraphChains, PeriodChains
from waves.rdf.vocabulary import OWL, PREFIXES, RDF, RDFS, WAVES

Update = str | Callable[[], None]


@dataclass(frozen=True)
class Entailment:
    premises: tuple[str, ...]
    """The first is the rarest, and tells whether the rule is worth running."""
    conclusion: str

    def applies(self, store: Store, graph: NamedNode | DefaultGraph | None = None) -> bool:
        return next(store.quads_for_pattern(None, *self._trigger, graph), None) is not None

    @cached_property
    def _trigger(self) -> tuple[NamedNode, NamedNode | None]:
        def named(word: str) -> NamedNode:
            prefix, name = word.split(":")
            return NamedNode(PREFIXES[prefix] + name)

        _, predicate, value = self.premises[0].split()
        return (RDF.type, named(value)) if predicate == "a" else (named(predicate), None)


def _rule(text: str) -> Entailment:
    premises, conclusion = text.split(" => ")
    return Entailment(tuple(premises.split(" . ")), conclusion)


HIERARCHIES = (
    _rule("?a rdfs:subClassOf ?b . ?x a ?a => ?x a ?b"),  # cax-sco
    _rule("?p rdfs:subPropertyOf ?q . ?x ?p ?y => ?x ?q ?y"),  # prp-spo1
    _rule("?p rdfs:domain ?a . ?x ?p ?y => ?x a ?a"),  # prp-dom
    _rule("?p rdfs:range ?a . ?x ?p ?y => ?y a ?a"),  # prp-rng
    _rule("?p owl:inverseOf ?q . ?x ?p ?y => ?y ?q ?x"),  # prp-inv1
    _rule("?p owl:inverseOf ?q . ?x ?q ?y => ?y ?p ?x"),  # prp-inv2
    _rule("?p a owl:SymmetricProperty . ?x ?p ?y => ?y ?p ?x"),  # prp-symp
    _rule("?a rdfs:subClassOf ?b . ?b rdfs:subClassOf ?c => ?a rdfs:subClassOf ?c"),  # scm-sco
    _rule("?p rdfs:subPropertyOf ?q . ?q rdfs:subPropertyOf ?r => ?p rdfs:subPropertyOf ?r"),  # scm-spo
    _rule("?a owl:equivalentClass ?b => ?a rdfs:subClassOf ?b . ?b rdfs:subClassOf ?a"),  # scm-eqc1
    _rule("?p owl:equivalentProperty ?q => ?p rdfs:subPropertyOf ?q . ?q rdfs:subPropertyOf ?p"),  # scm-eqp1
    _rule("?a a owl:Class => ?a rdfs:subClassOf ?a"),  # scm-cls
    _rule("?a a rdfs:Class => ?a rdfs:subClassOf ?a"),  # rdfs10
    _rule("?a rdfs:subClassOf ?b => ?a rdfs:subClassOf ?a . ?b rdfs:subClassOf ?b"),  # rdfs10
    _rule("?p rdfs:subPropertyOf ?q => ?p rdfs:subPropertyOf ?p . ?q rdfs:subPropertyOf ?q"),  # rdfs6
)
# prp-trp. As a join it takes the cube of a chain's length, so `waves.rdf.chains` runs it as a search.
TRANSITIVITY = (_rule("?p a owl:TransitiveProperty . ?x ?p ?y . ?y ?p ?z => ?x ?p ?z"),)
EQUALITY = (
    _rule("?x a owl:NamedIndividual => ?x owl:sameAs ?x"),  # eq-ref, for those declared
    _rule("?x owl:sameAs ?y => ?y owl:sameAs ?x"),  # eq-sym
    _rule("?x owl:sameAs ?z . ?x ?p ?y => ?z ?p ?y"),  # eq-rep-s
    _rule("?p owl:sameAs ?q . ?x ?p ?y => ?x ?q ?y"),  # eq-rep-p
    _rule("?y owl:sameAs ?z . ?x ?p ?y => ?x ?p ?z"),  # eq-rep-o
)
EVERYTHING = HIERARCHIES + TRANSITIVITY + EQUALITY

SCHEMA_PROPERTIES = frozenset(
    {RDFS.subClassOf, RDFS.subPropertyOf, RDFS.domain, RDFS.range}
    | {OWL.inverseOf, OWL.equivalentClass, OWL.equivalentProperty}
)
SCHEMA_CLASSES = frozenset({OWL.SymmetricProperty, OWL.TransitiveProperty})


def close_periods(store: Store, rules: Sequence[Entailment], overlap: Callable[[Any, Any], NamedNode | None]) -> None:
    """Close a store whose graphs stand for periods. A conclusion holds in the `overlap` of its premises' graphs."""
    always, chains = overlap(None, None), PeriodChains(store, overlap)

    def updates() -> Iterator[Update]:
        for rule in rules:
            if rule in TRANSITIVITY:
                yield from [chains.extend] * rule.applies(store)
            elif rule.applies(store):
                where = [f"GRAPH ?g{n} {{ {premise} }}" for n, premise in enumerate(rule.premises)]
                where.append("BIND (?g0 AS ?in0)")
                where += (
                    f"BIND (IF(?in{n - 1} = {always}, ?g{n}, waves:overlap(?in{n - 1}, ?g{n})) AS ?in{n})"
                    for n in range(1, len(rule.premises))
                )
                period = f"?in{len(rule.premises) - 1}"
                yield f"INSERT {{ GRAPH {period} {{ {rule.conclusion} }} }} WHERE {{ {' '.join(where)} }}"

    _repeat(store, updates, store.__len__, {WAVES.overlap: overlap})


def close_graph(store: Store, graph: NamedNode, rules: Sequence[Entailment]) -> None:
    """Add to a graph all that follows from it with the default graph, which is closed already.

    What follows from the default graph alone stays there, so a window never repeats the knowledge base.
    """

    chains = GraphChains(store, graph)

    def placed(premise: str, place: NamedNode | DefaultGraph) -> str:
        return f"GRAPH {graph} {{ {premise} }}" if place == graph else premise + " ."

    def updates() -> Iterator[Update]:
        places = (graph, DefaultGraph())
        for rule in rules:
            firsts = [place for place in places if rule.applies(store, place)]
            if rule in TRANSITIVITY:
                yield from [chains.extend] * bool(firsts)
                continue
            for chosen in product(firsts, *(places for _ in rule.premises[1:])):
                if graph in chosen:
                    where = " ".join(map(placed, rule.premises, chosen))
                    yield f"INSERT {{ GRAPH {graph} {{ {rule.conclusion} }} }} WHERE {{ {where} }}"

    def size() -> object:
        counted = store.query(f"SELECT (COUNT(*) AS ?n) {{ GRAPH {graph} {{ ?s ?p ?o }} }}")
        assert isinstance(counted, QuerySolutions)
        return next(counted)[0]

    _repeat(store, updates, size)


def _repeat(
    store: Store, updates: Callable[[], Iterator[Update]], size: Callable[[], object], functions: Any = None
) -> None:
    before = None
    while (batch := list(updates())) and before != (before := size()):
        for update in batch:
            if isinstance(update, str):
                store.update(update, prefixes=PREFIXES, custom_functions=functions)
            else:
                update()
