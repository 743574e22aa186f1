"""Result tables. Whatever a filter gives is an Arrow table whose rows are stamped with the end of their window."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from waves.timeline import TIMESTAMP, Instant, Span

# No variable of a query can have these names.
START, END, EVENT = "@start", "@end", "@event"

ALERTS = "alerts"
SECTOR_DAYS = "sector_days"
FAILURES = "failures"
EXCLUSIONS = "exclusions"

Results = dict[str, pa.Table]
LOSSES = ("burst", "leak")
"""The kinds whose flow the network loses. A transfer stays in it, and a customer's leak has been metered."""


@dataclass(frozen=True)
class Alert:
    """One event, as a detector knows it at some instant. A sector or a sensor is given by name."""

    filter: str
    kind: str
    sector: str | None
    sensor: str | None
    started_at: Instant
    detected_at: Instant
    ended_at: Instant | None = None
    flow_m3h: float | None = None
    volume_m3: float | None = None
    confidence: float | None = None
    evidence: str | None = None
    """What `evidence` gives."""

    @property
    def subject(self) -> str:
        """What the alert is about. A burst and a leak in one sector are the same loss, whoever found it."""
        about = "loss" if self.kind in LOSSES else f"{self.kind} {self.filter}"
        return f"{about} sensor {self.sensor}" if self.sensor else f"{about} sector {self.sector or ''}"


_ALERT_SCHEMA = pa.schema(
    [(END, TIMESTAMP)]
    + [(name, pa.string()) for name in ("filter", "kind", "sector", "sensor")]
    + [(name, pa.int64()) for name in ("started_at", "detected_at", "ended_at")]
    + [(name, pa.float64()) for name in ("flow_m3h", "volume_m3", "confidence")]
    + [("evidence", pa.string())]
)


def evidence(*phrases: str, **figures: float | str) -> str:
    """Why an alert was raised, in no language: the keys of some phrases in `waves.language`, and what fills them in.

    A figure whose name ends in `_at` is an instant. Other numbers are rounded, so that both engines give one text.
    """
    rounded = {name: float(f"{each:.4g}") if isinstance(each, float) else each for name, each in figures.items()}
    return json.dumps({"phrases": phrases, **rounded}, ensure_ascii=False)


def alert_table(alerts: Iterable[Alert], at: Instant) -> pa.Table:
    return pa.Table.from_pylist([{END: at, **vars(alert)} for alert in alerts], _ALERT_SCHEMA)


def stamped(table: pa.Table, at: Instant) -> pa.Table:
    return table.add_column(0, END, pa.repeat(pa.scalar(at, TIMESTAMP), len(table)))


def ending_in(table: pa.Table, span: Span) -> pa.Table:
    ends = table[END].cast(pa.int64())
    return table.filter(pc.and_(pc.greater(ends, span.start), pc.less_equal(ends, span.end)))


def combine(parts: Iterable[Mapping[str, pa.Table]]) -> Results:
    by_name: dict[str, list[pa.Table]] = {}
    for part in parts:
        for name, table in part.items():
            by_name.setdefault(name, []).append(table)
    # Feedback can give a rule a column that had no value before.
    return {name: pa.concat_tables(tables, promote_options="default") for name, tables in by_name.items()}


def conform(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Fit results stored by an earlier version of a rule to today's. A column that it lacked is unbound."""
    columns = [
        table[field.name] if field in list(table.schema) else pa.nulls(len(table), field.type) for field in schema
    ]
    return pa.table(columns, schema=schema)
