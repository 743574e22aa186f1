"""Leaks that are added to a history, and which of them the alerts owe themselves to."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from waves.arrays import Flags, Floats
from waves.backtest.history import History
from waves.backtest.leaks import Fate, Leak, why_apart
from waves.results import Alert
from waves.timeline import HOUR, Span

_WEEK = 168
SHAPES: dict[str, Floats] = {"sudden": np.ones(96), "slow": np.minimum(np.arange(1, 5 * _WEEK + 1) / (4 * _WEEK), 1)}
"""Each hour's share of the full flow, from the start to the repair."""
SHARES = {"sudden": (0.05, 0.1, 0.2), "slow": (0.1, 0.2, 0.4)}
_TURNS = ("sudden", "sudden", "slow")
_LEAST_REST, _MOST_REST = 2 * _WEEK, 5 * _WEEK
_CHOICES = 8
_NEAR_HOURS = 48
_SAME_ONSET = 2 * HOUR


def plan_leaks(history: History, random: np.random.Generator) -> list[Leak]:
    """One at a time in a sector, with a rest after each. They avoid other sectors', lest they pass for weather."""
    hours = len(history.inflow)
    running, onsets = np.zeros(hours), np.zeros(hours)
    leaks: list[Leak] = []
    sizes = {kind: count(int(random.integers(len(shares)))) for kind, shares in SHARES.items()}
    for column in random.permutation(len(history.sectors)):
        known = np.flatnonzero(np.isfinite(history.inflow[:, column]))
        if not len(known) or (mean := float(history.inflow[known, column].mean())) <= 0:
            continue
        free = known[0]
        for turn in count(int(random.integers(len(_TURNS)))):
            kind = _TURNS[turn % len(_TURNS)]
            length = len(SHAPES[kind])
            earliest, latest = free + _LEAST_REST, min(free + _MOST_REST, known[-1] + 1 - length)
            if latest < earliest:
                if kind == "sudden":
                    break
                continue
            start = min(
                random.integers(earliest, latest + 1, _CHOICES),
                key=lambda at: running[at : at + length].mean() + onsets[at - _NEAR_HOURS : at + _NEAR_HOURS].sum(),
            )
            free = start + length
            running[start:free] += 1
            onsets[start] += 1
            share = SHARES[kind][next(sizes[kind]) % len(SHARES[kind])]
            when = history.instant(start), history.instant(free)
            leaks.append(Leak(kind, history.sectors[column], *when, flow_m3h=share * mean, share=share))
    return sorted(leaks, key=lambda leak: (leak.started_at, leak.sector))


def with_leaks(history: History, leaks: Sequence[Leak]) -> History:
    inflow, columns = history.inflow.copy(), {name: column for column, name in enumerate(history.sectors)}
    for leak in leaks:
        inflow[history.hours(_life(leak)), columns[leak.sector]] += SHAPES[leak.kind] * (leak.flow_m3h or 0)
    return replace(history, inflow=inflow)


def judge_added(
    history: History, watched: Flags, leaks: Sequence[Leak], alerts: Sequence[Alert], untouched: Sequence[Alert]
) -> list[Fate]:
    """A leak is caught by an alert while it runs, unless the untouched data raises that alert too."""
    raised: dict[str | None, list[Alert]] = defaultdict(list)
    for alert in alerts:
        raised[alert.sector].append(alert)
    twins: dict[Alert, Alert] = {}
    for twin in untouched:
        others = (each for each in raised[twin.sector] if each not in twins)
        nearest = min(others, key=lambda each: abs(each.detected_at - twin.detected_at), default=None)
        if nearest and abs(nearest.detected_at - twin.detected_at) <= _NEAR_HOURS * HOUR:
            twins[nearest] = twin

    def fate(leak: Leak) -> Fate:
        life = _life(leak)
        if apart := why_apart(history, watched, leak.sector, life):
            return Fate(leak, apart)
        timely = [each for each in raised[leak.sector] if life.start < each.detected_at <= life.end]
        if own := next((each for each in timely if _is_owed_to(life, each, twins.get(each))), None):
            return Fate(leak, "caught", own)
        return Fate(leak, "anyway", timely[0]) if timely else Fate(leak, "missed")

    return list(map(fate, leaks))


def _is_owed_to(life: Span, alert: Alert, twin: Alert | None) -> bool:
    """One that names the leak's own hour is no accident, or a high sensitivity would seem to catch less."""
    return not twin or abs(alert.started_at - life.start) <= _SAME_ONSET < abs(twin.started_at - life.start)


def _life(leak: Leak) -> Span:
    assert leak.started_at and leak.repaired_at
    return Span(leak.started_at, leak.repaired_at)
