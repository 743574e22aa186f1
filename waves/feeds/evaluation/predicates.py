"""What the graph makes of a predicate: a signature to share it by, a test, and the keys to index it under."""

import sys
from collections.abc import Callable
from functools import cache
from typing import NamedTuple, TypeVar
from weakref import WeakValueDictionary

from waves.feeds.algebra import (
    And,
    Comparison,
    Date,
    Field,
    FieldName,
    Keywords,
    Not,
    Operand,
    Or,
    Predicate,
    Text,
    all_of,
    subject,
)
from waves.feeds.evaluation.matching.comparisons import (
    Test,
    are_similar,
    compile_comparison,
    is_prefix,
    shared_forms,
)
from waves.feeds.evaluation.matching.passages import Fields, Form, Passage
from waves.feeds.evaluation.matching.words import words_of

Clue = TypeVar("Clue")

_TESTS: WeakValueDictionary[Comparison, Test] = WeakValueDictionary()
"""Filters that make the same comparison share its test."""


class Facet(NamedTuple):
    """One form of one field."""

    field: FieldName
    form: Form

    def of(self, fields: Fields) -> set[str]:
        members: set[str] = getattr(fields[self.field], self.form)
        return members


_facet = cache(Facet)


def signature(predicate: Predicate) -> str:
    """The same whatever the order, grouping or repetition of terms, the place of NOT, or a text's case and accents."""
    return _spell(*_terms(predicate, is_negated=False))


def compile_predicate(predicate: Predicate) -> Test:
    if isinstance(predicate, Comparison):
        return _TESTS.get(predicate) or _TESTS.setdefault(predicate, _on_forms(predicate))
    if isinstance(predicate, Not):
        negated = compile_predicate(predicate.term)
        return lambda item, other: not negated(item, other)
    tests, decisive = tuple(map(compile_predicate, predicate.terms)), isinstance(predicate, Or)

    def test(item: Fields, other: Fields) -> bool:
        for each in tests:
            if each(item, other) is decisive:
                return decisive
        return not decisive

    return test


def split(predicate: Predicate) -> tuple[set[tuple[Facet, str]] | None, Predicate | None]:
    """Triggers, of which an item that passes has at least one, and what is left to test of an item that has one."""
    terms = predicate.terms if isinstance(predicate, And) else (predicate,)
    known = [(found, term) for term in terms if (found := _clues(term, _triggers, _frequency)) is not None]
    if not known:
        return None, predicate
    found, chosen = min(known, key=lambda each: _frequency(each[0]))
    rest = [term for term in terms if term is not chosen or not _is_settled(term)]
    return found, all_of(*rest) if rest else None


def probes(predicate: Predicate) -> set[tuple[Facet, Facet]] | None:
    """Facets of an item and of a window's item. If the two match, at least one pair has a member in common."""
    return _clues(predicate, _probes, lambda found: sum(1 if held.form == "wholes" else 2 for _, held in found))


def _clues(
    predicate: Predicate, of: Callable[[Comparison], set[Clue] | None], cost: Callable[[set[Clue]], float]
) -> set[Clue] | None:
    if isinstance(predicate, Comparison):
        return of(predicate)
    if isinstance(predicate, Not):
        return None
    known = [found for term in predicate.terms if (found := _clues(term, of, cost)) is not None]
    if isinstance(predicate, And):
        return min(known, key=cost, default=None)
    return set().union(*known) if len(known) == len(predicate.terms) else None


def _on_forms(comparison: Comparison) -> Test:
    """The indexes have had an item's sets made, so these settle the commonest comparisons without its text."""
    test = compile_comparison(comparison)
    match comparison:
        case Comparison(Field(name, False), "contains", Text(value)) if not is_prefix(comparison.right):
            if len(words := words_of(value)) == 1:
                word = words[0]
                return lambda item, other: word in item[name].words
            needed = frozenset(words)
            return lambda item, other: needed <= item[name].words and test(item, other)
        case Comparison(Field(name, False), "similar", Text(value)):
            gist = Passage([value]).gist
            return lambda item, other: are_similar(item[name].gist, gist)
    return test


def _frequency(triggers: set[tuple[Facet, str]]) -> float:
    """With no statistics, the length of a word is the best sign of its rarity."""
    return sum(2.0 ** -len(member) for _, member in triggers)


def _is_settled(predicate: Predicate) -> bool:
    """Whether having one of its triggers is enough to pass."""
    match predicate:
        case Or():
            return all(map(_is_settled, predicate.terms))
        case Comparison(Field(), "contains", Text(value)):
            return len(words_of(value)) == 1
        case Comparison(Field(), "contains", Keywords()) | Comparison(_, "=", _):
            return True
    return False


def _triggers(comparison: Comparison) -> set[tuple[Facet, str]] | None:
    match subject(comparison.left), subject(comparison.right), shared_forms(comparison):
        case (Field(name), Text(value), (form, own)) | (Text(value), Field(name), (own, form)):
            return {(_facet(name, form), sys.intern(member)) for member in getattr(Passage([value]), own)}
    return None


def _probes(comparison: Comparison) -> set[tuple[Facet, Facet]] | None:
    match subject(comparison.left), subject(comparison.right), shared_forms(comparison):
        case (Field(name, False), Field(held, True), (form, held_form)) | (
            Field(held, True),
            Field(name, False),
            (held_form, form),
        ):
            return {(Facet(name, form), Facet(held, held_form))}
    return None


def _terms(predicate: Predicate, is_negated: bool) -> tuple[str, set[str]]:
    """A connective and the signatures that it joins, with each NOT moved down to a comparison."""
    if isinstance(predicate, Not):
        return _terms(predicate.term, not is_negated)
    if isinstance(predicate, Comparison):
        operator = "=" if predicate.operator == "!=" else predicate.operator
        sides = [_operand(side, operator) for side in (predicate.left, predicate.right)]
        left, right = sorted(sides) if operator in ("=", "similar") else sides
        return "", {"not " * (is_negated != (predicate.operator == "!=")) + f"{left} {operator} {right}"}
    connective = "and" if isinstance(predicate, And) != is_negated else "or"
    terms: set[str] = set()
    for inner, signatures in (_terms(term, is_negated) for term in predicate.terms):
        terms |= signatures if inner == connective else {_spell(inner, signatures)}
    return connective, terms


def _spell(connective: str, terms: set[str]) -> str:
    return min(terms) if len(terms) == 1 else f"{connective}({', '.join(sorted(terms))})"


def _operand(operand: Operand, operator: str) -> str:
    match operand:
        case Field():
            return "window." * operand.of_window + operand.name
        case Keywords():
            return f"keywords({_operand(operand.of, operator)})"
        case Date():
            return f"{operand.start}..{operand.end}"
    passage = Passage([operand.value])
    if operator in ("contains", "similar"):
        return ascii(passage.text + "*" * is_prefix(operand))
    return ascii(min(passage.wholes))
