"""Puts each condition of WHERE and ON on the stream that its alias names, which leaves a stream with no alias."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from waves.feeds.algebra import (
    And,
    Comparison,
    Field,
    Filter,
    Join,
    Not,
    Or,
    Position,
    Predicate,
    Stream,
    Union,
    Window,
    all_of,
    subject,
)
from waves.feeds.language.words import mistake
from waves.text import did_you_mean

# A stream or a predicate of the algebra, which may still hold the nodes below.
Draft = Any


@dataclass(frozen=True)
class Aliased:
    input: Draft
    alias: str
    at: Position


@dataclass(frozen=True)
class Scoped:
    term: Draft
    alias: str
    at: Position


@dataclass(frozen=True)
class Placed:
    term: Comparison
    at: Position


@dataclass(frozen=True)
class JoinClause:
    window: Window
    on: Draft
    at: Position


def assemble(returned: Draft, joins: Sequence[JoinClause], where: Draft | None) -> Stream:
    """A condition with no alias is on all that is returned. On one stream, filters come before joins."""
    outputs = _aliases([returned])
    known = _aliases([returned, *(join.window.input for join in joins)])
    filters = _by_alias(where, known, is_join=False) if where else {}
    probes: dict[str | None, list[tuple[Window, Predicate]]] = {}

    def build(draft: Draft) -> Stream:
        match draft:
            case Aliased():
                return finish(build(draft.input), draft.alias)
            case Union():
                return Union(tuple(map(build, draft.inputs)))
            case Filter():
                return Filter(build(draft.input), _by_alias(draft.predicate, None, is_join=False)[None])
        leaf: Stream = draft
        return leaf

    def finish(stream: Stream, alias: str | None) -> Stream:
        stream = Filter(stream, filters[alias]) if alias in filters else stream
        for window, predicate in probes.get(alias, ()):
            stream = Join(stream, window, predicate)
        return stream

    for join in joins:
        window = Window(build(join.window.input), join.window.duration, join.window.count)
        for alias, predicate in _by_alias(join.on, outputs, is_join=True).items():
            if not _reads_window(predicate):
                raise mistake("ON must compare with the window, as in TITLE SIMILAR WINDOW.TITLE.", join.at)
            probes.setdefault(alias, []).append((window, predicate))
    return finish(build(returned), None)


def _aliases(drafts: list[Draft]) -> set[str]:
    found: set[str] = set()
    while drafts:
        match draft := drafts.pop(0):
            case Aliased() if draft.alias in found:
                raise mistake(f"{draft.alias} names two streams. Rename one.", draft.at)
            case Aliased():
                found.add(draft.alias)
                drafts.append(draft.input)
            case Union():
                drafts += draft.inputs
            case Filter():
                drafts.append(draft.input)
    return found


def _by_alias(draft: Draft, known: set[str] | None, is_join: bool) -> dict[str | None, Predicate]:
    """`known` is None inside brackets, where no alias may stand."""
    terms: dict[str | None, list[Predicate]] = {}
    for conjunct in _conjuncts(draft):
        scopes: dict[str | None, Position] = {}
        predicate = _unscoped(conjunct, None, scopes, known, is_join)
        if len(scopes) > 1:
            cause = "OR and NOT cannot span two streams, since each condition filters its own. Join them with AND."
            raise mistake(cause, list(scopes.values())[1])
        terms.setdefault(next(iter(scopes)), []).extend(_conjuncts(predicate))
    return {alias: all_of(*each) for alias, each in terms.items()}


def _conjuncts(draft: Draft) -> Iterator[Draft]:
    if isinstance(draft, And):
        for term in draft.terms:
            yield from _conjuncts(term)
    else:
        yield draft


def _unscoped(
    draft: Draft, alias: str | None, scopes: dict[str | None, Position], known: set[str] | None, is_join: bool
) -> Predicate:
    match draft:
        case Scoped() if known is None:
            raise mistake(f"{draft.alias} cannot stand inside brackets, which already name a stream.", draft.at)
        case Scoped() if known is not None:
            if draft.alias not in known:
                clause = "RETURN" if is_join else "RETURN or JOIN"
                hint = did_you_mean(draft.alias, known) or f" Write AS {draft.alias} after one."
                raise mistake(f"no stream of {clause} is called {draft.alias}.{hint}", draft.at)
            scopes.setdefault(draft.alias, draft.at)
            return _unscoped(draft.term, draft.alias, scopes, None, is_join)
        case Not():
            return Not(_unscoped(draft.term, alias, scopes, known, is_join))
        case And() | Or():
            return type(draft)(tuple(_unscoped(term, alias, scopes, known, is_join) for term in draft.terms))
    if not is_join and _reads_window(draft.term):
        raise mistake("WINDOW can stand only after the ON of a join.", draft.at)
    scopes.setdefault(alias, draft.at)
    comparison: Comparison = draft.term
    return comparison


def _reads_window(predicate: Predicate) -> bool:
    match predicate:
        case Not():
            return _reads_window(predicate.term)
        case And() | Or():
            return any(map(_reads_window, predicate.terms))
    operands = subject(predicate.left), subject(predicate.right)
    return any(isinstance(each, Field) and each.of_window for each in operands)
