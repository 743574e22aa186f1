"""Catalogues the journal's alerts. One has a new version when its figures, or the days behind them, have changed."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Any

from waves.catalog import Catalog, Node, Profile
from waves.catalog.entering import add_version
from waves.lake import Days, Lake
from waves.lineage.days import day_of
from waves.lineage.exports import export_of
from waves.lineage.marks import Marks
from waves.lineage.outcomes import facts_of
from waves.lineage.privacy import PRIVATE_FACTS
from waves.lineage.profiles import dated
from waves.lineage.settings import noted_settings
from waves.serving.journal import Journal, open_journal
from waves.serving.merge import publication_of
from waves.serving.records import Published
from waves.timeline import ONE_DAY

# The longest of a detector's memories is ten weeks, for the shape of each day of the week.
_BASELINE_DAYS = 70
_RESTING_ON = """
    SELECT DISTINCT substr(name, 8) FROM parents JOIN nodes ON nodes.id = child JOIN objects ON objects.id = object
    WHERE parents.parent IN (SELECT value FROM json_each(?)) AND kind = 'alert'"""
_RECIPE = """
    SELECT nodes.id, role, name FROM parents
    JOIN nodes ON nodes.id = parents.parent JOIN objects ON objects.id = object
    WHERE child = ? AND role IN ('rule', 'settings', 'equivalent', 'run')"""
_LEARNT = ("burst", "leak", "transfer", "sensor_fault", "customer_leak")
_MILESTONES = ("verdict", "kind", "ended_at", "not_kept")


def enter_alerts(catalog: Catalog, lake: Lake, replaced: Sequence[Node], has_live: bool) -> None:
    """Between a replay and its publication, the journal's figures are not those of the days, and so they wait."""
    marks = Marks(catalog)
    waiting = {*(marks.get("unpublished") or ())}
    waiting.update(name for (name,) in catalog.db.execute(_RESTING_ON, (json.dumps([each.id for each in replaced]),)))
    if not lake.site.journal_file.exists():
        return
    with open_journal(lake.site) as journal:
        end = journal.revision().alerts
        alerts = {each.id: each for each in journal.saved_since(marks.position("alerts", end))}
        if has_live:
            waiting.update(each.id for subject in journal.live_subjects() for each in journal.alerts_on(subject))
        is_due = bool(alerts or waiting or replaced) or marks.get("unpublished") is not None
        if is_due and not _is_published(lake, journal):
            waiting.update(name for name, each in alerts.items() if each.verdict != "provisional")
            alerts = {name: each for name, each in alerts.items() if each.verdict == "provisional"}
            marks.set("unpublished", sorted(waiting))
        else:
            alerts |= {name: each for name in sorted(waiting - alerts.keys()) if (each := journal.alert(name))}
            marks.set("unpublished", None)
    entering = _Alerts(catalog, lake)
    for each in alerts.values():
        entering.enter(each)
    marks.set("alerts", end)


def _is_published(lake: Lake, journal: Journal) -> bool:
    return journal.publication() == publication_of(lake) and not Days(lake).first_unlinked()


