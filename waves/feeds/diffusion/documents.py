"""Writes results as one document: a feed, or whatever a stylesheet makes of them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from waves.feeds.diffusion.outlets import Outlet
from waves.feeds.diffusion.subscriptions import Subscription
from waves.feeds.diffusion.surroundings import Surroundings
from waves.feeds.diffusion.targets import format_of, stylesheet_of
from waves.feeds.formats import MEDIA_TYPES, Channel, write_feed
from waves.feeds.items import Result
from waves.files import replacing

_ENCODING = re.compile(rb"""<\w+:output\s[^<>]*?\bencoding\s*=\s*["']([\w.-]+)""")


@dataclass(frozen=True)
class Rendered:
    media_type: str
    content: bytes
    encoding: str = "utf-8"

    @property
    def content_type(self) -> str:
        return f"{self.media_type}; charset={self.encoding}" if self.media_type.startswith("text/") else self.media_type

    @property
    def text(self) -> str:
        try:
            return self.content.decode(self.encoding, errors="replace")
        except LookupError:
            return self.content.decode(errors="replace")


def latest_first(numbered: Iterable[tuple[int, Result]]) -> list[Result]:
    """Of those with one date, the last to come is the latest, as its own feed had it."""
    return [result for _, result in sorted(numbered, key=lambda each: (each[1].item.time, each[0]), reverse=True)]


def render(
    subscription: Subscription, results: Sequence[Result], around: Surroundings, address: str | None = None
) -> Rendered:
    name = subscription.statement.publication
    channel = Channel(name, id=name, self_link=address)
    if stylesheet := stylesheet_of(subscription, around.state):
        encoding = stated[1].decode() if (stated := _ENCODING.search(stylesheet.source)) else "utf-8"
        return Rendered(stylesheet.media_type, stylesheet.apply(channel, results), encoding)
    form = format_of(subscription)
    return Rendered(MEDIA_TYPES[form], write_feed(form, channel, results))


def url_of(subscription: Subscription, outlet: Outlet, around: Surroundings) -> str:
    """Only the token counts. The name is for people, and for readers that go by a suffix."""
    name = subscription.target or subscription.statement.publication
    suffix = "" if subscription.target or subscription.statement.stylesheet else f".{format_of(subscription)}"
    return f"{around.console_url}/feeds/out/{outlet.token}/{quote(name)}{suffix}"


def write_file(path: Path, content: bytes) -> None:
    """One that would not change is left alone, so that a web server in front of it can answer 304."""
    if path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content:
        return
    with replacing(path) as draft:
        draft.write_bytes(content)
        if path.is_file():
            draft.chmod(path.stat().st_mode)
