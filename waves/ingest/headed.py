"""A sheet's columns while their parts are being worked out, seen through its header and first rows."""

import re
from collections.abc import Callable, Iterable, Sequence

from waves.errors import InputError
from waves.ingest.header import Header, looks_like_number
from waves.ingest.headings import role_of, words_of
from waves.site.model import tag_key
from waves.text import did_you_mean

IN_SOURCES = "for this file, under [[sources]]"

_ROWS_LOOKED_AT = 50
_DECIMAL = re.compile(r"-?\d+[.,]\d*[1-9]\d*(e0)?")


class Headed:
    def __init__(self, header: Header) -> None:
        self.header = header
        self.names = header.names.cells
        self.free = list(range(len(self.names)))
        """The columns that have no part yet."""

    def given(self, wanted: Sequence[str | int | None]) -> list[int]:
        """Take the columns that a source names, by heading or by place."""
        places = {str(n + 1): n for n in range(len(self.names))}
        places |= {tag_key(name): n for n, name in reversed(list(enumerate(self.names))) if name}
        found = []
        for each in filter(None, wanted):
            if each > len(self.names) if isinstance(each, int) else tag_key(each) not in places:
                hint = did_you_mean(str(each), self.names) or " Correct it, or set header to the header's line."
                raise self.refusal(f'there is no column "{each}", which [[sources]] names for this file.{hint}')
            found.append(each - 1 if isinstance(each, int) else places[tag_key(each)])
        return self.take(found)

    def take(self, columns: Iterable[int]) -> list[int]:
        taken = list(columns)
        self.free = [n for n in self.free if n not in taken]
        return taken

    def with_role(self, role: str) -> list[int]:
        """Whatever its heading says, a column that has decimals is no flag, unit or zone."""
        found = [n for n in self.free if role_of(self.names[n]) == role]
        return [n for n in found if not any(map(_DECIMAL.fullmatch, self.cells(n)))]

    def with_word(self, words: set[str], among: Iterable[int] | None = None) -> list[int]:
        return [n for n in (self.free if among is None else among) if words_of(self.names[n]) & words]

    def cells(self, column: int) -> list[str]:
        return [row[column] for row in self.header.body[:_ROWS_LOOKED_AT] if row[column]]

    def where(self, columns: Iterable[int], test: Callable[[str], bool], share: float = 0.3) -> list[int]:
        """The columns in which more than a share of the rows pass a test."""
        rows = len(self.header.body[:_ROWS_LOOKED_AT])
        return [n for n in columns if sum(map(test, self.cells(n))) > share * rows]

    def numeric(self, columns: Iterable[int], share: float = 0.3) -> list[int]:
        return self.where(columns, looks_like_number, share)

    def refusal(self, cause: str) -> InputError:
        return InputError(cause, line=self.header.names.line)
