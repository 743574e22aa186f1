"""A site's figures for Prometheus. No label names a sector, a sensor or a person."""

import logging
import sqlite3
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import get_args

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from waves.care.morning import MorningState, morning_state
from waves.console.assessment import published_day
from waves.console.reports import past_report
from waves.delivery.state import delivery_state
from waves.errors import WavesError
from waves.live.state import SpeedLayer
from waves.rdf.vocabulary import ALERT_KINDS
from waves.serving.boards import Boards
from waves.site import Site
from waves.timeline import SECOND, Instant

log = logging.getLogger(__name__)

_STATES = [state for choice in get_args(MorningState.model_fields["state"].annotation) for state in get_args(choice)]


@dataclass(frozen=True, eq=False)
class SiteMetrics:
    """A figure that is not known has no sample."""

    site: Site
    boards: Boards
    layer: SpeedLayer

    def collect(self) -> Iterator[Metric]:
        """A damaged file costs its own figures, since the others are needed most then."""
        parts = {"results": self._results, "morning": self._morning, "speed": self._speed, "outbox": self._outbox}
        failed = dict.fromkeys(parts, False)
        for name, part in parts.items():
            try:
                yield from list(part())
            except (WavesError, OSError, sqlite3.Error) as error:
                log.warning("Some metrics are missing: %s", error)
                failed[name] = True
        yield _by("part", "metrics_failed", "Whether a part of these figures could not be read.", failed)

    def _results(self) -> Iterator[Metric]:
        publication, board = self.boards.publication, self.boards.whole
        until = _seconds(publication.until if publication else None)
        yield _gauge("published_until_timestamp_seconds", "The midnight that ends the last published day.", until)
        kinds = Counter(case.alert.kind for case in board.needing_action())
        yield _by("kind", "alerts_open", "Alerts that need action.", {kind: kinds[kind] for kind in ALERT_KINDS})
        loss = sum(case.alert.flow_m3h or 0 for case in board.needing_action("loss"))
        yield _gauge("loss_cubic_meters_per_hour", "The flow of the bursts and leaks that need action.", loss)

        day = published_day(self.site, publication)
        report = past_report(self.site, day) if day else None
        written = report.written_at.timestamp() if report else None
        yield _gauge("report_written_timestamp_seconds", "When the last published day's report was written.", written)
        sectors = report.gist.not_assessed if report and report.gist else None
        yield _gauge("sectors_not_assessable", "Sectors that had too few readings on that day.", sectors)

    def _morning(self) -> Iterator[Metric]:
        morning = morning_state(self.site)
        states = {state: state == morning.state for state in _STATES}
        yield _by("state", "morning_state", "1 for the state of this morning's run.", states)
        yield _gauge("report_late", "Whether this morning's deadline passed without a report.", morning.late)
        deadline, ready = morning.deadline.timestamp(), morning.ready_at.timestamp() if morning.ready_at else None
        yield _gauge("report_deadline_timestamp_seconds", "This morning's deadline.", deadline)
        yield _gauge("report_ready_timestamp_seconds", "When this morning's report was first written.", ready)

    def _speed(self) -> Iterator[Metric]:
        layer = self.layer
        yield _gauge("speed_layer_up", "Whether Kafka and Redis answer, and a worker runs.", not layer.trouble)
        if not layer.filters:
            return
        native, filters = layer.filters[0], {each.name: each for each in layer.filters}
        yield _gauge("speed_layer_unread_messages", "Sensors' messages that wait in Kafka.", native.unread)
        yield _gauge("speed_layer_late_readings", "Readings that came late, since the last replay.", native.late)
        working = {name: bool(each.worker) and not each.problem for name, each in filters.items()}
        yield _by("filter", "filter_up", "Whether a worker runs the filter, with no problem.", working)
        marks = {name: each.watermark / SECOND for name, each in filters.items() if each.watermark}
        yield _by("filter", "filter_watermark_timestamp_seconds", "The event time that it has reached.", marks)
        lags = {name: max(0, marks[native.name] - mark) for name, mark in marks.items()}
        yield _by("filter", "filter_lag_seconds", "How far it is behind the native filter, in event time.", lags)
        events = CounterMetricFamily("waves_filter_events", "Events read and given.", labels=["filter", "direction"])
        for name, each in filters.items():
            events.add_metric([name, "in"], each.traffic.read)
            events.add_metric([name, "out"], each.traffic.given)
        yield events

    def _outbox(self) -> Iterator[Metric]:
        outbox = delivery_state(self.site)
        counts = {"pending": outbox.pending, "failed": outbox.failed}
        yield _by("state", "outbox_messages", "Messages that wait, and those given up in the last two weeks.", counts)
        oldest, last = _seconds(outbox.waiting_since), _seconds(outbox.last_sent_at)
        yield _gauge("outbox_oldest_pending_timestamp_seconds", "When the oldest that waits was queued.", oldest)
        yield _gauge("outbox_last_sent_timestamp_seconds", "When a message was last sent.", last)


def _gauge(name: str, meaning: str, value: float | None) -> Metric:
    return GaugeMetricFamily(f"waves_{name}", meaning, value=value)


def _by(label: str, name: str, meaning: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"waves_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


def _seconds(at: Instant | None) -> float | None:
    return None if at is None else at / SECOND
