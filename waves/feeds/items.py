"""The one form that every source's entries take. No operator changes an item (RoSeS §2.1)."""

import json
from dataclasses import asdict, dataclass
from typing import Self

from waves.timeline import Instant

MOST_ANNOTATIONS = 100
"""The latest are kept. A loose join would otherwise store its whole window with each item."""


@dataclass(frozen=True, slots=True)
class Enclosure:
    url: str
    media_type: str | None = None
    length: int | None = None


@dataclass(frozen=True, slots=True)
class Entry:
    """What a source says. `description` and `content` are sanitised HTML; all else is plain text."""

    id: str | None = None
    """The source's own, which may be reused or unstable."""
    title: str = ""
    description: str = ""
    content: str = ""
    link: str | None = None
    authors: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    language: str | None = None
    published: Instant | None = None
    updated: Instant | None = None
    places: tuple[str, ...] = ()
    point: tuple[float, float] | None = None
    """Latitude and longitude."""
    enclosures: tuple[Enclosure, ...] = ()


@dataclass(frozen=True, slots=True)
class Item:
    """An entry that acquisition has found to be new."""

    uid: str
    """Its identity for good. Two sources that carry one article give it the same."""
    source: str
    seen_at: Instant
    time: Instant
    """The entry's own date where that is believable, and `seen_at` otherwise. Never after `seen_at`."""
    entry: Entry

    def is_same(self, other: "Item") -> bool:
        """Another source's copy of the article is not."""
        return self.uid == other.uid and self.source == other.source

    def to_json(self) -> str:
        return json.dumps(asdict(self), separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> Self:
        stored = json.loads(text)
        entry = stored["entry"]
        entry |= {name: tuple(value) for name, value in entry.items() if isinstance(value, list)}
        entry["enclosures"] = tuple(Enclosure(**each) for each in entry["enclosures"])
        return cls(**stored | {"entry": Entry(**entry)})


@dataclass(frozen=True, slots=True)
class Result:
    """An item as a publication gives it, with the items that joins have attached to it, the latest first."""

    item: Item
    annotations: tuple[Item, ...] = ()
