"""Turns typed text into an FTS5 expression. Only folded words reach it, in quotes, so no text is ever syntax."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from waves.catalog.index.thesaurus import Concept, Thesaurus
from waves.catalog.index.words import composed, folded
from waves.errors import InputError

LONGEST_TEXT = 1000
_MOST_WORDS = 50
_LONGEST_LABEL = 8
_PIECE = re.compile(r"[\w./:@-]+['’]?")
_HASH = re.compile(r"(?:^| )[0-9a-f]{6,63}$")
_SENSOR = re.compile(r"([a-z]+) ?([0-9]+)")
_DATE = re.compile(r"([0-9]{1,2})[/.]([0-9]{1,2})[/.]([0-9]{4})")
# A French "de" would keep out every English text. A lone A or D may name a sector.
_LINKING = re.compile(r"the|of|in|on|at|an|to|for|and|les?|la|des?|du|une?|en|et|sur|dans|aux?|à|[ld]['’]", re.I)


class _Piece(NamedTuple):
    """Words that were typed as one, and so must follow each other: FT_101, 2024-01-20, inbox/jan.csv."""

    typed: str
    words: str


@dataclass
class Query:
    expression: str = ""
    """Empty if the text has no word."""
    phrases: set[str] = field(default_factory=set)
    """Patterns of all the folded words that make a match."""
    widened: dict[str, list[str]] = field(default_factory=dict)


def parse_query(text: str, thesaurus: Thesaurus, exact: bool = False, month_first: bool = False) -> Query:
    if len(text) > LONGEST_TEXT or len((whole := folded(text)).split()) > _MOST_WORDS:
        raise InputError(f"a search takes at most {_MOST_WORDS} words and {LONGEST_TEXT} characters. Shorten it.")
    if not whole:
        return Query()
    if exact:
        return Query(f'"{whole}"', {whole})
    query = Query()

    def widen(expression: str, pieces: Sequence[_Piece]) -> str:
        words = " ".join(each.words for each in pieces)
        if (concept := thesaurus.by_label.get(words)) is None:
            return expression
        labels = _labels(thesaurus, concept)
        query.phrases.update(labels)
        if others := [label for spelling, label in labels.items() if spelling != words]:
            query.widened[re.sub("(['’]) ", r"\1", " ".join(each.typed for each in pieces))] = others
        # What holds the very word matches twice, and so comes first.
        return f'({expression} OR "{concept.token}")'

    def term(piece: _Piece) -> str:
        spellings = _spellings(piece, month_first)
        is_prefix = bool(_HASH.search(piece.words))
        query.phrases.update(each + r"\S*" * is_prefix for each in spellings)
        return "(" + " OR ".join(f'"{each}"' + "*" * is_prefix for each in spellings) + ")"

    pieces = [_Piece(typed, words) for typed in _PIECE.findall(composed(text)) if (words := folded(typed))]
    runs = list(_runs(pieces, thesaurus))
    terms = []
    for run in [run for run in runs if len(run) > 1 or not _LINKING.fullmatch(run[0].typed)] or runs:
        parts = [each for each in run if not _LINKING.fullmatch(each.typed)] or run
        terms.append(widen(f"({' AND '.join(map(term, parts))})", run))
    query.expression = " AND ".join(dict.fromkeys(terms))
    return query


def _runs(pieces: list[_Piece], thesaurus: Thesaurus) -> Iterator[list[_Piece]]:
    """The longest runs that spell a label, and the other pieces one by one."""
    while pieces:
        runs = (pieces[:length] for length in range(min(len(pieces), _LONGEST_LABEL), 1, -1))
        run = next((run for run in runs if " ".join(each.words for each in run) in thesaurus.by_label), pieces[:1])
        yield run
        pieces = pieces[len(run) :]


def _spellings(piece: _Piece, month_first: bool) -> list[str]:
    if sensor := _SENSOR.fullmatch(piece.words):
        return [" ".join(sensor.groups()), "".join(sensor.groups())]
    if date := _DATE.fullmatch(piece.typed):
        month, day = (date[1], date[2]) if month_first else (date[2], date[1])
        return [piece.words, f"{date[3]} {month:0>2} {day:0>2}"]
    return [piece.words]


def _labels(thesaurus: Thesaurus, concept: Concept) -> dict[str, str]:
    """By their folded words. The preferred come first, since only the first few are shown."""
    concepts = thesaurus.with_narrower(concept)
    ranked = [
        (label not in each.preferred.values(), words, label)
        for each in concepts
        for words, label in each.spellings.items()
    ]
    return {words: label for _, words, label in sorted(ranked, key=lambda each: each[0])}
