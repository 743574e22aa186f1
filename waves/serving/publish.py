"""Brings the journal and the triplestore in line with the lake. Doing it twice changes nothing."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date
from typing import Any

from pyoxigraph import NamedNode, Triple, parse

from waves.errors import WavesError
from waves.lake import Days, Lake, open_lake
from waves.language import Language
from waves.rdf.identifiers import Identifiers
from waves.resources import ONTOLOGY
from waves.results import SECTOR_DAYS
from waves.serving.changes import fed_back, journal_changes
from waves.serving.embedded import EmbeddedStore
from waves.serving.graphs import alert_graph, alert_row, day_graph
from waves.serving.journal import open_journal
from waves.serving.merge import merge_alerts
from waves.serving.owner import turn
from waves.serving.remote import RemoteStore
from waves.serving.store import TripleStore, open_store
from waves.serving.triage import Case, triage
from waves.site import Site
from waves.site.model import digest
from waves.timeline import ONE_DAY

log = logging.getLogger(__name__)

# Part of every graph's version. Raising it has each store written anew.
_FORMAT = 1
_DAYS_AT_ONCE = 100
_MOST_AMENDED = 2000


def publish(lake: Lake) -> None:
    site, days = lake.site, Days(lake)
    if unlinked := days.first_unlinked():
        raise WavesError(f"a run was interrupted while it redid {unlinked}. Start it again with waves run.")
    if days.committed():
        merge_alerts(lake)
        journal_changes(lake)
    try:
        with open_store(site) as store:
            load_lake(lake, store)
            load_alerts(site, store)
    except WavesError as error:
        # The report is made from the lake and the journal, and operators need it more.
        log.warning("%s\nThe run goes on without the triplestore. The next one fills it, as does waves rebuild.", error)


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
    return store.versions().get(_ontology_graph(site)) == _ontology_version()


def load_lake(lake: Lake, store: TripleStore) -> None:
    """The ontology's graph loses its version first and gets it back last, which says that the others are whole."""
    site, knowledge = lake.site, lake.knowledge.plus(fed_back(lake.site))
    ids = knowledge.ids
    ontology = [quad.triple for quad in parse(path=ONTOLOGY / "waves.ttl")]
    store.put(_ontology_graph(site), ontology, "")
    stale = dict(store.versions())
    stale.pop(_ontology_graph(site), None)
    stale.pop(ids.node("graph", "alerts"), None)

    for period, triples in knowledge.graphs.items():
        graph, version = knowledge.graph_name(period), digest(_FORMAT, *triples)
        if stale.pop(graph, None) != version:
            store.put(graph, [*triples, *knowledge.describe(period)], version)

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
        graph = AlertGraph(site)
        graph.take(cases)
        graph.put(store)


class AlertGraph:
    """The alerts' graph. Its version is a sum over them, so that a writer who stays pays only for what changes."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self._name = Identifiers(site.name).node("graph", "alerts")
        self._say = Language(site.settings.language, site.calendar)
        self._cases: dict[str, Case] = {}
        self._sum = 0

    @property
    def _version(self) -> str:
        return digest(_FORMAT, self._sum)

    def take(self, cases: Iterable[Case]) -> tuple[list[Case], list[Case]]:
        """Return those that are not the very ones that it had, as they were and as they are."""
        before, self._cases = self._cases, {case.published.id: case for case in cases}
        old = [case for name, case in before.items() if self._cases.get(name) is not case]
        new = [case for name, case in self._cases.items() if before.get(name) is not case]
        self._sum += sum(map(self._weight, new)) - sum(map(self._weight, old))
        return old, new

    def put(self, store: TripleStore) -> None:
        if store.versions().get(self._name) != self._version:
            store.put(self._name, self._triples(self._cases.values()), self._version)

    def follow(self, cases: Iterable[Case], store: EmbeddedStore | RemoteStore) -> None:
        """Call it in turn. If the store holds the cases of the last call, only the changed ones are written."""
        was = self._version
        old, new = self.take(cases)
        if was == self._version or len(new) > _MOST_AMENDED or store.versions().get(self._name) != was:
            return self.put(store)
        # Alerts share the node of the run that judged them, which must stay while any of them names it.
        days = {case.published.judged_on for case in old} - {case.published.judged_on for case in new} - {None}
        others = {day: case for case in self._cases.values() if (day := case.published.judged_on) in days}
        nodes = {triple.subject for triple in self._triples(old)}
        return store.amend(self._name, nodes, self._triples([*new, *others.values()]), self._version)

    def _triples(self, cases: Iterable[Case]) -> Iterator[Triple]:
        return alert_graph(self.site, (alert_row(self.site, case, self._say) for case in cases))

    def _weight(self, case: Case) -> int:
        # The report sets this day without a new revision of the journal, and the graph does not hold it.
        return int(digest(alert_row(self.site, case, self._say) | {"retracted_on": None}), 16)


def _ontology_graph(site: Site) -> NamedNode:
    return Identifiers(site.name).node("graph", "ontology")


def _ontology_version() -> str:
    return digest(_FORMAT, (ONTOLOGY / "waves.ttl").read_bytes())
