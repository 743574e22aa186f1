"""An inverted index. Filters are filed in one by the words that they need, and a window's items by those they have."""

from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

Filed = TypeVar("Filed", bound=Hashable)


class Index(Generic[Filed]):
    __slots__ = ("members", "postings")

    def __init__(self) -> None:
        self.postings: dict[str, list[Filed]] = {}
        self.members: set[str] = set()
        """The keys of `postings`. Two sets are intersected by their stored hashes, without reading a word."""

    def add(self, filed: Filed, members: Iterable[str]) -> None:
        for member in members:
            self.postings.setdefault(member, []).append(filed)
            self.members.add(member)

    def remove(self, filed: Filed, members: Iterable[str]) -> None:
        for member in members:
            self.postings[member].remove(filed)
            if not self.postings[member]:
                del self.postings[member]
                self.members.remove(member)

    def find(self, members: set[str], found: set[Filed]) -> None:
        """Adds to `found` what is filed under any of these."""
        for member in self.members & members:
            found.update(self.postings[member])
