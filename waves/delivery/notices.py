"""What someone is told, before it takes the form of a mail or of a webhook's event."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from waves.text import printable


@dataclass(frozen=True)
class Entry:
    title: str
    url: str
    figure: str = ""
    lines: Sequence[str] = ()
    related: Sequence["Entry"] = ()

    @property
    def text(self) -> str:
        related = (f"+ {each.title} {each.url}".rstrip() for each in self.related)
        lines = [f"* {self.title}" + f" ({self.figure})" * bool(self.figure), *self.lines, self.url, *related]
        return "\n  ".join(map(one_line, filter(None, lines)))


@dataclass(frozen=True)
class Attachment:
    name: str
    media_type: str
    content: bytes


@dataclass(frozen=True)
class Notice:
    """All its words are plain text, in `language`."""

    event: str
    """Its type, for a program."""
    language: str
    subject: str
    kicker: str
    headline: str
    tone: str = "alarm"
    """Or `caution`, or `calm`."""
    paragraphs: Sequence[str] = ()
    entries: Sequence[Entry] = ()
    cautions: Sequence[str] = ()
    link: Entry | None = None
    footer: Sequence[str] = ()
    attachment: Attachment | None = None
    data: Mapping[str, object] = field(default_factory=dict)
    """The same facts, for a program."""
    is_confidential: bool = False
    """Its subject is."""

    @property
    def text(self) -> str:
        blocks = [
            *map(one_line, (self.kicker, self.headline, *self.paragraphs)),
            *(each.text for each in self.entries),
            "\n".join(f"! {one_line(each)}" for each in self.cautions),
            f"{self.link.title}\n{self.link.url}" if self.link else "",
            "\n".join(["-- ", *map(one_line, self.footer)]) if self.footer else "",
        ]
        return "\n\n".join(filter(None, blocks)) + "\n"


def one_line(text: str) -> str:
    """A name or a note must not be able to begin a line of its own."""
    return printable(text, kept="\u00a0\u202f")
