"""The text inside `collection("…")`, which also searches the lists of sources and publications."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache

from waves.errors import InputError
from waves.feeds.evaluation.matching.words import words_of
from waves.text import did_you_mean

FIELDS = ("title", "category", "tag", "language", "name", "address")
_SYNONYMS = {"lang": "language", "url": "address"}
_TERM = re.compile(r"""(-?)(?:([^\W\d]+)\s*[:=](?!//)\s*)?("[^"]*"|'[^']*'|\S+)""")


class Search:
    """Alternatives parted by OR, each of terms that must all hold."""

    def __init__(self, query: str) -> None:
        self._alternatives: list[list[tuple[bool, str | None, str]]] = [[]]
        is_denied = False
        for minus, field, text in _TERM.findall(query):
            if field or minus or text not in ("OR", "AND", "NOT"):
                self._alternatives[-1].append(
                    (is_denied or bool(minus), _field(field) if field else None, _words(text))
                )
            elif text == "OR":
                self._alternatives.append([])
            is_denied = text == "NOT"
        if is_denied or not all(self._alternatives):
            raise InputError('this search lacks a word. Write it as "cinema", or as "category:sport lang:fr".')

    def finds(
        self, fields: Mapping[str, Iterable[str]], elsewhere: Callable[[str | None, str], bool] | None = None
    ) -> bool:
        """A term that `fields` lack may still hold `elsewhere`, which is given its field and its words."""

        def holds(field: str | None, words: str) -> bool:
            # "cinema" should not find every feed of a host that has the word in its name.
            searched = {field} if field else fields.keys() - {"address"}
            is_own = any(words in _words(value) for name in searched for value in fields.get(name, ()))
            return is_own or bool(elsewhere and elsewhere(field, words))

        return any(all(holds(field, words) != denied for denied, field, words in each) for each in self._alternatives)


def _field(word: str) -> str:
    if (field := _SYNONYMS.get(word.lower(), word.lower())) not in FIELDS:
        hint = did_you_mean(field, FIELDS) or f" Use one of {', '.join(FIELDS)}."
        raise InputError(f"a search has no field called {word}.{hint}")
    return field


@lru_cache(maxsize=20_000)
def _words(text: str) -> str:
    return f" {' '.join(words_of(text))} "
