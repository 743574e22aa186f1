"""Wires a site's rules to its detectors. Both engines run this one definition."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa

from waves.detect import BurstDetector, CheckDetector, Detector
from waves.errors import InputError, WavesError
from waves.filters.rules import Rule, compile_rules
from waves.query.windows import pane_length
from waves.rdf.identifiers import Identifiers
from waves.rdf.knowledge import KnowledgeBase
from waves.rdf.vocabulary import ALERT_KINDS, RDF, WAVES
from waves.results import END, stamped
from waves.site import Sector, Sensor, Site
from waves.site.model import digest
from waves.timeline import ALWAYS, DAY, HOUR, Calendar, Instant


@dataclass(frozen=True)
class Watch:
    """A detector, and the rule whose results it reads."""

    detector: Detector
    rule: Rule

    @property
    def evidence_table(self) -> str:
        return evidence_table(self.detector.name)

    @property
    def state_table(self) -> str:
        return f"state_{self.detector.name}"

    def snapshot(self, state: pa.Table, midnight: Instant) -> pa.Table:
        return stamped(state, midnight).replace_schema_metadata({"format": str(self.detector.state_format)})

    def restore(self, snapshot: pa.Table) -> pa.Table:
        if (found := int(snapshot.schema.metadata[b"format"])) != self.detector.state_format:
            raise WavesError(
                f"the state of {self.detector.name} is in format {found}, from a newer WAVES. Upgrade WAVES."
            )
        return snapshot.drop_columns(END)


def evidence_table(filter_name: str) -> str:
    return f"evidence_{filter_name}"


@dataclass(frozen=True)
class FilterGraph:
    rules: Mapping[str, Rule]
    """Each after those that it reads."""
    watches: tuple[Watch, ...]
    calendar: Calendar
    ids: Identifiers
    begins: Instant = ALWAYS
    """Detectors see nothing earlier. Before a site's first reading, silence is no event."""

    @property
    def version(self) -> str:
        return digest(*(f"{name} {rule.text}" for name, rule in sorted(self.rules.items())))

    def reach(self, table: str, watermark: Instant) -> Instant:
        """The earliest instant of a table that any rule can need after the watermark."""
        return min(rule.query.reach(table, watermark) for rule in self.rules.values())

    @property
    def overlap(self) -> int:
        """The most windows that one reading falls in."""
        queries = [rule.query for rule in self.rules.values()]
        return max(
            (-(-window.range // query.windows.shortest_step) for query in queries for window in query.inputs), default=1
        )

    @property
    def panes_a_day(self) -> int:
        queries = [rule.query for rule in self.rules.values()]
        panes = (
            window.range // pane_length(window) * DAY // query.windows.shortest_step
            for query in queries
            for window in query.inputs
        )
        return max(panes, default=1)


def build_graph(site: Site, knowledge: KnowledgeBase) -> FilterGraph:
    rules = compile_rules(site, knowledge)
    inflow = rules["net-inflow"]
    if (
        inflow.query.windows.shortest_step != HOUR
        or not inflow.query.mapping
        or not inflow.query.mapping.objects(WAVES.inflow)
    ):
        raise InputError("the burst detector needs this rule to CONSTRUCT waves:inflow with STEP PT1H.", inflow.file)
    retired = {"sector": _ends(site.sectors), "sensor": _ends(site.sensors)}
    watches = [Watch(BurstDetector(site.calendar, knowledge.ids, retired["sector"]), inflow)]
    watches += [
        Watch(detector, rule) for rule in rules.values() if (detector := _check_detector(rule, knowledge.ids, retired))
    ]
    for watch in watches:
        # Reading no results shows a wrong type now, not in the middle of a replay.
        watch.rule.select(watch.rule.query.schema.empty_table(), watch.detector.reads)
    return FilterGraph(rules, tuple(watches), site.calendar, knowledge.ids)


def _ends(parts: Sequence[Sector | Sensor]) -> dict[str, Instant]:
    return {part.id: part.period.end for part in sorted(parts, key=lambda part: part.period.end)}


def _check_detector(rule: Rule, ids: Identifiers, retired: Mapping[str, Mapping[str, Instant]]) -> CheckDetector | None:
    mapping = rule.query.mapping
    if mapping is None or WAVES.Check not in mapping.objects(RDF.type):
        return None
    if rule.name == BurstDetector.name:
        raise InputError("a detector has this name. Register another.", rule.file)
    kinds = {ALERT_KINDS[name]: name for name in ("pressure", "water_quality", "sensor_fault", "rule")}
    kind = next((kinds.get(each) for each in mapping.objects(WAVES.kind)), "rule")  # type: ignore[arg-type]
    if kind is None:
        allowed = ", ".join("waves:" + each.value.removeprefix(WAVES.iri) for each in kinds)
        raise InputError(f"waves:kind must be one of {allowed}.", rule.file)
    return CheckDetector(
        rule.name, kind, rule.query.windows.shortest_step, bool(mapping.objects(WAVES.breached)), ids, retired
    )
