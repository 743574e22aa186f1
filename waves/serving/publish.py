"""Brings the journal and the triplestore in line with the lake. Doing it twice changes nothing."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from typing import Any

from pyoxigraph import NamedNode, parse

from waves.digests import digest
from waves.errors import WavesError
from waves.lake import Days, Lake, open_lake
from waves.rdf.identifiers import Identifiers
from waves.rdf.knowledge import dating
from waves.resources import ONTOLOGY
from waves.results import SECTOR_DAYS
from waves.serving.alert_graph import alert_graphs
from waves.serving.catalog_graphs import is_catalog_graph, load_catalog, or_without_catalog
from waves.serving.changes import fed_back, journal_changes
from waves.serving.graphs import day_graph
from waves.serving.journal import open_journal
from waves.serving.merge import merge_alerts
from waves.serving.owner import turn
from waves.serving.privacy import set_apart
from waves.serving.remote import outside_store
from waves.serving.store import TripleStore, open_store
from waves.serving.triage import triage
from waves.site import Site
from waves.timeline import ONE_DAY

log = logging.getLogger(__name__)

# Part of every graph's version. Raising it has each store written anew.
_FORMAT = 2
_DAYS_AT_ONCE = 100


def publish(lake: Lake) -> None:
    site, days = lake.site, Days(lake)
    if unlinked := days.first_unlinked():
        raise WavesError(f"a run was interrupted while it redid {unlinked}. Start it again with waves run.")
    if days.last():
        merge_alerts(lake)
        journal_changes(lake)
    try:
        with open_store(site) as store:
            load_lake(lake, store)
            load_alerts(site, store)
    except WavesError as error:
        # The report is made from the lake and the journal, and operators need it more.
        log.warning("%s\nThe run goes on without the triplestore. The next one fills it, as does waves rebuild.", error)


def publish_catalog(site: Site) -> None:
    """To an outside store. The embedded one is read only through WAVES, which first brings it up to date."""
    with or_without_catalog():
        if outside_store(site):
            with open_store(site) as store:
                load_catalog(site, store)


@contextmanager
def published_store(site: Site) -> Iterator[TripleStore]:
    """The store with the latest statuses. If it was lost or left half written, it is first made again."""
    with open_store(site) as store:
        if is_whole(site, store):
            load_alerts(site, store)
            yield store
            return
    # A run takes the lake and then the store, so this must not wait for the lake while it holds the store.
    with open_lake(site) as lake, open_store(site) as store:
        load_lake(lake, store)
        load_alerts(site, store)
        yield store


def is_whole(site: Site, store: TripleStore) -> bool:
    graph = _ontology_graph(site)
    return store.versions(graph.value).get(graph) == _ontology_version()


def load_lake(lake: Lake, store: TripleStore) -> None:
    """The ontology's graph loses its version first and gets it back last, which says that the others are whole."""
    site, knowledge = lake.site, lake.knowledge.plus(fed_back(lake.site))
    ids = knowledge.ids
    ontology = [quad.triple for quad in parse(path=ONTOLOGY / "waves.ttl")]
    store.put(_ontology_graph(site), ontology, "")
    stale = {graph: version for graph, version in store.versions().items() if not is_catalog_graph(ids, graph)}
    stale.pop(_ontology_graph(site), None)
    for alerts in alert_graphs(site):
        stale.pop(alerts.name, None)

    for period, facts in knowledge.graphs.items():
        for graph, triples in set_apart(ids, knowledge.graph_name(period), facts).items():
            if stale.pop(graph, None) != (version := digest(_FORMAT, *triples)):
                store.put(graph, [*triples, *dating(graph, period)], version)

    days = Days(lake)
    committed = days.committed()
    # The next day's readings can complete a summary.
    versions = {day: digest(_FORMAT, inputs, committed.get(day + ONE_DAY)) for day, inputs in committed.items()}
    changed = [day for day in versions if stale.pop(ids.node("graph", "day", str(day)), None) != versions[day]]
    for position in range(0, len(changed), _DAYS_AT_ONCE):
        some = changed[position : position + _DAYS_AT_ONCE]
        summaries: dict[date, dict[str, dict[str, Any]]] = defaultdict(dict)
        for part in days.results(SECTOR_DAYS, site.calendar.span(some[0], some[-1] + ONE_DAY), [("day", "in", some)]):
            for row in part.to_pylist():
                summaries[row["day"]][row["sector"]] = row
        for day in some:
            store.put(ids.node("graph", "day", str(day)), day_graph(ids, summaries[day].values()), versions[day])

    for graph in stale:
        store.drop(graph)
    store.put(_ontology_graph(site), ontology, _ontology_version())


def load_alerts(site: Site, store: TripleStore) -> None:
    """In turn, or a writer that read the journal earlier could write later."""
    with turn(site):
        with open_journal(site) as journal:
            cases = triage(journal.alerts(), journal.statuses(), journal.works())
        for graph in alert_graphs(site):
            graph.take({case.id: case for case in cases})
            graph.put(store)


def _ontology_graph(site: Site) -> NamedNode:
    return Identifiers(site.name).node("graph", "ontology")


def _ontology_version() -> str:
    return digest(_FORMAT, (ONTOLOGY / "waves.ttl").read_bytes())
