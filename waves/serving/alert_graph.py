"""Keeps the alerts' graphs: the network's, and the customers' if they have any."""

from collections.abc import Iterable, Iterator, Mapping

from pyoxigraph import QuerySolutions, Triple

from waves.digests import digest
from waves.language import Language
from waves.rdf.identifiers import Identifiers
from waves.rdf.vocabulary import WAVES
from waves.resources import release
from waves.serving.cost import cost_of_water
from waves.serving.embedded import EmbeddedStore
from waves.serving.graphs import alert_graph, alert_row
from waves.serving.privacy import customers_twin
from waves.serving.queries import Dataset
from waves.serving.remote import RemoteStore
from waves.serving.store import TripleStore
from waves.serving.triage import Case
from waves.site import Site

_MOST_AMENDED = 2000


class AlertGraph:
    """Its version is a sum over them, so that a writer who stays pays only for what changes."""

    def __init__(self, site: Site, is_personal: bool) -> None:
        self.site, self._is_personal = site, is_personal
        self._ids = ids = Identifiers(site.name)
        self.name = customers_twin(ids, ids.node("graph", "alerts")) if is_personal else ids.node("graph", "alerts")
        self._say = Language(site.settings.language, site.calendar)
        self._cases: Mapping[str, Case] = {}
        self._versions: dict[str, str] = {}
        self._sum = 0
        settings = site.settings
        self._wording = digest(release(), settings.language, settings.timezone, cost_of_water(site))

    @property
    def _version(self) -> str:
        return digest(self._sum)

    def take(self, cases: Mapping[str, Case]) -> tuple[list[Case], list[Case]]:
        """Given all by id, return those of its own that are not the very ones that it had, before and after."""
        before, self._cases = self._cases, cases
        old = [*self._own(case for name, case in before.items() if cases.get(name) is not case)]
        new = [*self._own(case for name, case in cases.items() if before.get(name) is not case)]
        self._sum -= sum(int(self._versions.pop(case.id), 16) for case in old)
        self._versions |= {case.id: self._version_of(case) for case in new}
        self._sum += sum(int(self._versions[case.id], 16) for case in new)
        return old, new

    def put(self, store: TripleStore) -> None:
        stored = store.versions(self.name.value).get(self.name)
        if stored == self._version or (stored is None and self._is_personal and not self._sum):
            return
        if not (stored and self._amend(store)):
            store.put(self.name, self._triples(self._own(self._cases.values())), self._version)

    def _amend(self, store: TripleStore) -> bool:
        """Write only the alerts whose versions differ in the store, unless they are many. Return whether it did."""

        def select(pattern: str) -> QuerySolutions:
            graph = self.name.value
            found = store.query(f"SELECT ?node ?version {{ {pattern} }}", graph, Dataset((graph,), ()))
            assert isinstance(found, QuerySolutions)
            return found

        ids, own = self._ids, {case.id: case for case in self._own(self._cases.values())}
        alerts = select(f"?node a {WAVES.Detection} OPTIONAL {{ ?node {WAVES.version} ?version }}")
        held = {node.value.rpartition("/")[2]: its and its.value for node, its in alerts}
        changed = [name for name in {*own, *held} if held.get(name, 0) != self._versions.get(name)]
        if len(changed) > _MOST_AMENDED:
            return False
        days = {case.published.judged_on for case in own.values()}
        nodes = [node for node, _ in select(f"?node a {WAVES.Run}") if node.value.rpartition("/")[2] not in days]
        nodes += (ids.node(kind, name) for name in changed if name in held for kind in ("alert", "detection"))
        store.amend(self.name, nodes, self._triples(own[name] for name in changed if name in own), self._version)
        return True

    def follow(self, cases: Mapping[str, Case], store: EmbeddedStore | RemoteStore) -> None:
        """Call it in turn. If the store holds the cases of the last call, only the changed ones are written."""
        was = self._version
        old, new = self.take(cases)
        if was == self._version or len(new) > _MOST_AMENDED or store.versions(self.name.value).get(self.name) != was:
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
        rows = (alert_row(self.site, case, self._say) | {"version": self._versions.get(case.id)} for case in cases)
        return alert_graph(self.site, rows)

    def _version_of(self, case: Case) -> str:
        """Of all that its triples are made from, since making them takes far longer."""
        # The report sets this day without a new revision of the journal, and the graph does not hold it.
        published = vars(case.published) | {"alert": None, "retracted_on": None}
        parts = published, vars(case.alert), vars(case.status), vars(case.ruling)
        is_declared = case.alert.sensor in self.site.settings.sensors
        return digest(self._wording, is_declared, [value for part in parts for value in part.values()])


def alert_graphs(site: Site) -> list[AlertGraph]:
    return [AlertGraph(site, is_personal) for is_personal in (False, True)]
