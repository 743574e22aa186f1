"""What operators do with alerts: list them, and say what became of each."""

from collections import defaultdict
from typing import Any

from pyoxigraph import NamedNode, QueryTriples, Triple

from waves.errors import InputError
from waves.rdf.identifiers import Identifiers
from waves.rdf.mapping import Choice, Column, Template, TermMap
from waves.rdf.terms import Kind, from_term
from waves.serving.graphs import alert_mapping
from waves.serving.journal import STATUSES, Status, open_journal
from waves.serving.publish import published_store
from waves.site import Site
from waves.site.model import did_you_mean

COLUMNS = (
    *("id", "kind", "sector", "sensor", "started_at", "detected_at", "ended_at"),
    *("flow_m3h", "volume_m3", "confidence", "pipe", "status", "verdict", "layer"),
)
_ALL_ALERTS = "CONSTRUCT { ?alert ?p ?o } WHERE { ?alert a waves:Alert ; ?p ?o }"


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


def set_status(site: Site, alert_id: str, status: str, note: str | None = None) -> None:
    if status not in STATUSES:
        raise InputError(f'"{status}" is not a status. Choose among {", ".join(STATUSES)}.')
    with open_journal(site) as journal:
        known = {published.id.lower(): published.id for published in journal.alerts()}
        if alert_id.lower() not in known:
            hint = did_you_mean(alert_id, known.values()) or " waves alerts lists them."
            raise InputError(f'there is no alert "{alert_id}".{hint}')
        journal.add_status(known[alert_id.lower()], Status(status, note))
