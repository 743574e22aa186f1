import random

import pytest

from waves.feeds.acquisition import AcquisitionSettings
from waves.feeds.acquisition.freshness import Activity, periods
from waves.feeds.items import Entry
from waves.timeline import DAY, HOUR, MINUTE, SECOND


def steady(items_a_day, length=20, ttl=None):
    return Activity(items=items_a_day * 10, hours=240, length=length, ttl=ttl)


def test_with_budget_to_spare_a_period_follows_its_sources_rate():
    found = periods([steady(rate, 500) for rate in (0, 1, 24, 100_000)], AcquisitionSettings())
    assert found == pytest.approx([2 * HOUR, 72 * MINUTE, 15 * MINUTE, MINUTE], rel=0.05)


def test_a_short_feed_is_polled_more_often_than_a_long_one():
    short, long = periods([steady(200, length=3), steady(200, length=100)], AcquisitionSettings(budget=10))
    assert short < long / 2


@pytest.mark.parametrize("refresh", ["adaptive", "fixed"])
@pytest.mark.parametrize("budget", [1, 150, 400])
def test_a_tight_budget_is_spent_and_not_exceeded(refresh, budget):
    draw = random.Random(budget)
    sources = [steady(draw.lognormvariate(3, 2), draw.randint(0, 50)) for _ in range(200)]
    spent = sum(HOUR / period for period in periods(sources, AcquisitionSettings(refresh=refresh, budget=budget)))
    assert 0.95 * budget < spent < 1.0001 * budget


def test_a_feeds_own_hint_is_followed_as_far_as_it_loses_nothing():
    calm, busy, absurd = periods(
        [steady(24, ttl=HOUR), steady(2_400, ttl=HOUR), steady(1, ttl=DAY * 999)], AcquisitionSettings()
    )
    assert calm == HOUR and busy < 5 * MINUTE and absurd == 2 * HOUR


def test_a_first_poll_tells_the_rate_from_the_dates_and_later_ones_correct_it(reader):
    pinned = Entry("about", "About us", published=reader.now - 900 * DAY)
    entries = [Entry(str(n), f"Notice {n}", published=reader.now - (n + 1) * HOUR) for n in range(19)]
    reader.show(pinned, *entries, after=0)
    assert reader.health().items_a_day == pytest.approx(24, rel=0.1)
    for _ in range(14):
        reader.show(pinned, *entries, after=DAY)
    assert reader.health().items_a_day < 0.5 and reader.health().period > 90 * MINUTE


def test_what_is_due(reader):
    reader.set(refresh="fixed")
    specs = web, file, unread = [reader.spec(address) for address in ("https://example.org/feed", "/a.xml", "/b.xml")]
    assert reader.acquisition.next_due([]) is None and reader.acquisition.due(specs, reader.now) == specs
    reader.show(), reader.show(source=file.address, after=0)
    assert reader.acquisition.next_due([web, file]) == reader.now + 10 * SECOND
    assert reader.acquisition.due(specs, reader.now) == [unread]
    assert reader.acquisition.due(specs, reader.now + 15 * MINUTE) == [unread, file, web]
    # The clock has been set back.
    assert reader.acquisition.due(specs, reader.now - DAY) == specs


def test_adaptive_refresh_misses_less_than_a_fixed_period_on_the_same_budget(reader):
    """The entries have no dates, so the rates are learnt from the polls alone."""

    def replay(refresh):
        reader.set(refresh=refresh, budget=5, period="1min", longest_period="1d")
        gaps = {reader.spec(f"https://{refresh}.test/{n}"): 5 * HOUR if n else 5 * MINUTE for n in range(5)}
        start, found = reader.now, dict.fromkeys(gaps, 0)
        while reader.now < start + 2 * DAY:
            reader.now = max(reader.now, reader.acquisition.next_due(gaps))
            spec = reader.acquisition.due(gaps, reader.now)[0]
            latest = (reader.now - start) // gaps[spec]
            entries = [Entry(str(n), f"Notice {n}") for n in range(latest, latest - 6, -1)]
            found[spec] += len(reader.show(*entries, source=spec.address, after=0))
        health = reader.acquisition.health(gaps)
        return sum(each.polls for each in health), found[next(iter(gaps))], health[0].overflows

    (requests, found, overflows), (fixed_requests, fixed_found, fixed_overflows) = replay("adaptive"), replay("fixed")
    published = 2 * DAY // (5 * MINUTE)
    assert requests <= fixed_requests * 1.02
    assert found > 0.97 * published and fixed_found < 0.55 * published
    assert overflows < 5 < fixed_overflows
