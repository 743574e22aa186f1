"""Lists alerts, and finds one by its id."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from pyoxigraph import NamedNode, QueryTriples, Triple

from waves.errors import InputError
from waves.rdf.identifiers import Identifiers
from waves.rdf.mapping import Choice, Column, Template, TermMap
from waves.rdf.terms import Kind, from_term
from waves.serving.graphs import alert_mapping
from waves.serving.journal import open_journal
from waves.serving.publish import published_store
from waves.serving.triage import Case, triage
from waves.site import Site
from waves.text import did_you_mean

COLUMNS = (
    *("id", "kind", "sector", "sensor", "started_at", "detected_at", "ended_at"),
    *("flow_m3h", "volume_m3", "confidence", "pipe", "status", "verdict", "layer"),
    *("cost_per_day", "evidence", "explained_by", "assignee"),
)
_ALL_ALERTS = """
    CONSTRUCT { ?alert ?p ?o } FROM <graph/alerts> FROM <graph/customers/alerts> { ?alert a waves:Alert ; ?p ?o }"""


def alert_triples(site: Site) -> list[Triple]:
    with published_store(site) as store:
        answer = store.query(_ALL_ALERTS, Identifiers(site.name).base)
        assert isinstance(answer, QueryTriples)
        return sorted(answer, key=str)


def list_alerts(site: Site) -> list[dict[str, Any]]:
    """One row an event, oldest first, read from the triplestore. Times are in the site's zone."""
    columns = {predicate: source for _, predicate, source in alert_mapping(Identifiers(site.name)).triples}
    rows: dict[object, dict[str, Any]] = defaultdict(lambda: dict.fromkeys(COLUMNS))
    for triple in alert_triples(site):
        source = columns[triple.predicate]
        if isinstance(source, Column | Template | Choice) and source.name in COLUMNS:
            rows[triple.subject][source.name] = _cell(triple.object, source, site)
    return sorted(rows.values(), key=lambda row: (row["detected_at"].timestamp(), row["id"]))


def _cell(term: object, source: TermMap, site: Site) -> Any:
    value, kind = from_term(term)
    match source:
        case Choice():
            return next(name for name, iri in source.options if iri == NamedNode(value))
        case Template():
            return Identifiers(site.name).name(source.name, value)
    return site.calendar.local(value) if kind is Kind.TIME else value


def list_cases(site: Site) -> list[Case]:
    with open_journal(site) as journal:
        return triage(journal.alerts(), journal.statuses(), journal.works())


def find_case(cases: Sequence[Case], alert_id: str) -> Case:
    if case := next((each for each in cases if each.id.lower() == alert_id.lower()), None):
        return case
    hint = did_you_mean(alert_id, (each.id for each in cases)) or " waves alerts lists them."
    raise InputError(f'there is no alert "{alert_id}".{hint}')
