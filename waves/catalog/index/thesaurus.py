"""Concepts with their labels, and the finding of them in text."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from waves.catalog.index.words import folded


@dataclass(frozen=True, eq=False)
class Concept:
    tag: str
    """Its preferred label, in English if it has one. It is the value of the attribute `tag`."""
    iri: str
    preferred: Mapping[str, str]
    """By language."""
    labels: Sequence[str]
    broader: Sequence[str]
    """Their tags."""
    classes: Sequence[str]
    """The IRIs of what it stands for in the ontology."""

    @cached_property
    def spellings(self) -> dict[str, str]:
        """Its labels, by their folded words."""
        return {folded(label): label for label in self.labels}

    @cached_property
    def token(self) -> str:
        """Stands for it in the index. No text can spell it, since § is no letter."""
        return "§" + hashlib.sha256(self.tag.encode()).hexdigest()[:10]


class Thesaurus:
    def __init__(self, concepts: Sequence[Concept]) -> None:
        self.concepts = {each.tag: each for each in concepts}
        self.by_class = {iri: each for each in concepts for iri in each.classes}
        # A label that two concepts share goes to the one that prefers it.
        self.by_label = {spelling: each for each in concepts for spelling in each.spellings}
        self.by_label |= {folded(label): each for each in concepts for label in each.preferred.values()}
        self._lengths: dict[str, list[int]] = {}
        for first, length in sorted(
            {(label.split()[0], label.count(" ") + 1) for label in self.by_label}, reverse=True
        ):
            self._lengths.setdefault(first, []).append(length)
        self._above = {each.tag: self._climb(each) for each in concepts}
        self._below: dict[str, list[Concept]] = {each.tag: [each] for each in concepts}
        for each in concepts:
            for broader in self._above[each.tag][1:]:
                self._below[broader.tag].append(each)

    def concept(self, label: str) -> Concept | None:
        return self.by_label.get(folded(label))

    def tag_for(self, label: str) -> str:
        """Equivalent labels give one tag, and so one collection. A label that is not known is its own tag."""
        return concept.tag if (concept := self.concept(label)) else label

    def label(self, tag: str, language: str) -> str:
        """A tag, as a reader of that language would say it."""
        return concept.preferred.get(language, tag) if (concept := self.concepts.get(tag)) else tag

    def with_broader(self, concept: Concept) -> list[Concept]:
        return self._above[concept.tag]

    def with_narrower(self, concept: Concept) -> list[Concept]:
        return self._below[concept.tag]

    def mentions(self, words: Sequence[str]) -> Iterator[tuple[Concept, bool]]:
        """Each label in folded words, and whether it stands alone: "flow" does not in "night flow"."""
        covered = 0
        for start in [place for place, word in enumerate(words) if word in self._lengths]:
            for end in (start + length for length in self._lengths[words[start]]):
                if end <= len(words) and (concept := self.by_label.get(" ".join(words[start:end]))):
                    yield concept, end > covered
                    covered = max(covered, end)

    def _climb(self, concept: Concept) -> list[Concept]:
        """A site's file may hold a cycle."""
        found = [concept]
        for each in found:
            found += [self.concepts[tag] for tag in each.broader if self.concepts[tag] not in found]
        return found
