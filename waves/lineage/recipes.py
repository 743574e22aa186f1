"""Keeps the rules and settings of a replay before it begins, since the manifest keeps only their digests."""

import os
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from waves.catalog import Catalog, Node, Profile
from waves.catalog.contents import keep_bytes
from waves.catalog.entering import add_version
from waves.errors import WavesError
from waves.filters import FilterGraph, build_graph
from waves.filters.definitions import BUILT_IN
from waves.filters.language.statements import Detector, Sparql, Statement
from waves.ingest.raw import name_in
from waves.lake import Lake
from waves.lake.days import committed_at
from waves.lake.store import late_stamps
from waves.lineage.marks import Marks
from waves.lineage.profiles import LONGEST_TEXT, names_a_customer
from waves.lineage.runs import node_of
from waves.lineage.settings import enter_settings
from waves.resources import release
from waves.runs.history import RecordedRun, recent_runs
from waves.serving.changes import undone_changes
from waves.timeline import Instant


@dataclass(frozen=True)
class Recipe:
    """What a day was computed with, as far as that is known."""

    parents: Sequence[tuple[Node, str]]
    not_kept: Sequence[str]
    release: str | None = None


def enter_recipe(catalog: Catalog, lake: Lake, graph: FilterGraph) -> None:
    """The days that are committed before the next catch-up are this replay's."""
    steps = ((run, run.steps[-1]) for run in recent_runs(catalog.site, 5)) if Marks(catalog).get("steps") else ()
    own = ((run, step) for run, step in steps if (step.process, step.outcome) == (os.getpid(), "running"))
    run, step = next(own, (None, None))
    parents, settings = _enter_rules(catalog, graph), enter_settings(catalog)
    # Of a file that was edited meanwhile, the graph may have either text.
    parents += settings if late_stamps(lake.site) == lake.opened_with else []
    parents += [(node, "run")] if run and (node := node_of(catalog, run)) else []
    noted = {"rules": graph.version, "parents": [(node.id, role) for node, role in parents], "release": release()}
    Marks(catalog).set("recipe", noted | {"step": step.number if step else None})


@dataclass(frozen=True)
class Recipes:
    """Finds the recipe of days that have been committed since the last catch-up, in which `runs` were at work."""

    catalog: Catalog
    lake: Lake
    runs: Sequence[RecordedRun]

    def of(self, day: sqlite3.Row) -> Recipe:
        if self._noted and self._noted[0] == day["rules"]:
            return self._noted[1]
        # Today's text is given to an old day only if it has that day's digest.
        graph, parents = self._graph, []
        if graph and graph.version == day["rules"]:
            parents += self._todays_rules
        if graph and graph.settings_version(date.fromisoformat(day["day"])) == day["settings"].partition("@")[0]:
            parents += [(node, "equivalent") for node, _ in self._todays_settings if self._is_network(node)]
        if (at := committed_at(self.lake, day)) and (run := self._run_at(at)):
            parents.append((run, "run"))
        return self._recipe(parents)

    def _recipe(self, parents: Sequence[tuple[Node, str]], release: str | None = None) -> Recipe:
        roles = {role for _, role in parents}
        lacking = [role for role in ("rule", "settings", "run") if role not in roles]
        has_model = "settings" in lacking and self.lake.site.settings.network
        return Recipe(parents, [*lacking, *(["model"] if has_model else [])], release)

    @cached_property
    def _noted(self) -> tuple[str, Recipe] | None:
        """It is not to be trusted if another replay has run since, without the catalog."""
        if not (noted := Marks(self.catalog).get("recipe")):
            return None
        replays = (step for run in self.runs for step in run.steps if step.name == "replay")
        later = (step for step in replays if noted["step"] and step.number > noted["step"])
        if any(step.outcome != "running" for step in later):
            return None
        parents = [(self.catalog.node(number), role) for number, role in noted["parents"]]
        return noted["rules"], self._recipe(parents, noted["release"])

    @cached_property
    def _graph(self) -> FilterGraph | None:
        try:
            return build_graph(self.lake.site, self.lake.knowledge, undone_changes(self.lake.site))
        except WavesError:
            return None

    @cached_property
    def _todays_rules(self) -> list[tuple[Node, str]]:
        return _enter_rules(self.catalog, self._graph) if self._graph else []

    @cached_property
    def _todays_settings(self) -> list[tuple[Node, str]]:
        return enter_settings(self.catalog)

    def enter_todays(self) -> None:
        """For a lake that is older than its catalog, whether or not any day was computed with them."""
        _ = self._todays_rules, self._todays_settings

    def _is_network(self, settings: Node) -> bool:
        return self.catalog.object(settings.object).name.endswith(("site.toml", ".csv", "amendments.json"))

    def _run_at(self, at: Instant) -> Node | None:
        for run in self.runs:
            for step in run.steps:
                if step.name == "replay" and step.started_at <= at <= (step.ended_at or 0):
                    return node_of(self.catalog, run)
        return None


def _enter_rules(catalog: Catalog, graph: FilterGraph) -> list[tuple[Node, str]]:
    return [(_enter_rule(catalog, name, statement), "rule") for name, statement in graph.statements.items()]


def _enter_rule(catalog: Catalog, name: str, statement: Statement) -> Node:
    """A built-in rule has the release that first brought its text."""
    site, text = catalog.site, statement.text
    file = statement.file if isinstance(statement, Sparql) else statement.name.file
    kept, is_built_in = keep_bytes(site, text.encode(errors="replace")), file.parent == BUILT_IN
    if known := catalog.named(f"rules/{name}"):
        last = catalog.latest(known.id)
        if (last.sha256, last.properties.get("is_built_in")) == (kept.sha256, is_built_in):
            return last
    properties = {
        "is_built_in": is_built_in,
        **({"release": release()} if is_built_in else {"file": name_in(site, file)}),
        "reads": sorted({word.key for word in statement.inputs}),
        "is_detector": isinstance(statement, Detector),
    }
    personal = not is_built_in and names_a_customer(site, text)
    attributes = {"format": [file.suffix.lower()[1:]], "structure": ["semi-structured"], "source": ["internal"]}
    profile = Profile("text/plain", "" if personal else text[:LONGEST_TEXT], attributes=attributes)
    description = "The rule was changed." if known else None
    return add_version(
        catalog,
        f"rules/{name}",
        "rule",
        kept,
        profile,
        properties=properties,
        description=description,
        personal=personal,
    )
