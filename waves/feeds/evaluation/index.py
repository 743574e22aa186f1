"""An inverted index. Filters are filed in one by the words that they need, and a window's items by those they have."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

Filed = TypeVar("Filed", bound=Hashable)


class Index(Generic[Filed]):
    __slots__ = ("_postings",)

    def __init__(self) -> None:
        self._postings: defaultdict[str, set[Filed]] = defaultdict(set)

    def __bool__(self) -> bool:
        return bool(self._postings)

    def add(self, filed: Filed, members: Iterable[str]) -> None:
        for member in members:
            self._postings[member].add(filed)

    def remove(self, filed: Filed, members: Iterable[str]) -> None:
        for member in members:
            self._postings[member].remove(filed)
            if not self._postings[member]:
                del self._postings[member]

    def find(self, members: set[str], found: set[Filed]) -> None:
        """Adds to `found` what is filed under any of these."""
        for member in self._postings.keys() & members:
            found |= self._postings[member]
