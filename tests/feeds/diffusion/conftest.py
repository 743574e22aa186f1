import tomllib
from contextlib import closing
from urllib.parse import quote

import pytest

from tests.receivers import Hook, Mailbox
from waves import clock
from waves.database import open_sqlite
from waves.feeds.acquisition.guard import Reach
from waves.feeds.diffusion import Diffusion, DiffusionSettings, Post, Subscription
from waves.feeds.items import Entry, Item, Result
from waves.feeds.language import parse_script
from waves.timeline import DAY


class Desk:
    """Diffusion on one publication, News, whose results the test gives. Its clock moves only by `now`."""

    def __init__(self, folder, db):
        self.folder, self.state, self.db = folder, folder / "state", db
        self.now, self.stored, self.subscriptions = clock.now(), [], {}
        self.configure("")

    def configure(self, toml, site=None, allows_private=False):
        parts = self.state, DiffusionSettings.model_validate(tomllib.loads(toml)), site, Reach(allows_private)
        self.diffusion, self.post = Diffusion(self.db, *parts), Post(*parts)

    def subscribe(self, clauses, is_trusted=True, id=None):
        (statement,) = parse_script(f"\n  SUBSCRIBE TO News {clauses}")
        subscription = Subscription(id or len(self.subscriptions) + 1, statement, "duty", is_trusted, self.folder)
        self.diffusion.add(subscription)
        self.subscriptions[subscription.id] = subscription
        return subscription

    def publish(self, *titles, attached=(), **fields):
        for title in titles:
            number = len(self.stored) + 1
            annotations = tuple(self._item(f"{number}-{each}", each) for each in attached)
            self.stored.append((number, Result(self._item(number, title, **fields), annotations)))

    def deliver(self, force=False):
        failures = self.diffusion.deliver(self.subscriptions.values(), self, self.now, force)
        self.post.drain()
        return failures

    def after(self, publication, number, limit):
        return self.stored[number : number + limit]

    def latest(self, publication, limit):
        return self.stored[::-1][:limit]

    def _item(self, name, title, **fields):
        entry = Entry(
            **{"id": f"urn:x:{name}", "title": title, "link": f"https://example.org/{quote(str(name))}"} | fields
        )
        return Item(f"uid-{name}", "source", self.now, self.now - DAY + len(self.stored), entry)


@pytest.fixture
def desk(tmp_path):
    with closing(open_sqlite(tmp_path / "state/feeds.sqlite", "feeds")) as db:
        db.execute("PRAGMA synchronous = OFF")
        yield Desk(tmp_path, db)


@pytest.fixture
def box():
    with Mailbox() as server:
        yield server


@pytest.fixture
def hook():
    with Hook() as server:
        yield server


@pytest.fixture
def stylesheet(tmp_path):
    """Writes one that gives `each` for every item."""

    def write(method, each, name="style.xsl", around="{}", encoding="utf-8"):
        body = around.format(f'<xsl:for-each select="//channel/item">{each}</xsl:for-each>')
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(
            '<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">'
            f'<xsl:output method="{method}" encoding="{encoding}"/>'
            f'<xsl:template match="/">{body}</xsl:template></xsl:stylesheet>',
            encoding="utf-8",
        )

    return write
