"""One pass of the detector over a history."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from waves.arrays import Flags
from waves.backtest.history import History
from waves.detect import LossDetector
from waves.digests import digest
from waves.rdf.identifiers import Identifiers
from waves.results import END, LOSSES, Alert
from waves.site import Site
from waves.timeline import HOUR, TIMESTAMP

_HOURS_AT_ONCE = 2_000
_ROWS_AT_ONCE = 500_000


@dataclass(frozen=True)
class Pass:
    alerts: list[Alert]
    """Bursts and leaks, as they last stood, in the order of their detection."""
    watched: Flags
    """For each hour and sector: whether the inflow was known, and the detector had learnt what to expect."""


def run_pass(site: Site, history: History, sensitivity: float, advance: Callable[[int], None]) -> Pass:
    """`advance` is told of each batch of hours done."""
    detector = replace(LossDetector.of(site), sensitivity=sensitivity)
    alerts: dict[tuple[str, int], Alert] = {}
    watched, state = np.zeros(history.inflow.shape, bool), None
    size = max(1, min(_HOURS_AT_ONCE, _ROWS_AT_ONCE // len(history.sectors)))
    for first in range(0, len(history.inflow), size):
        hours = np.arange(first, min(first + size, len(history.inflow)))
        found = detector.step(state, events_of(site, history, hours), history.instant(hours[-1] + 1))
        state = found.state
        watched[history.cells(found.evidence.filter(pc.field("expected_m3h").is_valid()))] = True
        alerts |= {(each.subject, each.detected_at): each for each in found.alerts}
        advance(len(hours))
    losses = (each for each in alerts.values() if each.kind in LOSSES)
    return Pass(sorted(losses, key=lambda each: (each.detected_at, each.subject)), watched & history.known)


def events_of(site: Site, history: History, hours: np.ndarray) -> pa.Table:
    """What the rule `net-inflow` gives the detector: a row for each hour and each sector that then existed."""
    starts, ids = history.start + hours * HOUR, Identifiers(site.name)
    periods = np.array([(each.period.start, each.period.end) for each in site.sectors])
    hour, entry = np.nonzero((periods[:, 0] <= starts[:, None]) & (starts[:, None] < periods[:, 1]))
    column_of = {name: column for column, name in enumerate(history.sectors)}
    columns = np.array([column_of[each.id] for each in site.sectors])
    ends = pa.array(starts[hour] + HOUR, TIMESTAMP)
    return pa.table(
        {
            END: ends,
            "sector": pa.array([ids.node("sector", each.id).value for each in site.sectors]).take(entry),
            "layout": pa.array([digest(sorted(each.weights.items())) for each in site.sectors]).take(entry),
            "inflow_m3h": pa.array(history.inflow[hours[hour], columns[entry]], from_pandas=True),
            "since": pa.array(starts[hour], TIMESTAMP),
            "until": ends,
        }
    )
