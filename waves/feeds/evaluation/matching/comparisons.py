"""Turns a comparison into a test of an item, and of a window's item in a join."""

import operator
import re
from collections.abc import Callable

from waves.feeds.algebra import Comparison, Date, Field, Keywords, Operand, Text, subject
from waves.feeds.evaluation.matching.passages import Fields, Form, Passage
from waves.feeds.evaluation.matching.words import words_of

Test = Callable[[Fields, Fields], bool]
"""Of an item and a window's item. A filter reads only the first."""

LEAST_SHARE = 0.4

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")


def compile_comparison(comparison: Comparison) -> Test:
    if _reads(comparison, "date"):
        return _on_dates(comparison)
    match comparison:
        case Comparison(Field(name, of_window=False), "contains", Text(value)) if words := words_of(value):
            # By far the commonest comparison, and worth three calls fewer.
            phrase = f" {' '.join(words)}" + ("" if is_prefix(comparison.right) else " ")
            return lambda item, other: phrase in item[name].text
    left, right, relation = _reader(comparison.left), _reader(comparison.right), _relation(comparison)
    return lambda item, other: relation(left(item, other), right(item, other))


def shared_forms(comparison: Comparison) -> tuple[Form, Form] | None:
    """A form of each side, such that the two have a member in common whenever the comparison holds."""
    left, right = isinstance(comparison.left, Keywords), isinstance(comparison.right, Keywords)
    match comparison.operator:
        case "similar":
            return "keywords" if left else "gist", "keywords" if right else "gist"
        case "contains" if left or right:
            return "keywords" if left else "terms", "keywords" if right else "terms"
        case "contains" if not is_prefix(comparison.right):
            return "words", "longest_words"
        case "=" if not _reads(comparison, "date") and not _reads(comparison, "language"):
            return "wholes", "wholes"
    return None


def is_prefix(operand: Operand) -> bool:
    return isinstance(operand, Text) and operand.value.rstrip().endswith("*")


def _reads(comparison: Comparison, name: str) -> bool:
    return any(isinstance(side, Field) and side.name == name for side in (comparison.left, comparison.right))


def _reader(operand: Operand) -> Callable[[Fields, Fields], Passage]:
    match subject(operand):
        case Text(value):
            passage = Passage([value])
            return lambda item, other: passage
        case Field(name, of_window=True):
            return lambda item, other: other[name]
        case Field(name):
            return lambda item, other: item[name]
    raise ValueError(f"{operand} is not a text")


def _relation(comparison: Comparison) -> Callable[[Passage, Passage], bool]:
    if forms := shared_forms(comparison):
        left, right = map(operator.attrgetter, forms)
        if comparison.operator == "similar":
            return lambda one, other: are_similar(left(one), right(other))
        if forms == ("words", "longest_words"):
            return _contains
        if forms == ("keywords", "terms"):
            return lambda one, other: bool(other.terms) and other.terms <= one.keywords
        return lambda one, other: not left(one).isdisjoint(right(other))
    if comparison.operator == "contains":
        return lambda one, other: any(phrase[:-1] in one.text for phrase in other.phrases)
    if order := _ORDERS.get(comparison.operator):
        return lambda one, other: any(_in_order(order, a, b) for a in one.wholes for b in other.wholes if a and b)
    equal = _same_language if _reads(comparison, "language") else _equal
    return equal if comparison.operator == "=" else lambda one, other: not equal(one, other)


def _contains(one: Passage, other: Passage) -> bool:
    return any(map(one.text.__contains__, other.phrases))


def _equal(one: Passage, other: Passage) -> bool:
    return not one.wholes.isdisjoint(other.wholes)


def are_similar(one: set[str], other: set[str]) -> bool:
    shared, fewest = len(one & other), min(len(one), len(other))
    return shared == fewest == 1 or (shared >= 2 and shared / fewest >= LEAST_SHARE)


def _same_language(one: Passage, other: Passage) -> bool:
    """A language with no region is the same as any of its regions."""
    if not one.text or not other.text:
        return one.text == other.text
    return one.text.startswith(other.text) or other.text.startswith(one.text)


def _in_order(order: Callable[[float, float], bool], one: str, other: str) -> bool:
    if _NUMBER.fullmatch(one) and _NUMBER.fullmatch(other):
        return order(float(one), float(other))
    return order((one > other) - (one < other), 0)


def _on_dates(comparison: Comparison) -> Test:
    """An instant is equal to a day that holds it."""
    order = (_ORDERS | {"=": operator.eq, "!=": operator.ne})[comparison.operator]

    def test(item: Fields, other: Fields) -> bool:
        one, two = _span(comparison.left, item, other), _span(comparison.right, item, other)
        return bool(order((one[0] >= two[1]) - (one[1] <= two[0]), 0))

    return test


def _span(operand: Operand, item: Fields, other: Fields) -> tuple[int, int]:
    if isinstance(operand, Date):
        return operand.start, operand.end
    time = (other if isinstance(operand, Field) and operand.of_window else item).item.time
    return time, time + 1
