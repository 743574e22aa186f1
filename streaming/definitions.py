"""The site and its filter graph as they now stand, shared by the threads of a worker."""

import logging
from dataclasses import dataclass, field
from importlib.metadata import version
from threading import Lock

from waves.digests import digest
from waves.errors import InputError
from waves.filters import FilterGraph, build_graph
from waves.filters.definitions import file_stamps
from waves.lake.store import knowledge_without_lake
from waves.results import Results
from waves.serving.changes import undone_changes
from waves.site import Site, load_site

log = logging.getLogger(__name__)

_RELEASE = version("waves-water")


@dataclass
class Definitions:
    site: Site
    _built: tuple[str, FilterGraph] | None = None
    _lock: Lock = field(default_factory=Lock)

    def version(self) -> str:
        """Changes when a setting or a rule may have. It reads no file's content."""
        return digest(_RELEASE, *file_stamps(self.site.folder), *(change.id for change in undone_changes(self.site)))

    def graph(self, basis: str, states: Results | None = None) -> FilterGraph:
        """Built once for each basis. `states` has the feedback that holds."""
        with self._lock:
            if self._built is None or self._built[0] != basis:
                try:
                    self.site = load_site(self.site.folder)
                except InputError as error:
                    log.error("%s The speed layer keeps its last settings.", error)
                graph = build_graph(self.site, knowledge_without_lake(self.site), undone_changes(self.site))
                for name, failure in graph.failures:
                    log.warning("The rule %s does not run: %s", name, failure)
                self._built = basis, graph
            return self._built[1].given(states or {})
