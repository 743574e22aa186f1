"""Tells a day or an alert that really changed from one that was computed again to the same result."""

import math
from collections.abc import Iterator, Mapping
from datetime import date
from typing import Any

from waves.catalog import Node
from waves.lineage.entries import Reader
from waves.lineage.model import AlertChange, DayChange, Figure

_MOST_FIGURES = 10
_ALERT_FIGURES = ("kind", "started_at", "detected_at", "ended_at", "flow_m3h", "volume_m3", "confidence", "evidence")


def day_change(reader: Reader, day: Node) -> DayChange | None:
    """From the version before. None if the results are the same."""
    catalog, earlier = reader.catalog, reader.catalog.node(day.parent or day.id)
    if earlier.properties.get("results") == day.properties["results"]:
        return None
    before, after = catalog.profile(earlier).preview, catalog.profile(day).preview
    if earlier.purged_at or day.purged_at:
        before = after = {}
    old, new = before.get("sectors", {}), after.get("sectors", {})
    figures = [
        figure
        for sector in sorted(old.keys() | new.keys())
        for figure in _figures(old.get(sector, {}), new.get(sector, {}), sector)
    ]
    figures.sort(key=_share, reverse=True)
    return DayChange(
        date.fromisoformat(day.properties["day"]),
        reader.entry(earlier.id),
        reader.entry(day.id),
        figures[:_MOST_FIGURES],
        len(figures[_MOST_FIGURES:]),
        [each.name for each in _figures(before.get("rules", {}), after.get("rules", {}))],
        before.get("alerts") != after.get("alerts"),
    )


def alert_change(reader: Reader, alert: Node, redone: Mapping[str, Node]) -> AlertChange | None:
    """From the version before. `redone` has the days that were computed again."""
    earlier = reader.catalog.node(alert.parent) if alert.parent else None
    if earlier and earlier.purged_at:
        return None
    before, after = earlier.properties if earlier else {}, alert.properties
    stood, stands = (facts.get("verdict", "retracted") != "retracted" for facts in (before, after))
    figures = []
    if stood and stands:
        names: tuple[str, ...] = _ALERT_FIGURES
        if before["last_day"] < after["last_day"] and after["last_day"] not in redone:
            # The same run took it into a new day, which would have changed it anyway.
            then = _as_it_stood(reader, after, redone.get(before["last_day"]))
            after, names = (then, names) if then else (after, names[:3])
        else:
            names += ("pipe",)
        figures = [each for each in _figures(before, after) if each.name in names]
    if stood == stands and not figures:
        return None
    return AlertChange(
        "changed" if figures else "appeared" if stands else "retracted",
        reader.entry(earlier.id) if earlier else None,
        reader.entry(alert.id),
        figures,
    )


def _as_it_stood(reader: Reader, alert: Mapping[str, Any], day: Node | None) -> Mapping[str, Any] | None:
    listed = reader.catalog.profile(day).preview.get("alerts", ()) if day else ()
    same = ("rule", "sector", "sensor", "detected_at")
    return next((each for each in listed if all(each.get(name) == alert.get(name) for name in same)), None)


def _figures(before: Mapping[str, Any], after: Mapping[str, Any], sector: str | None = None) -> Iterator[Figure]:
    for name in {**before, **after}:
        if before.get(name) != after.get(name):
            yield Figure(name, before.get(name), after.get(name), sector)


def _share(figure: Figure) -> float:
    if figure.before is None or figure.after is None:
        return math.inf
    return float(abs(figure.after - figure.before) / max(abs(figure.before), abs(figure.after)))
