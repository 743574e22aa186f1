"""What surrounds the items: a source's document as it is read, and a publication's channel as it is written."""

from dataclasses import dataclass

from waves.errors import InputError
from waves.feeds.items import Entry

MOST_ENTRIES = 50_000
MOST_INHERITED_AUTHORS = 5


class FormatError(InputError):
    """A document that cannot be read as what it was said to be."""


@dataclass(frozen=True)
class Document:
    title: str = ""
    description: str = ""
    """Plain text."""
    link: str | None = None
    language: str | None = None
    categories: tuple[str, ...] = ()
    entries: tuple[Entry, ...] = ()
    ttl: int | None = None
    """How long the source says that a copy stays fresh, in microseconds."""
    has_sure_ids: bool = False
    """Each entry has an id of its own for good, whatever else of it changes."""


@dataclass(frozen=True)
class Channel:
    title: str
    id: str = ""
    """Any text that names it for good. By default, its title."""
    description: str = ""
    link: str | None = None
    self_link: str | None = None
    language: str | None = None


def check_count(entries: int) -> None:
    if entries > MOST_ENTRIES:
        raise FormatError(f"has more than {MOST_ENTRIES:,} items. Ask the source for its latest ones only.")
