"""Cuts a file into statements, and hands a statement's words to the parser."""

import re
from collections.abc import Iterator
from pathlib import Path

from waves.errors import InputError
from waves.filters.language.statements import Word
from waves.text import did_you_mean
from waves.timeline import parse_duration

_WORD = re.compile(
    r"""(?P<comment>\#.*) | "[^"]*"? | “[^”]*”? | <= | >= | != | == | [<>=(),%≤≥]
      | (?:(?<![\w.])[+−-])?\.?\d[\d.:]*(?:[eE][+-]?\d+)?(?![\w-]*-) | [^\s<>=!(),%"\#≤≥]+ | \S""",
    re.X,
)
_GOES_ON = (
    "when",
    "and",
    "or",
    "over",
    "every",
    "per",
    "between",
    "because",
    "readmit",
    "within",
    "into",
    "seed",
    "<",
    ">",
    "<=",
    ">=",
    "=",
    ",",
)
_NAME = re.compile(r"[a-z0-9][a-z0-9-]{0,63}")


def split_statements(text: str, file: Path, starts: set[str]) -> Iterator[list[Word]]:
    """A line that has one of `starts` begins a statement. One that is indented, or begins like a clause, goes on."""
    words: list[Word] = []
    for number, line in enumerate(text.split("\n"), start=1):
        found = [Word(each[0], file, number, each.start() + 1) for each in _WORD.finditer(line) if not each["comment"]]
        if found and words and (found[0].key in starts or (found[0].column == 1 and found[0].key not in _GOES_ON)):
            yield words
            words = []
        words += found
    if words:
        yield words


def check_name(name: Word) -> Word:
    if not _NAME.fullmatch(name.key):
        raise name.error(f'"{name.text[:70]}" cannot be a name. Use up to 64 of a-z, 0-9 and hyphens, as in high-flow.')
    return name


class Words:
    def __init__(self, words: list[Word]) -> None:
        self._words = words
        self._position = 0
        self._wanted: list[str] = []
        """What would have been accepted here."""

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self._words).replace(" ( ", "(").replace(" )", ")").replace(" ,", ",")

    def peek(self) -> Word | None:
        return self._words[self._position] if self._position < len(self._words) else None

    def accept(self, *keywords: str) -> Word | None:
        if (word := self.peek()) and word.key in (each.replace("_", "-") for each in keywords):
            return self.take("")
        self._wanted += keywords
        return None

    def expect(self, *keywords: str) -> Word:
        if word := self.accept(*keywords):
            return word
        raise self.unexpected()

    def take(self, what: str, pattern: str = ".+") -> Word:
        if not (word := self.peek()) or not re.fullmatch(pattern, word.text):
            raise self.unexpected(what)
        self._position, self._wanted = self._position + 1, []
        return word

    def name(self, what: str) -> Word:
        return check_name(self.take(what, r"[^<>=(),%]+"))

    def string(self, what: str) -> Word:
        word = self.take(f"{what} in double quotes", r'"[^"]+"|“[^”]+”')
        return Word(word.text[1:-1], word.file, word.line, word.column)

    def tags(self, what: str) -> tuple[Word, ...]:
        """Ids as site.toml has them, in quotes if they hold a space."""
        tags: list[Word] = []
        while not tags or self.accept(","):
            if (word := self.peek()) and word.text[0] in '"“':
                tags.append(self.string(what))
                continue
            tag = self.take(what)
            # An id that begins with digits has been cut in two.
            while (word := self.peek()) and word.text != "," and (word.line, word.column) == _end_of(tag):
                tag = Word(tag.text + self.take(what).text, tag.file, tag.line, tag.column)
            tags.append(tag)
        return tuple(tags)

    def number(self, what: str) -> Word:
        word = self.take(what, r"[+−-]?([0-9]{1,30}(\.[0-9]{0,30})?|\.[0-9]{1,30})([eE][+-]?[0-9]{1,2})?")
        comma, digits, *_ = [*self._words[self._position : self._position + 2], word, word]
        if comma.text == "," and digits is not word and digits.text.isdigit():
            whole, rest = word.text, digits.text
            raise word.error(f'"{whole},{rest}" has a comma. Write {whole}.{rest} or {whole}{rest}.')
        return Word(word.text.replace("−", "-"), word.file, word.line, word.column)

    def whole(self, what: str) -> tuple[int, Word]:
        word = self.take(what, r"[0-9]{1,18}")
        return int(word.text), word

    def counts(self, *things: str) -> bool:
        """Whether a number of these comes next."""
        return any(word.key in things for word in self._words[self._position + 1 : self._position + 2])

    def duration(self) -> tuple[int, Word]:
        first = self.take("a duration such as 15 min", r"[\d.]+|[Pp][\w.]+")
        text = first.text
        while text[-1].isdigit() or ((word := self.peek()) and word.text.isdigit()):
            text += " " + self.take("a unit of time: min, h or d", r"\w+").text
        try:
            return parse_duration(text), first
        except InputError as error:
            raise first.error(error.cause) from None

    def end(self) -> None:
        if self.peek():
            raise self.unexpected("the end of the statement")

    def unexpected(self, what: str = "") -> InputError:
        options = [*(f'"{each}"' for each in dict.fromkeys(self._wanted)), *([what] if what else [])]
        expected = " or ".join(filter(None, [", ".join(options[:-1]), options[-1]]))
        if word := self.peek():
            return word.error(f'expected {expected}, not "{word.text[:40]}".{did_you_mean(word.key, self._wanted)}')
        last = self._words[-1]
        return Word("", last.file, *_end_of(last)).error(f"the statement ends too early. Expected {expected}.")


def _end_of(word: Word) -> tuple[int | None, int]:
    return word.line, (word.column or 1) + len(word.text)
