"""A utility's log of repairs, and which of its leaks the alerts can be credited with."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from waves.arrays import Flags
from waves.backtest.history import History
from waves.backtest.leaks import LOGGED, Apart, Fate, Leak, why_apart
from waves.errors import InputError
from waves.ingest.registers import SECTOR, Register, read_registers
from waves.results import Alert
from waves.site import Site
from waves.text import did_you_mean
from waves.timeline import DAY, FOREVER, Span

log = logging.getLogger(__name__)

_COLUMNS = {
    "sector": SECTOR,
    "repaired": "repaired, repair, repair time, fixed, réparation, réparée, completed, completion, end, end time, "
    "ended, fin, fin d'intervention, intervention, closed, clôture, date",
    "started": "started, start, start time, onset, began, début, apparition",
    "reported": "reported, report, report time, signalement, signalée, found, detected, détection, découverte, raised",
    "flow": "flow, flow rate, rate, débit",
}
# A log's dates are often those of the paperwork.
_SLACK = 3 * DAY
_SHIFTS = 19
_NAMES_SHOWN = 5


def read_repairs(site: Site, path: Path) -> list[Leak]:
    leaks = []
    for register in read_registers(site, path, _COLUMNS, [("sector",), ("repaired", "started", "reported")]):
        log.info("%s: %s", path, ", ".join(f'{name} is "{heading}"' for name, heading in register.headings.items()))
        columns = *register.times("started", "repaired", "reported"), _flows(register)
        names = register.sectors("sector")
        for row, (start, repair, report, flow) in enumerate(zip(*columns, strict=True)):
            # A total, or a remark under the table.
            if all(each is None for each in (names[row], start, repair, report)):
                continue
            leak = Leak(
                LOGGED,
                names[row] or register.texts("sector")[row],
                # A date alone is taken so as to flatter nobody: the longest delay, and the shortest warning.
                None if start is None else start.start,
                None if repair is None else repair.end,
                None if report is None else report.start,
                flow,
                line=register.lines[row],
            )
            if (leak.started_at or leak.reported_at or 0) > (leak.repaired_at or FOREVER):
                raise register.error(row, "the leak is repaired before it starts or is reported. Correct its dates.")
            leaks.append(leak)
    if not leaks:
        raise InputError("no row gives a repair. Add some, or remove --repairs to test with added leaks.", path)
    known = site.settings.sectors
    if strangers := list(dict.fromkeys(leak.sector for leak in leaks if leak.sector not in known)):
        named = ", ".join(f'"{name}"' for name in strangers[:_NAMES_SHOWN]) + "…" * (len(strangers) > _NAMES_SHOWN)
        log.warning("%s: site.toml has no sector %s.%s", path, named, did_you_mean(strangers[0], known))
    if not any(leak.sector in known for leak in leaks):
        raise InputError("no repair is in a sector of this site. Name the sectors as site.toml does.", path)
    return leaks


def _flows(register: Register) -> list[float | None]:
    """They are only shown, so a column of words such as "small" refuses no log."""
    try:
        return [cell[0] if cell and not cell[1] else None for cell in register.amounts(["flow"], "flow")[0]]
    except InputError as error:
        log.warning("The flows are left out. %s", error)
        return [None] * len(register.lines)


class Matcher:
    """Pairs alerts with a log's leaks, one to one. `reach` is how long a leak is looked for."""

    def __init__(self, history: History, watched: Flags, leaks: Sequence[Leak], reach: int) -> None:
        self._history, self._leaks, self._reach = history, leaks, reach
        self._windows = [self._window(leak) for leak in leaks]
        self._apart = [self._why_apart(leak, watched) for leak in leaks]

    def fates(self, alerts: Sequence[Alert]) -> tuple[list[Fate], list[Alert]]:
        """Each leak's, and the alerts that no leak explains. One that is set apart still explains its alert."""
        matched = self._match(alerts)
        fates = [
            Fate(leak, apart or ("caught" if n in matched else "missed"), matched.get(n))
            for n, (leak, apart) in enumerate(zip(self._leaks, self._apart, strict=True))
        ]
        explained = set(matched.values())
        return fates, [each for each in alerts if each not in explained]

    def by_chance(self, alerts: Sequence[Alert]) -> float:
        """How many leaks the same alerts catch on average when they are moved to other dates."""
        start, length = self._history.start, self._history.span.end - self._history.start

        def moved(alert: Alert, by: int) -> Alert:
            by = start + (alert.detected_at - start + by) % length - alert.detected_at
            times = {name: getattr(alert, name) for name in ("started_at", "detected_at", "ended_at")}
            return replace(alert, **{name: at and at + by for name, at in times.items()})

        shifts = (length * n // (_SHIFTS + 1) for n in range(1, _SHIFTS + 1))
        matches = (self._match([moved(each, by) for each in alerts]) for by in shifts)
        return float(np.mean([sum(self._apart[n] is None for n in matched) for matched in matches]))

    def _window(self, leak: Leak) -> Span | None:
        """When an alert must be detected."""
        if leak.started_at:
            return Span(leak.started_at, leak.repaired_at or FOREVER)
        return Span(leak.known_at - self._reach, leak.repaired_at or leak.known_at + _SLACK) if leak.known_at else None

    def _why_apart(self, leak: Leak, watched: Flags) -> Apart | None:
        if (window := self._window(leak)) is None:
            return "no_date"
        looked_for = window & Span(end=window.start + self._reach)
        apart = why_apart(self._history, watched, leak.sector, looked_for)
        if apart == "outside" and not leak.started_at and looked_for & self._history.span:
            return "learning"
        # A leak that is still looked for when the data ends may yet be found.
        return "outside" if not apart and looked_for.end > self._history.span.end else apart

    def _match(self, alerts: Sequence[Alert]) -> dict[int, Alert]:
        raised: dict[str | None, list[Alert]] = defaultdict(list)
        for alert in alerts:
            raised[alert.sector].append(alert)
        pairs = [
            (distance, alert.detected_at, n, alert)
            for n, (leak, window) in enumerate(zip(self._leaks, self._windows, strict=True))
            for alert in raised[leak.sector]
            if window and window.start < alert.detected_at <= window.end
            if (distance := self._distance(leak, alert)) is not None
        ]
        matched: dict[int, Alert] = {}
        taken: set[Alert] = set()
        for *_, n, alert in sorted(pairs, key=lambda pair: pair[:3]):
            if n not in matched and alert not in taken:
                matched[n] = alert
                taken.add(alert)
        return matched

    def _distance(self, leak: Leak, alert: Alert) -> int | None:
        """None if they cannot be one event."""
        if leak.started_at:
            apart = abs(alert.started_at - leak.started_at)
            return apart if apart <= self._reach else None
        assert leak.known_at
        # A rise that was over well before the leak was known is another matter.
        if (alert.ended_at or FOREVER) < leak.known_at - _SLACK:
            return None
        ends_apart = abs((alert.ended_at or FOREVER) - (leak.repaired_at or leak.known_at))
        return min(ends_apart, abs(alert.detected_at - leak.known_at))
