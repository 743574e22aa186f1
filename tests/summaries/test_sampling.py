"""The samplers' inclusion probabilities. Seeds are fixed, and chance passes each bound once in a million."""

from collections import Counter
from itertools import combinations
from math import comb, log

import numpy as np
import pandas as pd
import pytest

from tests.summaries.tables import SITE, START, readings, sampled
from waves.query import Stream
from waves.query.sql.rows import stream_rows
from waves.query.streams import READINGS, Periodic, Uniform
from waves.summaries import Chain, Reservoir, exports, plans
from waves.timeline import DAY, HOUR, MINUTE

SENSORS = [f"S{n}" for n in range(1000)]
SEEDS = range(6)
MINUTES = [0, 1, 2, 3, 10, 30, 31, 59]
"""Uneven, since a reading's chance must not depend on its neighbours."""


@pytest.fixture(scope="module")
def hour():
    return readings(SENSORS, MINUTES)


def fits(outcomes, chances):
    """Pearson's chi-square, under the bound of Laurent and Massart for a chance of 1e-6."""
    counts, free, x = Counter(outcomes), len(chances) - 1, log(1e6)
    statistic = sum((counts[each] - p * counts.total()) ** 2 / (p * counts.total()) for each, p in chances.items())
    return set(counts) <= set(chances) and statistic < free + 2 * (free * x) ** 0.5 + 2 * x


def evenly(outcomes):
    outcomes = list(outcomes)
    return dict.fromkeys(outcomes, 1 / len(outcomes))


def kept(backend, methods):
    """By seed, sensor and position: whether the reading is in the sample."""
    found = np.zeros((len(methods), len(SENSORS), len(MINUTES)), bool)
    for seed, method in enumerate(methods):
        rows = sampled(backend, method)
        found[seed, rows["sensor"].str[1:].astype(int), rows["value"].astype(int)] = True
    return found


def independent(one, other, p):
    chances = {(a, b): (p if a else 1 - p) * (p if b else 1 - p) for a in (False, True) for b in (False, True)}
    return fits(zip(one.ravel().tolist(), other.ravel().tolist(), strict=True), chances)


def every_set_is_as_likely(found, size):
    sets = (tuple(np.flatnonzero(row)) for row in found.reshape(-1, len(MINUTES)))
    return fits(sets, evenly(combinations(range(len(MINUTES)), size)))


def test_uniform_keeps_each_reading_on_its_own(hour):
    found = kept(hour, [Uniform(0.3, seed) for seed in SEEDS])
    for one, other in combinations(range(len(MINUTES)), 2):
        assert independent(found[..., one], found[..., other], 0.3)
    assert fits(found.sum(axis=2).ravel().clip(max=6).tolist(), binomial(8, 0.3, most=6))
    assert independent(found[:, ::2], found[:, 1::2], 0.3)
    assert independent(found[::2], found[1::2], 0.3)


def binomial(n, p, most):
    chances = {k: comb(n, k) * p**k * (1 - p) ** (n - k) for k in range(most)}
    return chances | {most: 1 - sum(chances.values())}


def test_half_of_a_half_is_a_quarter(hour):
    source, conditions, _ = stream_rows(Stream(READINGS, None, narrowings=(Uniform(0.5, 0),) * 2), "r", hour.dialect)
    ((count,),) = hour.db.sql(f"SELECT count(*) FROM {source} WHERE {' AND '.join(conditions)}").fetchall()
    assert fits([True] * count + [False] * (8000 - count), {True: 0.25, False: 0.75})


def test_a_reservoir_is_any_set_of_its_size_with_equal_chance(hour):
    found = kept(hour, [Reservoir(3, HOUR, seed) for seed in SEEDS])
    assert every_set_is_as_likely(found, 3)
    for position in range(len(MINUTES)):
        assert independent(found[:, ::2, position], found[:, 1::2, position], 3 / 8)
        assert independent(found[::2, :, position], found[1::2, :, position], 3 / 8)


@pytest.mark.parametrize(
    "flaw",
    [
        "CASE WHEN placed.value = 7 AND {0} > 'd' THEN '0' ELSE {0} END",
        "md5(placed.time::VARCHAR)",
        "(placed.value + hash(placed.sensor) % 8) % 8",
    ],
    ids=["favours the last", "ignores the sensor", "fair to each reading but not to pairs"],
)
def test_a_biased_reservoir_is_rejected(hour, monkeypatch, flaw):
    fair = plans.priority
    monkeypatch.setattr(plans, "priority", lambda *given: flaw.format(fair(*given)))
    assert not every_set_is_as_likely(kept(hour, [Reservoir(3, HOUR, seed) for seed in SEEDS]), 3)


@pytest.mark.parametrize(
    ("over", "last", "held"),
    [
        (40 * MINUTE, None, {20: range(5), 40: range(7), 60: range(5, 8)}),
        (DAY, 4, {20: range(1, 5), 40: range(3, 7), 60: range(4, 8)}),
        (40 * MINUTE, 4, {20: range(1, 5), 40: range(3, 7), 60: range(5, 8)}),
    ],
    ids=["a duration", "the last readings", "both"],
)
def test_a_chains_draws_are_uniform_in_each_window_and_independent(hour, over, last, held):
    rows = pd.concat(
        {seed: sampled(hour, Chain(2, 20 * MINUTE, over, last, seed)) for seed in SEEDS[:4]}, names=["seed"]
    )
    rows["minute"] = (rows["window_end"].astype("int64") - START) // MINUTE
    drawn = rows.reset_index().pivot(index=["seed", "sensor"], columns=["minute", "draw"], values="value").astype(int)
    assert list(drawn.columns) == [(minute, draw) for minute in held for draw in (1, 2)]
    for minute, positions in held.items():
        pairs = evenly((a, b) for a in positions for b in positions)
        first, second = (drawn[minute, draw].to_numpy() for draw in (1, 2))
        assert fits(zip(first, second, strict=True), pairs)
        assert fits(zip(first[::2], first[1::2], strict=True), pairs)
        assert fits(zip(first[:2000], first[2000:], strict=True), pairs)
    # A draw stays until it leaves the window, or a reading that has just arrived takes its place.
    before, after = drawn[20, 1], drawn[40, 1]
    assert ((before == after) | (before < held[40][0]) | (after > held[20][-1])).all()


def test_a_short_period_is_kept_whole_and_a_filled_value_never():
    backend = readings(["A"], [0, 1, 2, 60], quality=["filled", "good", "suspect", "estimated"])
    for method in (Reservoir(5, HOUR), Uniform(1, 0)):
        assert list(sampled(backend, method)["quality"]) == ["good", "suspect", "estimated"]
    assert list(sampled(backend, Periodic(HOUR))["value"]) == [1, 3]


@pytest.mark.parametrize(
    "method", [Reservoir(2, 7 * HOUR), Reservoir(2, 2 * DAY), Chain(2, HOUR, 5 * HOUR), Chain(2, DAY, 3 * DAY, 9)]
)
def test_an_exports_steps_and_gaps_change_nothing(monkeypatch, method):
    backend = readings(["A", "B"], [*range(0, 600, 25), *range(20_000, 20_600, 25)])
    whole = sampled(backend, method)
    monkeypatch.setattr(exports, "_ROWS", 25)
    assert len(list(exports.sample(SITE, backend, method))) > 2
    pd.testing.assert_frame_equal(sampled(backend, method), whole)
