"""Keeps the alerts' graphs: the network's, and the customers' if they have any."""

from collections.abc import Iterable, Iterator, Mapping

from pyoxigraph import Triple

from waves.language import Language
from waves.rdf.identifiers import Identifiers
from waves.serving.embedded import EmbeddedStore
from waves.serving.graphs import alert_graph, alert_row
from waves.serving.privacy import customers_twin
from waves.serving.remote import RemoteStore
from waves.serving.store import TripleStore
from waves.serving.triage import Case
from waves.site import Site
from waves.site.model import digest

_MOST_AMENDED = 2000


class AlertGraph:
    """Its version is a sum over them, so that a writer who stays pays only for what changes."""

    def __init__(self, site: Site, is_personal: bool) -> None:
        self.site, self._is_personal, ids = site, is_personal, Identifiers(site.name)
        self.name = customers_twin(ids, ids.node("graph", "alerts")) if is_personal else ids.node("graph", "alerts")
        self._say = Language(site.settings.language, site.calendar)
        self._cases: Mapping[str, Case] = {}
        self._sum = 0

    @property
    def _version(self) -> str:
        return digest(self._sum)

    def take(self, cases: Mapping[str, Case]) -> tuple[list[Case], list[Case]]:
        """Given all by id, return those of its own that are not the very ones that it had, before and after."""
        before, self._cases = self._cases, cases
        old = [*self._own(case for name, case in before.items() if cases.get(name) is not case)]
        new = [*self._own(case for name, case in cases.items() if before.get(name) is not case)]
        self._sum += sum(map(self._weight, new)) - sum(map(self._weight, old))
        return old, new

    def put(self, store: TripleStore) -> None:
        stored = store.versions().get(self.name)
        if stored != self._version and (stored is not None or self._sum or not self._is_personal):
            store.put(self.name, self._triples(self._own(self._cases.values())), self._version)

    def follow(self, cases: Mapping[str, Case], store: EmbeddedStore | RemoteStore) -> None:
        """Call it in turn. If the store holds the cases of the last call, only the changed ones are written."""
        was = self._version
        old, new = self.take(cases)
        if was == self._version or len(new) > _MOST_AMENDED or store.versions().get(self.name) != was:
            return self.put(store)
        # Alerts share the node of the run that judged them, which must stay while any of them names it.
        days = {case.published.judged_on for case in old} - {case.published.judged_on for case in new} - {None}
        judged = self._own(case for case in cases.values() if case.published.judged_on in days) if days else ()
        others = {case.published.judged_on: case for case in judged}
        nodes = {triple.subject for triple in self._triples(old)}
        return store.amend(self.name, nodes, self._triples([*new, *others.values()]), self._version)

    def _own(self, cases: Iterable[Case]) -> Iterator[Case]:
        return (case for case in cases if self.site.is_personal(case.alert) == self._is_personal)

    def _triples(self, cases: Iterable[Case]) -> Iterator[Triple]:
        return alert_graph(self.site, (alert_row(self.site, case, self._say) for case in cases))

    def _weight(self, case: Case) -> int:
        # The report sets this day without a new revision of the journal, and the graph does not hold it.
        return int(digest(alert_row(self.site, case, self._say) | {"retracted_on": None}), 16)


def alert_graphs(site: Site) -> list[AlertGraph]:
    return [AlertGraph(site, is_personal) for is_personal in (False, True)]
