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

    @property
    def wording(self) -> tuple[str, str]:
        return self.title, self.text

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
    wordings = list(zip(new.wording, old.wording, strict=True))
    changes = sum(differ(*pair) for pair in wordings) - sum(agree(*pair) for pair in wordings)
    is_alike = any(resemble(*pair) for pair in wordings)
    is_redated, is_of_one_date = differ(new.published, old.published), agree(new.published, old.published)
    if differ(new.link, old.link):
        # A new headline often brings a new link.
        is_retitled = changes == 1 and is_alike and is_of_one_date
        return changes + is_redated > 0 and not is_retitled and any(new.wording)
    if new.id and agree(new.link, old.link):
        return changes + is_redated == 3 and not is_alike
    return changes + is_redated == 3 or (changes + is_redated == 2 and not is_alike and not is_of_one_date)


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _short(mark: str) -> str:
    mark = mark.encode(errors="replace").decode().replace("\0", "")
    return mark if len(mark) <= _LONGEST_MARK else f"{mark[:_LONGEST_MARK]} {digest(mark)}"
