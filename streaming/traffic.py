"""Counts the events that go in and out of each filter: in all, and by the minute for a while."""

from collections import Counter, defaultdict

from redis import Redis
from redis.client import Pipeline

from streaming.names import Names
from waves import clock
from waves.live.state import RATE_SPAN, Traffic
from waves.timeline import MINUTE, SECOND


def count(transaction: Pipeline, names: Names, name: str, read: int, given: int) -> None:
    """In the transaction that saves the step, so that a step that is repeated counts once."""
    this_minute = names.key("traffic", clock.now() // MINUTE)
    for key in (names.key("traffic"), this_minute):
        transaction.hincrby(key, f"read {name}", read)
        transaction.hincrby(key, f"given {name}", given)
    transaction.expire(this_minute, 2 * RATE_SPAN // SECOND)


def traffic(redis: Redis, names: Names) -> defaultdict[str, Traffic]:
    """By filter, or by measure for the streams of readings."""
    now = clock.now()
    minutes = range((now - RATE_SPAN) // MINUTE, now // MINUTE + 1)
    with redis.pipeline() as call:
        for key in (names.key("traffic"), *(names.key("traffic", minute) for minute in minutes)):
            call.hgetall(key)
        totals, *recent = (Counter({field.decode(): int(n) for field, n in each.items()}) for each in call.execute())
    lately, seconds = sum(recent, Counter[str]()), (now - minutes[0] * MINUTE) / SECOND

    def of(name: str) -> Traffic:
        read, given = f"read {name}", f"given {name}"
        return Traffic(totals[read], totals[given], lately[read] / seconds, lately[given] / seconds)

    return defaultdict(Traffic, {name: of(name) for name in {field.partition(" ")[2] for field in totals}})
