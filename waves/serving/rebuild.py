"""Makes the triplestore again from the lake and the journal, trusting nothing that it holds."""

from collections.abc import Mapping
from contextlib import closing

from pyoxigraph import NamedNode

from waves.lake import Lake, open_lake
from waves.rdf.identifiers import Identifiers
from waves.serving.catalog_graphs import load_catalog, or_without_catalog
from waves.serving.embedded import EmbeddedStore, draft_of, remove
from waves.serving.owner import find_owner, turn
from waves.serving.publish import load_alerts, load_lake
from waves.serving.remote import Remote, RemoteStore, outside_store
from waves.serving.store import LocalStore, store_folder
from waves.site import Site


class _Distrusted(RemoteStore):
    def versions(self, within: str = "") -> Mapping[NamedNode, str]:
        return dict.fromkeys(super().versions(within), "")


def rebuild_store(site: Site) -> int:
    """Return the number of graphs. Until each is replaced, readers see the old one."""
    outside = outside_store(site)
    with open_lake(site) as lake:
        return _rewrite(lake, outside) if outside else _replace(lake)


def erase_traces(lake: Lake) -> None:
    """After a purge. Oxigraph keeps each string that it has ever held, so the embedded store is made anew."""
    site = lake.site
    if store_folder(site).exists() or draft_of(store_folder(site)).exists() or find_owner(site):
        _replace(lake)
        with closing(LocalStore(site)) as store:
            # A server keeps its last snapshot until it is next asked something.
            store.versions()
        with turn(site):
            if not find_owner(site):
                remove(site.var / "snapshots")
    if outside := outside_store(site):
        with closing(RemoteStore(outside)) as remote:
            load_catalog(site, remote)


def _rewrite(lake: Lake, outside: Remote) -> int:
    with closing(_Distrusted(outside)) as store:
        load_lake(lake, store)
        load_alerts(lake.site, store)
    with closing(RemoteStore(outside)) as store:
        store.drop(Identifiers(lake.site.name).node("graph", "catalog", "head"))
        with or_without_catalog():
            load_catalog(lake.site, store)
        return len(store.versions())


def _replace(lake: Lake) -> int:
    """A damaged store may fail on any read or write, so a new one is made beside it and takes its place."""
    site, folder = lake.site, draft_of(store_folder(lake.site))
    remove(folder)
    with closing(EmbeddedStore(folder)) as draft:
        load_lake(lake, draft)
        with or_without_catalog():
            load_catalog(site, draft)
        with turn(site), closing(LocalStore(site)) as store:
            load_alerts(site, draft)
            graphs = len(draft.versions())
            draft.close()
            store.take_draft()
    return graphs
