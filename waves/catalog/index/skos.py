"""Reads concepts from SKOS. One that is tied to a class of the ontology, by foaf:focus, takes its labels too."""

from collections import defaultdict
from collections.abc import Iterable

from pyoxigraph import Literal, Quad

from waves.catalog.index.thesaurus import Concept
from waves.catalog.index.words import folded
from waves.rdf.vocabulary import FOAF, RDFS, SKOS

_FOCUS = FOAF.focus
_PREFERRED, _CLASS_LABEL, _BROADER, _NARROWER, _SAME = (
    SKOS.prefLabel,
    RDFS.label,
    SKOS.broader,
    SKOS.narrower,
    SKOS.exactMatch,
)
_LABELS = (_PREFERRED, SKOS.altLabel, SKOS.hiddenLabel)
_READ = {*_LABELS, _CLASS_LABEL, _BROADER, _NARROWER, _SAME, _FOCUS}
_LONGEST_LABEL = 200


def is_read(quad: Quad) -> bool:
    return quad.predicate in _READ


def is_skos(quad: Quad) -> bool:
    return quad.predicate.value.startswith(SKOS.iri)


def concepts_in(quads: Iterable[Quad]) -> list[Concept]:
    """Concepts that match exactly, or share a preferred label, become one. What was said first names it."""
    labels: dict[tuple[str, object], list[tuple[str, str]]] = defaultdict(list)
    links: dict[object, list[tuple[str, str]]] = defaultdict(list)
    for subject, predicate, value, _ in quads:
        if not isinstance(value, Literal):
            links[predicate].append((subject.value, value.value))
        elif len(label := " ".join(value.value.split())) <= _LONGEST_LABEL and folded(label):
            labels[subject.value, predicate].append(((value.language or "").partition("-")[0], label))

    def preferred(members: list[str]) -> dict[str, str]:
        return dict(reversed([each for member in members for each in labels.get((member, _PREFERRED), ())]))

    def tag_of(members: list[str]) -> str:
        named = preferred(members[:1])
        return named.get("en") or named[min(named)]

    named = [iri for iri, predicate in labels if predicate == _PREFERRED]
    first: dict[str, str] = {}
    twins = [(first.setdefault(folded(label), iri), iri) for iri in named for _, label in labels[iri, _PREFERRED]]
    groups = _merged(named, [*twins, *links[_SAME]])
    tags = {member: tag_of(members) for members in groups for member in members}
    broader, classes = defaultdict(set), defaultdict(list)
    for low, high in [*links[_BROADER], *((low, high) for high, low in links[_NARROWER])]:
        if low in tags and high in tags and tags[low] != tags[high]:
            broader[tags[low]].add(tags[high])
    for iri, focus in links[_FOCUS]:
        classes[tags.get(iri)].append(focus)
    concepts = []
    for members in groups:
        tag = tags[members[0]]
        sources = [(member, kind) for kind in _LABELS for member in members]
        sources += [(each, _CLASS_LABEL) for each in classes[tag]]
        spellings = dict.fromkeys(label for source in sources for _, label in labels.get(source, ()))
        concepts.append(Concept(tag, members[0], preferred(members), [*spellings], sorted(broader[tag]), classes[tag]))
    return concepts


def _merged(named: list[str], pairs: list[tuple[str, str]]) -> list[list[str]]:
    """The groups that the pairs join, each led by its first named member."""
    neighbours = defaultdict(list)
    for one, other in pairs:
        neighbours[one].append(other)
        neighbours[other].append(one)
    groups, seen = [], set()
    for iri in named:
        if iri not in seen:
            seen.add(iri)
            groups.append(members := [iri])
            for member in members:
                members += (new := [each for each in dict.fromkeys(neighbours[member]) if each not in seen])
                seen.update(new)
    return groups
