from contextlib import closing

import pytest

from tests.feeds.web import Web
from waves import clock
from waves.database import open_sqlite, transaction
from waves.feeds.acquisition import Acquisition, AcquisitionSettings, Poll, SourceSpec
from waves.feeds.formats import Document
from waves.timeline import DAY, MINUTE


class Reader:
    """Acquisition as the service drives it, on a clock that only the test moves."""

    def __init__(self, db):
        self.db, self.now = db, 20_000 * DAY
        self.set()

    def set(self, wrappers=None, **settings):
        self.acquisition = Acquisition(self.db, AcquisitionSettings(**settings), wrappers)

    def spec(self, address, kind="feed", options=(), is_trusted=True):
        return SourceSpec(str(address), kind, str(address), options, is_trusted)

    def admit(self, poll):
        with transaction(self.db):
            return self.acquisition.admit(poll)

    def titles(self, address, **spec):
        (poll,) = self.acquisition.poll([self.spec(address, **spec)])
        assert poll.error is None
        return [item.entry.title for item in self.admit(poll)]

    def error(self, address, **spec):
        (poll,) = self.acquisition.poll([self.spec(address, **spec)])
        assert self.admit(poll) == [] and poll.error
        return poll.error

    def show(self, *entries, source="https://example.org/feed", after=15 * MINUTE, **document):
        """The new items, had the source been found to hold `entries`."""
        self.now += after
        return self.admit(Poll(self.spec(source), self.now, Document(entries=entries, **document)))

    def health(self, address="https://example.org/feed"):
        return next(each for each in self.acquisition.health() if each.key == str(address))


@pytest.fixture
def reader(tmp_path, monkeypatch):
    with closing(open_sqlite(tmp_path / "feeds.sqlite", "feeds")) as db:
        db.execute("PRAGMA synchronous = OFF")
        made = Reader(db)
        monkeypatch.setattr(clock, "now", lambda: made.now)
        yield made


@pytest.fixture
def web():
    with Web() as server:
        yield server
