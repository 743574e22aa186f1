"""An item's fields and a script's texts, in the forms that comparisons need. Each form is worked out once."""

import re
from collections.abc import Callable, Iterable
from typing import Any, Generic, Literal, TypeVar

from waves.feeds.algebra import FieldName
from waves.feeds.evaluation.matching.terms import names_in, terms_of
from waves.feeds.evaluation.matching.words import fold, without_markup, words_of
from waves.feeds.items import Item

Value = TypeVar("Value")
Form = Literal["words", "longest_words", "terms", "gist", "keywords", "wholes"]
"""The attributes of a passage that are sets, which an index can hold."""

_MAILBOX = re.compile(r"([^\s@]+@\S+) \((.+)\)|([^<]+) <([^\s@]+@\S+)>")


class _Once(Generic[Value]):
    """In Python 3.11, `functools.cached_property` takes one lock for all instances. A race here only repeats work."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute = compute

    def __get__(self, instance: object, _: type) -> Value:
        value = instance.__dict__[self._compute.__name__] = self._compute(instance)
        return value


class Passage:
    """The plain values of one field: a title has one, and CATEGORY as many as the item has categories."""

    def __init__(self, values: Iterable[str | None], language: str = "") -> None:
        self.values = [value for value in values if value]
        self.language = language

    @_Once
    def cut(self) -> list[list[str]]:
        """The words of each value that has some."""
        return list(filter(None, map(words_of, self.values)))

    @_Once
    def phrases(self) -> list[str]:
        """With a space on both sides of each word, so that a search finds only whole ones."""
        return [f" {' '.join(words)} " for words in self.cut]

    @_Once
    def text(self) -> str:
        """With a bar between values, so that no phrase spans two."""
        return f" {' | '.join(map(' '.join, self.cut))} " if self.cut else ""

    @_Once
    def words(self) -> set[str]:
        return set().union(*self.cut)

    @_Once
    def longest_words(self) -> set[str]:
        return {max(words, key=len) for words in self.cut}

    @_Once
    def terms(self) -> set[str]:
        return terms_of(self.cut, self.language)

    @_Once
    def gist(self) -> set[str]:
        """A title such as "Elle" has only common words, and is still like itself."""
        return self.terms or ({self.text} if self.text else set())

    @_Once
    def keywords(self) -> set[str]:
        return {term for term in self.terms if not term.isdecimal()}

    @_Once
    def wholes(self) -> set[str]:
        """A field with no value equals the empty text."""
        return {" ".join(fold(value).split()) for value in self.values} or {""}


class _WholeItem(Passage):
    def __init__(self, fields: "Fields") -> None:
        entry = fields.item.entry
        self._subject = [entry.title, *entry.categories, *entry.places]
        self._description = fields["description"].values
        self._has_title = bool(entry.title)
        self._parts = [fields["title"], fields["description"]]
        content = without_markup(entry.content) if entry.description else ""
        self._parts.append(Passage([content, *entry.authors, *entry.categories, *entry.places]))
        super().__init__((value for part in self._parts for value in part.values), fields.language)

    @_Once
    def cut(self) -> list[list[str]]:
        return [words for part in self._parts for words in part.cut]

    @_Once
    def words(self) -> set[str]:
        title, description, rest = self._parts
        return description.words.union(*title.cut, *rest.cut)

    @_Once
    def keywords(self) -> set[str]:
        """Any two long texts share a word, so a description gives only its names, unless it stands for the title."""
        names = [" ".join(names_in(text)) for text in self._description] if self._has_title else self._description
        return Passage(self._subject + names, self.language).keywords


class Fields(dict[FieldName, Passage]):
    """An item's passages, each made when first asked for."""

    __slots__ = ("item", "language")

    def __init__(self, item: Item) -> None:
        self.item = item
        self.language = (item.entry.language or "")[:2].lower()

    def __missing__(self, name: FieldName) -> Passage:
        passage = self[name] = _WholeItem(self) if name == "item" else Passage(self._values(name), self.language)
        return passage

    def shed(self) -> None:
        """Once the filters are done. Its words weigh many times its text, and most joins read only the title."""
        title = self.get("title")
        self.clear()
        if title:
            self["title"] = title

    def _values(self, name: FieldName) -> Iterable[str | None]:
        entry = self.item.entry
        match name:
            case "title":
                return [entry.title]
            case "description":
                return [without_markup(entry.description or entry.content)]
            case "author":
                mailboxes = filter(None, map(_MAILBOX.fullmatch, entry.authors))
                return [*entry.authors, *(part for mailbox in mailboxes for part in mailbox.groups())]
            case "category":
                return entry.categories
            case "place":
                return entry.places
            case "language":
                return [entry.language]
            case "link":
                return [entry.link]
        raise ValueError(f"{name} is not a text")
