"""Catalogues committed days. A day has a version for each computation that differs in its inputs or its results."""

import json
import sqlite3
from collections.abc import Sequence
from datetime import date
from itertools import groupby
from typing import Any

from waves.catalog import Catalog, Node, Profile
from waves.catalog.entering import add_version
from waves.digests import digest
from waves.lake import Days, Lake
from waves.lake.days import committed_at
from waves.lineage.exports import export_of
from waves.lineage.marks import Marks
from waves.lineage.outcomes import outcomes
from waves.lineage.profiles import dated
from waves.lineage.readings import readings_of
from waves.lineage.recipes import Recipe, Recipes
from waves.runs import RecordedRun
from waves.timeline import FOREVER, ONE_DAY

_DAYS_AT_ONCE = 100
_CAUSES = {"readings": "readings", "rules": "rules", "settings": "settings", "follows": "an earlier day"}


def enter_days(catalog: Catalog, lake: Lake, runs: Sequence[RecordedRun]) -> list[Node]:
    """Return the versions that have just got a successor. A commit replaces a day's row, and so raises its rowid."""
    marks, recipes, replaced = Marks(catalog), Recipes(catalog, lake, runs), []
    (end,) = lake.manifest.execute("SELECT coalesce(max(rowid), 0) FROM days").fetchone()
    if end and marks.get("days") is None and not marks.get("recipe"):
        recipes.enter_todays()
    rows = lake.manifest.execute("SELECT * FROM days WHERE rowid > ?", (marks.position("days", end),)).fetchall()
    rows.sort(key=lambda row: row["day"])
    for (folder, _), group in groupby(enumerate(rows), lambda each: (each[1]["folder"], each[0] // _DAYS_AT_ONCE)):
        some = [row for _, row in group]
        summaries = outcomes(lake, folder, [date.fromisoformat(row["day"]) for row in some])
        for row, outcome in zip(some, summaries, strict=True):
            replaced += _enter(catalog, lake, row, outcome, recipes.of(row))
    marks.set("days", end)
    marks.set("recipe", None)
    marks.set("purged_before", str(Days(lake).purged_before()))
    return replaced


def day_of(catalog: Catalog, day: date) -> Node | None:
    found = catalog.named(f"days/{day}")
    return catalog.latest(found.id) if found else None


def _enter(catalog: Catalog, lake: Lake, row: sqlite3.Row, outcome: dict[str, Any], recipe: Recipe) -> list[Node]:
    day, at = date.fromisoformat(row["day"]), committed_at(lake, row)
    deliveries, not_kept = readings_of(catalog, row["day"], row["readings"]), list(recipe.not_kept)
    if row["readings"] and not deliveries:
        query = "SELECT id FROM deliveries WHERE ? BETWEEN first_day AND last_day AND received_at <= ?"
        deliveries = [number for (number,) in lake.manifest.execute(query, (row["day"], at or FOREVER))]
        not_kept.append("readings")
    exports = filter(None, (export_of(catalog, each) for each in deliveries))
    parents = [*((each, "readings") for each in exports), *recipe.parents, *_followed(catalog, day, row["follows"])]
    properties = {
        "day": row["day"],
        "engine": row["engine"],
        "release": recipe.release,
        "digests": {name: row[name] for name in (*_CAUSES, "lineage")},
        "results": digest(json.dumps(outcome, sort_keys=True)),
        "not_kept": not_kept,
    }
    if (last := day_of(catalog, day)) and _is_same(catalog, last, properties, parents):
        return []
    kinds = sorted({each["kind"] for each in outcome["alerts"]})
    attributes = {"structure": ["structured"], "source": ["internal"], **dated(day, day)}
    add_version(
        catalog,
        f"days/{day}",
        "day",
        None,
        Profile(text=" ".join(kinds), preview=outcome, attributes=attributes),
        properties=properties,
        parents=parents,
        description=_why(last, row) if last else None,
        at=at,
    )
    return [last] if last else []


def _followed(catalog: Catalog, day: date, follows: str) -> list[tuple[Node, str]]:
    """The version of the day before whose state it began with. A redo that was killed leaves a later one."""
    clause = """
        WHERE object = (SELECT id FROM objects WHERE name = ?) AND properties ->> '$.digests.lineage' = ?
        ORDER BY version DESC LIMIT 1"""
    return [(each, "previous") for each in catalog.nodes(clause, f"days/{day - ONE_DAY}", follows)] if follows else []


def _is_same(catalog: Catalog, last: Node, properties: dict[str, Any], parents: list[tuple[Node, str]]) -> bool:
    """Another run or engine is no difference. Nor is a computation of which less is known."""
    if any(last.properties.get(name) != properties[name] for name in ("digests", "results")):
        return False
    known = {parent for (parent,) in catalog.db.execute("SELECT parent FROM parents WHERE child = ?", (last.id,))}
    return known >= {node.id for node, role in parents if role != "run"}


def _why(last: Node, row: sqlite3.Row) -> str:
    before = last.properties.get("digests", {})
    causes = [cause for name, cause in _CAUSES.items() if before.get(name) != row[name]]
    return f"Computed again, after a change in {' and '.join(causes)}." if causes else "Computed again."
