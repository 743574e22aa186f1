"""The marks by which an entry is known again, and what two sets of them say about being one article."""

import hashlib
import html
import re
import unicodedata
from typing import NamedTuple, Self

from waves.feeds.items import Entry
from waves.timeline import Instant

_LONGEST_MARK = 160
_TRACKING = re.compile(
    r"(?i)(?<=[?&#;])(?:utm_\w+|at_(?:medium|campaign)|xtor|fbclid|gclid|mc_[ce]id|phpsessid|jsessionid)=[^&#?]*&?"
)


class Marks(NamedTuple):
    """Any may be empty, and none can be relied on alone."""

    id: str
    link: str
    title: str
    text: str
    published: Instant | None

    @classmethod
    def of(cls, entry: Entry) -> Self:
        link = entry.link or next((each.url for each in entry.enclosures), "")
        markup = entry.description or entry.content
        # An entry that is only a picture has nothing but its markup.
        text = _plain(html.unescape(re.sub(r"<[^<>]*>", " ", markup))) or markup
        id_, title = plain_link(entry.id or ""), _plain(entry.title)
        return cls(_short(id_), _short(plain_link(link)), _short(title), _short(text), entry.published)


def plain_link(link: str) -> str:
    """Without what changes while the page stays: the scheme, www, a final slash, and tracking parameters."""
    if not (parts := re.fullmatch(r"(?is)https?://(?:www\.)?([^/?#]*)(.*)", link.strip())):
        return link.strip()
    return f"//{parts[1].lower()}" + re.sub(r"[?&;]+(?=[?#])", "", _TRACKING.sub("", parts[2])).rstrip("/?&#;")


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:24]


def agree(one: object, other: object) -> bool:
    return bool(one) and one == other


def differ(one: object, other: object) -> bool:
    return bool(one and other) and one != other


def resemble(one: str, other: str) -> bool:
    """Whether over half the words of the shorter are in the longer."""
    first, second = (set(re.findall(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+", text)) for text in (one, other))
    return agree(one, other) or 2 * len(first & second) > min(len(first), len(second))


def is_another_article(new: Marks, old: Marks) -> bool:
    """Of two entries with one id or one link: has it been given to another article, or has this one been edited?"""
    wordings = (new.title, old.title), (new.text, old.text)
    if differ(new.link, old.link):
        if agree(new.published, old.published) and any(resemble(*pair) for pair in wordings):
            return False
        changes = sum(differ(*pair) - agree(*pair) for pair in wordings)
        return changes > 0 or (changes == 0 and differ(new.published, old.published) and any(new[2:4]))
    if agree(new.published, old.published) or any(resemble(*pair) for pair in wordings):
        return False
    changes = sum(differ(*pair) for pair in wordings) + differ(new.published, old.published)
    return changes >= (3 if agree(new.link, old.link) and new.id else 2)


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _short(mark: str) -> str:
    mark = mark.encode(errors="replace").decode().replace("\0", "")
    return mark if len(mark) <= _LONGEST_MARK else f"{mark[:_LONGEST_MARK]} {digest(mark)}"
