"""Folds a rule's checks into alerts, so that a threshold crossed every evening is one event."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc
from pyoxigraph import NamedNode

from waves.detect.protocol import Detection
from waves.rdf.identifiers import Identifiers
from waves.rdf.vocabulary import WAVES
from waves.results import END, START, Alert
from waves.timeline import DAY, Instant

_STATE = pa.schema(
    [("sector", pa.string()), ("sensor", pa.string())]
    + [(name, pa.int64()) for name in ("started_at", "detected_at", "breached_at")]
)


@dataclass(frozen=True)
class CheckDetector:
    """An alert opens at a subject's first breach, and ends a day and a step after its last.

    If the rule `tells_passes`, it takes a check that passed to end it: silence is not health. Otherwise the rule gives
    only breaches, and their absence is all there is to go by.
    """

    name: str
    kind: str
    step_length: int
    tells_passes: bool
    ids: Identifiers
    retired: Mapping[str, Mapping[str, Instant]]
    """For "sector" and "sensor", when each that has an end ceased to be. Its alert ends with it."""
    state_format: int = 1

    @property
    def reads(self) -> Mapping[str, tuple[NamedNode, pa.DataType]]:
        return {
            "sector": (WAVES.sector, pa.string()),
            "sensor": (WAVES.sensor, pa.string()),
            "value": (WAVES.value, pa.float64()),
            "limit": (WAVES.limit, pa.float64()),
            "breached": (WAVES.breached, pa.bool_()),
        }

    def step(self, state: pa.Table | None, events: pa.Table, until: Instant) -> Detection:
        quiet = DAY + self.step_length
        episodes: dict[str, tuple[Alert, Instant]] = {}
        for row in state.to_pylist() if state else ():
            breached_at = row.pop("breached_at")
            alert = Alert(self.name, self.kind, **row)
            episodes[alert.subject] = alert, breached_at
        ended = []

        def end(subject: str) -> None:
            alert, breached_at = episodes.pop(subject)
            ended.append(replace(alert, ended_at=breached_at))

        evidence = self._named(events)
        for check, breached in self._checks(evidence, [alert for alert, _ in episodes.values()]):
            subject, now = check.subject, check.detected_at
            since = now - episodes[subject][1] if subject in episodes else 0
            if (not breached and since >= quiet) or (not self.tells_passes and since > quiet):
                end(subject)
            if breached:
                episodes[subject] = episodes.get(subject, (check,))[0], now
        for subject, (alert, breached_at) in list(episodes.items()):
            retired = self.retired["sensor" if alert.sensor else "sector"].get(
                alert.sensor or alert.sector or "", until
            )
            if retired < until or (not self.tells_passes and until - breached_at >= quiet):
                end(subject)

        rows = [{**vars(alert), "breached_at": breached_at} for alert, breached_at in episodes.values()]
        return Detection(
            pa.Table.from_pylist(rows, _STATE), evidence, ended + [alert for alert, _ in episodes.values()]
        )

    def _named(self, events: pa.Table) -> pa.Table:
        columns = {name: events[name] for name in events.column_names}
        columns |= {kind: self.ids.names(kind, events[kind]) for kind in ("sector", "sensor")}
        if not self.tells_passes:
            columns["breached"] = pa.repeat(True, len(events))
        return pa.table(columns)

    def _checks(self, evidence: pa.Table, open_alerts: list[Alert]) -> list[tuple[Alert, bool]]:
        """The checks of subjects in trouble, each as the alert that it would open. Most subjects need no look."""
        subjects = pc.coalesce(evidence["sensor"], evidence["sector"], "")
        troubled = {alert.sensor or alert.sector or "" for alert in open_alerts}
        troubled.update(subjects.filter(evidence["breached"]).unique().to_pylist())
        wanted = pc.and_(pc.is_in(subjects, pa.array(troubled, pa.string())), pc.is_valid(evidence["breached"]))
        rows = evidence.filter(wanted)
        columns = [rows["sector"], rows["sensor"], rows[START].cast(pa.int64()), rows[END].cast(pa.int64())]
        found = zip(*(column.to_pylist() for column in columns), strict=True)
        return list(
            zip((Alert(self.name, self.kind, *row) for row in found), rows["breached"].to_pylist(), strict=True)
        )
