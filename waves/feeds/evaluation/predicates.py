"""What the graph makes of a predicate: a signature to share it by, a test, and the keys to index it under."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from waves.feeds.algebra import And, Comparison, Date, Field, FieldName, Keywords, Not, Operand, Or, Predicate, Text
from waves.feeds.evaluation.matching.comparisons import Test, compile_comparison, is_prefix, shared_forms, subject
from waves.feeds.evaluation.matching.passages import Fields, Form, Passage

Clue = TypeVar("Clue")


class Facet(NamedTuple):
    """One form of one field."""

    field: FieldName
    form: Form

    def of(self, fields: Fields) -> set[str]:
        members: set[str] = getattr(fields[self.field], self.form)
        return members


def signature(predicate: Predicate) -> str:
    """The same whatever the order, grouping or repetition of terms, the place of NOT, or a text's case and accents."""
    return _spell(*_terms(predicate, is_negated=False))


def compile_predicate(predicate: Predicate) -> Test:
    if isinstance(predicate, Comparison):
        return compile_comparison(predicate)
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


def triggers(predicate: Predicate) -> set[tuple[Facet, str]] | None:
    """An item that passes the filter has at least one of these. None if nothing of the kind is known."""
    # With no statistics, the length of a word is the best sign of its rarity.
    return _clues(predicate, _triggers, lambda found: sum(2.0 ** -len(member) for _, member in found))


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


def _triggers(comparison: Comparison) -> set[tuple[Facet, str]] | None:
    match subject(comparison.left), subject(comparison.right), shared_forms(comparison):
        case (Field(name), Text(value), (form, own)) | (Text(value), Field(name), (own, form)):
            return {(Facet(name, form), member) for member in getattr(Passage([value]), own)}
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