@dataclass(frozen=True)
class _Alerts:
    catalog: Catalog
    lake: Lake
    _days: dict[date, Node | None] = field(default_factory=dict)
    _recipes: dict[int, list[tuple[Node, str, str]]] = field(default_factory=dict)

    def enter(self, published: Published) -> None:
        catalog, alert, name = self.catalog, published.alert, f"alerts/{published.id}"
        parents, sources = self._sources(published)
        properties = {
            "id": published.id,
            **facts_of(alert),
            **{key: getattr(published, key) for key in ("verdict", "layer", "raised_layer", "pipe")},
            **sources,
        }
        if personal := catalog.site.is_personal(alert):
            properties |= dict.fromkeys(PRIVATE_FACTS)
        known = catalog.named(name)
        last = catalog.latest(known.id) if known else None
        if last and (last.purged_at or self._is_same(last, properties, parents)):
            return
        # Its id and its place are found by its name and attributes. More words would only make all alerts similar.
        detected_on = catalog.site.calendar.day_of(alert.detected_at)
        words = alert.kind.replace("_", " "), str(detected_on), alert.filter, published.pipe
        attributes = {
            "structure": ["structured"],
            "source": ["internal"],
            "state": ["retracted"] if published.verdict == "retracted" else [],
            **{key: [properties[key]] for key in ("sector", "sensor") if properties[key]},
            **dated(*(date.fromisoformat(sources[key]) for key in ("first_day", "last_day"))),
        }
        add_version(
            catalog,
            name,
            "alert",
            None,
            Profile(text=" ".join(filter(None, words)), attributes=attributes),
            properties=properties,
            parents=parents,
            description=_why(last, properties) if last else None,
            personal=personal,
        )

    def _sources(self, published: Published) -> tuple[list[tuple[Node, str]], dict[str, Any]]:
        """Its first, last and deciding days stand for all, since each names the day before.

        The rule and settings are those that raised it, and the run is the one that last followed it.
        """
        alert, day = published.alert, self.lake.site.calendar.day_of
        detected = day(alert.detected_at - 1)
        first, last = min(day(alert.started_at), detected), max(day(published.seen_until - 1), detected)
        parents = self._live(first, last) if published.raised_layer == "speed" else []
        properties: dict[str, Any] = {"first_day": str(first), "last_day": str(last)}
        # The speed layer may have carried it on into days that have yet to be run.
        last = min(last, self._last_run)
        if published.verdict == "provisional" or not (deciding := self._day(detected)):
            return parents, properties | {"not_kept": ["rule", "settings"]}
        parents += [(node, "evidence") for each in {first, detected, last} if (node := self._day(each))]
        for node, role, name in self._recipe(deciding):
            parents += [(node, role)] if role in ("settings", "equivalent") or name == f"rules/{alert.filter}" else []
        parents += [(node, role) for node, role, _ in self._recipe(self._day(last) or deciding) if role == "run"]
        not_kept = {*deciding.properties.get("not_kept", ())} - {"model", "readings"}
        rule = next((node for node, role in parents if role == "rule"), None)
        is_learnt = rule.properties.get("is_detector") if rule else alert.kind in _LEARNT
        if is_learnt and (baseline := self._day(first - ONE_DAY)):
            parents.append((baseline, "baseline"))
            properties["baseline_days"] = _BASELINE_DAYS
        if published.pipe:
            model = [] if "settings" in not_kept else self._model
            parents, not_kept = parents + model, not_kept if model else not_kept | {"model"}
        return parents, properties | {"evidence_days": (last - first).days + 1, "not_kept": sorted(not_kept)}

    def _is_same(self, last: Node, properties: dict[str, Any], parents: list[tuple[Node, str]]) -> bool:
        """The speed layer revises its figures at each step, so only its milestones make versions."""
        names = _MILESTONES if properties["layer"] == "speed" else properties
        if any(last.properties.get(name) != properties[name] for name in names):
            return False
        rows = self.catalog.db.execute("SELECT parent FROM parents WHERE child = ?", (last.id,))
        return {parent for (parent,) in rows} == {node.id for node, _ in parents}

    def _live(self, first: date, last: date) -> list[tuple[Node, str]]:
        query = "SELECT id FROM deliveries WHERE archive IS NOT NULL AND first_day <= ? AND last_day >= ?"
        numbers = self.lake.manifest.execute(query, (str(last), str(first))).fetchall()
        return [(node, "live") for (number,) in numbers if (node := export_of(self.catalog, number))]

    def _day(self, day: date) -> Node | None:
        if day not in self._days:
            self._days[day] = day_of(self.catalog, day)
        return self._days[day]

    def _recipe(self, day: Node) -> list[tuple[Node, str, str]]:
        if day.id not in self._recipes:
            rows = self.catalog.db.execute(_RECIPE, (day.id,)).fetchall()
            self._recipes[day.id] = [(self.catalog.node(number), role, name) for number, role, name in rows]
        return self._recipes[day.id]

    @cached_property
    def _model(self) -> list[tuple[Node, str]]:
        """Each publication locates a loss anew, with the model of that time."""
        return [(node, kind) for node, kind in noted_settings(self.catalog) if kind == "model"]

    @cached_property
    def _last_run(self) -> date:
        return Days(self.lake).last() or date.min


def _why(last: Node, properties: dict[str, Any]) -> str:
    before = last.properties
    if before.get("verdict") != properties["verdict"]:
        return f"It was {properties['verdict']}."
    return "It went on." if before.get("last_day", "") < properties["last_day"] else "It was worked out again."
