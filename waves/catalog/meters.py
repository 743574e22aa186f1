"""Tells whether a file names a customer's meter, which makes it personal."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from waves.files import encoding_of
from waves.site import Site

_WORD = re.compile(r"[^\W_]+")
_CHUNK, _OVERLAP = 2**22, 500
_FEWEST_DIGITS = 5


@dataclass(frozen=True)
class Meters:
    """Ids and aliases, whatever their case and separators: C-17 is also "c 17" and "C17", but not "C-170"."""

    names: frozenset[tuple[str, ...]]
    short_numbers: frozenset[str]
    """Nearly any file holds a 12, so a meter of that name counts only where a meter's name is expected."""

    @classmethod
    def of(cls, site: Site) -> "Meters":
        private = (sensor for sensor in site.sensors if sensor.id in site.customers)
        names = {tuple(words_of(name)) for sensor in private for name in (sensor.id, *sensor.entry.aliases)} - {()}
        short = {each for each in names if "".join(each).isdigit() and len("".join(each)) < _FEWEST_DIGITS}
        joined = {("".join(each),) for each in names - short}
        return cls(frozenset(names - short | joined), frozenset(" ".join(each) for each in short))

    def __bool__(self) -> bool:
        return bool(self.names or self.short_numbers)

    def in_text(self, text: str) -> bool:
        words = words_of(text) if self.names else []
        runs = (zip(*(words[n:] for n in range(length)), strict=False) for length in self._lengths)
        return not all(map(self.names.isdisjoint, runs))

    def among_tags(self, tags: Iterable[str]) -> bool:
        return bool(self.short_numbers) and any(" ".join(words_of(tag)) in self.short_numbers for tag in tags)

    def in_file(self, path: Path) -> bool:
        """All of a text file, however large or malformed."""
        if not self.names:
            return False
        with path.open(encoding=encoding_of(path), errors="replace") as file:
            before = ""
            while text := file.read(_CHUNK) + file.readline(_OVERLAP):
                if self.in_text(before + text):
                    return True
                before = text[-_OVERLAP:].partition(" ")[2]
        return False

    @cached_property
    def _lengths(self) -> set[int]:
        return set(map(len, self.names))


def words_of(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())
