"""The graphs of an alert and of a sector's day."""

import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from typing import Any

from pyoxigraph import NamedNode, Triple

from waves.language import Language
from waves.rdf.identifiers import Identifiers, slug
from waves.rdf.mapping import Choice, Column, RowMapping, Template, TermMap, choice_of
from waves.rdf.terms import Kind
from waves.rdf.vocabulary import ALERT_KINDS, PROV, RDF, WAVES
from waves.serving.cost import cost_per_day
from waves.serving.records import STATUSES
from waves.serving.triage import Case
from waves.site import Site


def alert_mapping(ids: Identifiers) -> RowMapping:
    alert = Template(ids.prefix("alert"), "id")
    properties: tuple[tuple[NamedNode, TermMap], ...] = (
        (RDF.type, WAVES.Alert),
        (WAVES.id, Column("id", Kind.STRING)),
        (WAVES.kind, Choice("kind", tuple(ALERT_KINDS.items()))),
        (WAVES.sector, Template(ids.prefix("sector"), "sector")),
        (WAVES.sensor, Template(ids.prefix("sensor"), "sensor")),
        (WAVES.startedAt, Column("started_at", Kind.TIME)),
        (WAVES.detectedAt, Column("detected_at", Kind.TIME)),
        (WAVES.endedAt, Column("ended_at", Kind.TIME)),
        (WAVES.lossFlow, Column("flow_m3h", Kind.DOUBLE)),
        (WAVES.lostVolume, Column("volume_m3", Kind.DOUBLE)),
        (WAVES.confidence, Column("confidence", Kind.DOUBLE)),
        (WAVES.pipe, Column("pipe", Kind.STRING)),
        (WAVES.costPerDay, Column("cost_per_day", Kind.DOUBLE)),
        (WAVES.evidence, Column("evidence", Kind.STRING)),
        (WAVES.explainedBy, Column("explained_by", Kind.STRING)),
        (WAVES.status, choice_of("status", *STATUSES)),
        (WAVES.note, Column("note", Kind.STRING)),
        (WAVES.assignee, Column("assignee", Kind.STRING)),
        (WAVES.verdict, choice_of("verdict", "provisional", "confirmed", "retracted")),
        (WAVES.layer, choice_of("layer", "speed", "batch")),
        (PROV.wasAttributedTo, Template(ids.prefix("filter") + "F-", "filter")),
        (PROV.wasGeneratedBy, _detection(ids)),
        (WAVES.confirmedBy, Template(ids.prefix("run"), "confirmed_by")),
        (WAVES.retractedBy, Template(ids.prefix("run"), "retracted_by")),
        (WAVES.judgedAt, Column("judged_at", Kind.TIME)),
    )
    return RowMapping(tuple((alert, *each) for each in properties))


def provenance_mapping(ids: Identifiers) -> RowMapping:
    """What raised an alert, the version of all that the graph says of it, and the run that judged it."""
    detection, run = _detection(ids), Template(ids.prefix("run"), "judged_on")
    layers = choice_of("raised_layer", "speed", "batch")
    return RowMapping(
        (
            (detection, RDF.type, WAVES.Detection),
            (detection, WAVES.inLayer, layers),
            (detection, PROV.wasAssociatedWith, Template(ids.prefix("filter") + "F-", "raised_filter")),
            (detection, WAVES.eventTime, Column("raised_at", Kind.TIME)),
            (detection, PROV.endedAtTime, Column("recorded_at", Kind.TIME)),
            (detection, WAVES.version, Column("version", Kind.STRING)),
            (run, RDF.type, WAVES.Run),
            (run, WAVES.inLayer, WAVES.Batch),
            (run, WAVES.runDay, Column("run_day", Kind.DATE)),
        )
    )


def _detection(ids: Identifiers) -> Template:
    return Template(ids.prefix("detection"), "id")


def sector_day_mapping(ids: Identifiers) -> RowMapping:
    summary = Template(ids.prefix("summary"), "key")
    properties: tuple[tuple[NamedNode, TermMap], ...] = (
        (RDF.type, WAVES.SectorDay),
        (WAVES.sector, Template(ids.prefix("sector"), "sector")),
        (WAVES.day, Column("day", Kind.DATE)),
        (WAVES.hours, Column("hours", Kind.DOUBLE)),
        (WAVES.assessment, choice_of("assessment", "final", "provisional", "not_assessable")),
        (WAVES.coverage, Column("coverage", Kind.DOUBLE)),
        (WAVES.volume, Column("volume_m3", Kind.DOUBLE)),
        (WAVES.meanInflow, Column("mean_inflow_m3h", Kind.DOUBLE)),
        (WAVES.nightFlow, Column("night_flow_m3h", Kind.DOUBLE)),
    )
    return RowMapping(tuple((summary, *each) for each in properties))


def alert_row(site: Site, case: Case, say: Language) -> dict[str, Any]:
    return {
        **{name: value for name, value in vars(case.published).items() if name != "alert"},
        **vars(case.alert),
        "status": case.status.status,
        "note": case.status.note,
        "assignee": case.status.assignee,
        "cost_per_day": cost_per_day(site, case.alert),
        "evidence": case.sentences(say) or None,
        "explained_by": case.ruling.explained_by,
    }


def alert_graph(site: Site, rows: Iterable[Mapping[str, Any]]) -> Iterator[Triple]:
    ids = Identifiers(site.name)
    mapping = RowMapping(alert_mapping(ids).triples + provenance_mapping(ids).triples)
    for row in rows:
        sector, sensor, day = row["sector"], row["sensor"], row["judged_on"]
        names = {"sector": sector and slug(sector), "sensor": sensor and _sensor_slug(site, sensor)}
        yield from mapping.graph(
            {**row, **names, f"{row['verdict']}_by": day, "run_day": day and date.fromisoformat(day)}
        )


def day_graph(ids: Identifiers, summaries: Iterable[dict[str, Any]]) -> Iterator[Triple]:
    mapping = sector_day_mapping(ids)
    for row in summaries:
        sector = slug(row["sector"])
        yield from mapping.graph({**row, "sector": sector, "key": f"{sector}/{row['day']}"})


def _sensor_slug(site: Site, name: str) -> str:
    return name if name not in site.settings.sensors and re.fullmatch(r"customer/\d+", name) else slug(name)
