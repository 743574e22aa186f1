from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from tests.receivers import SECRET, Hook, Mailbox
from tests.sites import ZONE
from waves import clock
from waves.timeline import instant


@pytest.fixture
def box():
    with Mailbox() as server:
        yield server


@pytest.fixture
def hook(monkeypatch):
    monkeypatch.setenv("WAVES_WEBHOOK_SECRET", SECRET)
    with Hook() as server:
        yield server


@pytest.fixture
def it_is(monkeypatch):
    """Stop the clock at a local time."""

    def set_clock(text):
        at = instant(datetime.fromisoformat(text).replace(tzinfo=ZoneInfo(ZONE)))
        monkeypatch.setattr(clock, "now", lambda: at)

    return set_clock


@pytest.fixture
def later(monkeypatch):
    def advance(length):
        now = clock.now
        monkeypatch.setattr(clock, "now", lambda: now() + length)

    return advance
