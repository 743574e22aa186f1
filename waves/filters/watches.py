"""Ties a detector to the rule whose results it reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa

from waves.detect import BurstDetector, CheckDetector, Detector
from waves.errors import InputError, WavesError
from waves.filters.feedback import Excluder
from waves.filters.language import statements
from waves.filters.language.expand import CHECK_KINDS
from waves.filters.rules import Rule
from waves.rdf.identifiers import Identifiers
from waves.rdf.vocabulary import ALERT_KINDS, RDF, WAVES
from waves.results import END, EXCLUSIONS, stamped
from waves.site import Sector, Sensor, Site
from waves.timeline import HOUR, Instant


@dataclass(frozen=True)
class Watch:
    detector: Detector
    rule: Rule

    def __post_init__(self) -> None:
        # Reading no results shows a wrong type now, not in the middle of a replay.
        self.rule.select(self.rule.plan.schema.empty_table(), self.detector.reads)

    @property
    def evidence_table(self) -> str:
        return EXCLUSIONS if isinstance(self.detector, Excluder) else evidence_table(self.detector.name)

    @property
    def state_table(self) -> str:
        return f"state_{'feedback_' * isinstance(self.detector, Excluder)}{self.detector.name}"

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


def is_check(rule: Rule) -> bool:
    return rule.plan.mapping is not None and WAVES.Check in rule.plan.mapping.objects(RDF.type)


def gives_inflow(rule: Rule) -> bool:
    mapping = rule.plan.mapping
    return rule.plan.windows.shortest_step == HOUR and mapping is not None and bool(mapping.objects(WAVES.inflow))


def watch_bursts(statement: statements.Detector, rule: Rule, site: Site) -> Watch:
    if not gives_inflow(rule):
        raise statement.input.error(f"a burst detector needs {rule.name} to CONSTRUCT waves:inflow with STEP PT1H.")
    return Watch(BurstDetector(site.calendar, Identifiers(site.name), _ends(site.sectors), statement.name.key), rule)


def watch_checks(rule: Rule, site: Site) -> Watch:
    mapping = rule.plan.mapping
    assert mapping
    kinds = {ALERT_KINDS[name]: name for name in CHECK_KINDS}
    kind = next((kinds.get(each) for each in mapping.objects(WAVES.kind)), "rule")  # type: ignore[arg-type]
    if kind is None:
        allowed = ", ".join("waves:" + each.value.removeprefix(WAVES.iri) for each in kinds)
        raise InputError(f"waves:kind must be one of {allowed}.", rule.file)
    retired: Mapping[str, Mapping[str, Instant]] = {"sector": _ends(site.sectors), "sensor": _ends(site.sensors)}
    step, tells_passes = rule.plan.windows.shortest_step, bool(mapping.objects(WAVES.breached))
    return Watch(CheckDetector(rule.name, kind, step, tells_passes, Identifiers(site.name), retired), rule)


def watch_for_feedback(statement: statements.Feedback, rule: Rule, site: Site) -> Watch:
    mapping = rule.plan.mapping
    if not mapping or not is_check(rule) or not mapping.objects(WAVES.sensor):
        raise statement.input.error(f"{rule.name} checks no sensor. Name an alert that is written per sensor.")
    excluder = Excluder(
        statement.name.key,
        statement.reason,
        statement.readmit_after,
        None if mapping.objects(WAVES.breached) else rule.plan.windows.shortest_step,
        site.calendar,
        Identifiers(site.name).prefix("sensor"),
    )
    return Watch(excluder, rule)


def _ends(parts: Sequence[Sector | Sensor]) -> dict[str, Instant]:
    return {part.id: part.period.end for part in sorted(parts, key=lambda part: part.period.end)}
