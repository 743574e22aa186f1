"""Traces a version forward: what derives from it, and what it changed."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from waves.catalog import Catalog, Node
from waves.files import sha256_of
from waves.lineage.differences import alert_change, day_change
from waves.lineage.entries import Reader
from waves.lineage.marks import Marks
from waves.lineage.model import DayChange, Derived, Entry, Impact, Stretch

_MOST, _MOST_CHANGES = 20, 100
_DESCENDANTS = """
    WITH RECURSIVE derived (id) AS (
        SELECT :node UNION SELECT child FROM derived JOIN parents ON parent = derived.id AND role <> 'corrects')
    SELECT kind, name, min(nodes.id), max(nodes.id)
    FROM derived CROSS JOIN nodes USING (id) JOIN objects ON objects.id = object
    WHERE nodes.id <> :node AND (:personal OR NOT personal) GROUP BY object ORDER BY kind, name"""
_CORRECTS = """
    SELECT parent FROM nodes WHERE id = :node AND parent IS NOT NULL
    UNION SELECT parent FROM parents WHERE child = :node AND role = 'corrects' ORDER BY 1 DESC LIMIT :most"""
_CORRECTED_BY = """
    SELECT id FROM nodes WHERE object = :object AND parent = :node AND form = 'raw'
    UNION SELECT child FROM parents WHERE parent = :node AND role = 'corrects' ORDER BY 1 LIMIT :most"""
_NEW_INPUTS = """
    SELECT DISTINCT now.parent FROM nodes JOIN parents AS now ON now.child = nodes.id
    WHERE nodes.id IN (SELECT value FROM json_each(:days)) AND now.parent <> :node
      AND now.role IN ('readings', 'rule', 'settings')
      AND NOT EXISTS (SELECT 1 FROM parents WHERE child = nodes.parent AND parent = now.parent) LIMIT :most"""
_REPORTS = """
    SELECT max(report.id) FROM objects JOIN nodes AS report ON report.object = objects.id AND form = 'raw'
    WHERE name = :name AND kind = 'report' AND (:personal OR NOT personal) HAVING max(report.id) < :day"""
_DAYS_READ = """
    SELECT DISTINCT day FROM pipeline_readings JOIN pipeline_deliveries USING (delivery) WHERE node = ? ORDER BY day"""


class _Heir(NamedTuple):
    """An object, with the first and the last of its versions that derive from the subject."""

    name: str
    first: int
    last: int


def impact_of(catalog: Catalog, reference: str, personal: bool = True) -> Impact:
    """What it changed is what each object's first version to derive from it has that the version before had not."""
    reader = Reader(catalog, personal)
    node = reader.find(reference)
    values = {"node": node.id, "object": node.object, "personal": personal, "most": _MOST}
    heirs: dict[str, list[_Heir]] = defaultdict(list)
    for kind, *heir in catalog.db.execute(_DESCENDANTS, values):
        heirs[kind].append(_Heir(*heir))

    def entries(query: str, **more: object) -> list[Entry]:
        return [reader.entry(number) for (number,) in catalog.db.execute(query, values | more).fetchall()]

    subject = reader.entry(node.id)
    firsts = (catalog.node(each.first) for each in heirs.get("day", ()))
    redone = {each.properties["day"]: each for each in firsts if each.parent and each.properties}
    days: list[DayChange] = []
    changed_days = []
    for day in redone.values():
        if change := day_change(reader, day):
            changed_days.append(day)
            days += [change] if len(days) < _MOST_CHANGES else []
    alerts = [alert_change(reader, each, redone) for each in _alerts_within(catalog, heirs.get("alert", ()), redone)]
    changed = sorted(filter(None, alerts), key=lambda each: each.change == "changed")
    reports = (
        report
        for day in reversed(changed_days)
        for report in entries(_REPORTS, name=f"reports/{day.properties['day']}", day=day.id)
    )
    return Impact(
        subject,
        [_derived(reader, kind, some) for kind, some in heirs.items()],
        corrects=entries(_CORRECTS),
        corrected_by=entries(_CORRECTED_BY),
        together_with=entries(_NEW_INPUTS, days=json.dumps([each.id for each in redone.values()])),
        days=days,
        changed_days=len(changed_days),
        same_days=len(redone) - len(changed_days),
        alerts=changed[:_MOST_CHANGES],
        changed_alerts=len(changed),
        same_alerts=len(alerts) - len(changed),
        outdated_reports=[report for _, report in zip(range(_MOST), reports, strict=False)],
        waiting=_waiting(catalog, node, {each.name.removeprefix("days/") for each in heirs.get("day", ())}),
        awaits_publication=bool(redone) and Marks(catalog).get("unpublished") is not None,
        has_newer_file=subject.kind == "export" and subject.is_latest and _has_newer_file(catalog, subject),
    )


def _derived(reader: Reader, kind: str, heirs: Sequence[_Heir]) -> Derived:
    newest = sorted((each.last for each in heirs), reverse=True)[:_MOST]
    first, last = reader.entry(heirs[0].last), reader.entry(heirs[-1].last)
    return Derived(kind, len(heirs), first, last, list(map(reader.entry, newest)))


def _alerts_within(catalog: Catalog, heirs: Sequence[_Heir], redone: Mapping[str, Node]) -> Iterator[Node]:
    """An alert that was raised after the last day to be computed again has nothing to be compared with."""
    if not redone:
        return
    end = catalog.site.calendar.span(date.fromisoformat(max(redone))).end
    alerts = catalog.nodes("WHERE id IN (SELECT value FROM json_each(?))", json.dumps([each.first for each in heirs]))
    within = (each for each in alerts if each.properties.get("detected_at", end + 1) <= end)
    yield from sorted(within, key=lambda each: each.properties["detected_at"])


def _waiting(catalog: Catalog, export: Node, computed: set[str]) -> Stretch | None:
    """The days that hold its readings, and those that follow from them, less those that derive from it already."""
    horizon = Marks(catalog).get("purged_before") or ""
    if not (held := [day for (day,) in catalog.db.execute(_DAYS_READ, (export.id,)) if day >= horizon]):
        return None
    later = catalog.db.execute(
        "SELECT substr(name, 6) FROM objects WHERE name BETWEEN ? AND 'days/9'", (f"days/{held[0]}",)
    )
    days = sorted({*held, *(day for (day,) in later)} - computed)
    return Stretch(date.fromisoformat(days[0]), date.fromisoformat(days[-1]), len(days)) if days else None


def _has_newer_file(catalog: Catalog, export: Entry) -> bool:
    file = catalog.site.folder / (export.name or "")
    try:
        is_touched = file.stat().st_mtime_ns // 1000 != export.properties.get("written_at")
        return is_touched and file.is_relative_to(catalog.site.inbox) and sha256_of(file) != export.sha256
    except OSError:
        return False
