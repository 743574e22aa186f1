"""Catalogues runs. A run is one version, whose properties follow it until it ends."""

import logging
from typing import Any

from waves.catalog import Catalog, Node, Profile
from waves.catalog.entering import add_version, restate
from waves.errors import WavesError
from waves.lineage.marks import Marks
from waves.lineage.profiles import dated
from waves.runs.history import RecordedRun, recent_runs, runs_since

log = logging.getLogger(__name__)


def enter_runs(catalog: Catalog) -> list[RecordedRun]:
    """Return those that have been at work since the last time, oldest first."""
    marks, site = Marks(catalog), catalog.site
    try:
        end = max((run.steps[-1].number for run in recent_runs(site, 5)), default=0)
        reached = marks.position("steps", end)
        runs = runs_since(site, reached, marks.get("unfinished") or [])
    except WavesError as error:
        log.debug("Runs are not catalogued: %s", error)
        return []
    for run in runs:
        _enter(catalog, run)
    marks.set("steps", max([reached, *(run.steps[-1].number for run in runs)]))
    marks.set("unfinished", [run.id for run in runs if run.outcome in ("waiting", "running")])
    return runs


def node_of(catalog: Catalog, run: RecordedRun) -> Node | None:
    found = catalog.named(f"runs/{run.id}")
    return catalog.latest(found.id) if found else None


def _enter(catalog: Catalog, run: RecordedRun) -> None:
    properties = _properties(run)
    attributes = {"structure": ["semi-structured"], "source": ["internal"], **dated(run.first_day, run.last_day)}
    attributes["state"] = [run.outcome] if run.outcome in ("failed", "stopped") else []
    profile = Profile(text=f"{run.last_day} {run.engine}", attributes=attributes)
    # A cause may quote a file or a setting.
    personal = bool(catalog.site.customers) and any(step.cause for step in run.steps)
    if (node := node_of(catalog, run)) is None:
        name = f"runs/{run.id}"
        add_version(catalog, name, "run", None, profile, properties=properties, personal=personal, at=run.started_at)
    elif node.properties != properties and not node.purged_at:
        restate(catalog, node, profile, properties, personal)


def _properties(run: RecordedRun) -> dict[str, Any]:
    return {
        "id": run.id,
        "scheduler_run": run.scheduler_run,
        "first_day": str(run.first_day),
        "last_day": str(run.last_day),
        "author": run.author,
        "engine": run.engine,
        "started_at": run.started_at,
        "ended_at": run.ended_at,
        "outcome": run.outcome,
        "cause": run.steps[-1].cause if run.outcome == "failed" else None,
        "steps": [
            {name: getattr(step, name) for name in ("name", "started_at", "ended_at", "outcome", "cause")}
            for step in run.steps
        ],
    }
