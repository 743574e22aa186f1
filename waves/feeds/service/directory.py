"""The sources that definitions name, with what each says of itself: what collections and lists search."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from waves.feeds.acquisition import SourceHealth, SourceSpec, without_secrets
from waves.feeds.language.statements import CreateSource
from waves.feeds.service.addresses import Addresses, described
from waves.feeds.service.definitions import Definition
from waves.feeds.service.records import Actor, SourceRow
from waves.feeds.service.registry import Registry
from waves.feeds.service.searches import Search

CatalogSearch = Callable[[SourceRow, str | None, str], bool]


class Directory:
    def __init__(
        self,
        registry: Registry,
        addresses: Addresses,
        health: Iterable[SourceHealth],
        catalog: CatalogSearch | None = None,
    ) -> None:
        self._catalog = catalog
        self.registry, self.definitions, self._addresses = registry, registry.definitions, addresses
        self._health = {each.key: each for each in health}
        self._specs: dict[tuple[str, str, bool], SourceSpec] = {}
        self._entries: dict[Actor, list[tuple[SourceSpec, SourceRow]]] = {}
        self._collections: dict[tuple[str, str], list[SourceSpec]] = {}

    def spec_at(self, address: str, definition: Definition) -> SourceSpec:
        if (key := (address, definition.base, definition.is_trusted)) not in self._specs:
            self._specs[key] = self._addresses.spec(address, Path(definition.base), bool(definition.is_trusted))
        return self._specs[key]

    def specs_of(self, definition: Definition) -> list[SourceSpec]:
        """Those that its own text spells out."""
        if definition.kind == "source" and isinstance(source := definition.statement, CreateSource):
            base, is_trusted = Path(definition.base), bool(definition.is_trusted)
            return [self._addresses.spec(source.address, base, is_trusted, source.kind, described(source)[1])]
        return [self.spec_at(address, definition) for address in definition.shape.addresses]

    def entries(self, actor: Actor) -> list[tuple[SourceSpec, SourceRow]]:
        """Those of the definitions that the actor can see, in the order of their keys."""
        if actor not in self._entries:
            specs: dict[str, SourceSpec] = {}
            users: dict[str, list[Definition]] = defaultdict(list)
            for definition in self.registry.visible(actor):
                for spec in self.specs_of(definition):
                    users[spec.key].append(definition)
                    if spec.is_trusted or spec.key not in specs:
                        specs[spec.key] = spec
            self._entries[actor] = [(specs[key], self._row(specs[key], users[key])) for key in sorted(specs)]
        return self._entries[actor]

    def searchable(self, owner: str) -> list[tuple[SourceSpec, SourceRow]]:
        """Sharing a publication that filters a private source does not open the whole of that source."""
        return [
            (spec, row)
            for spec, row in self.entries(Actor(owner))
            if row.names
            or not spec.is_trusted
            or any(self.definitions[name].owner == owner for name in row.publications)
        ]

    def collection(self, owner: str, query: str) -> list[SourceSpec]:
        if (owner, query) not in self._collections:
            search = Search(query)
            found = [spec for spec, row in self.searchable(owner) if self.finds(search, row)]
            self._collections[owner, query] = found
        return self._collections[owner, query]

    def finds(self, search: Search, row: SourceRow) -> bool:
        return search.finds(fields_of(row), self._catalog and partial(self._catalog, row))

    def _row(self, spec: SourceSpec, users: list[Definition]) -> SourceRow:
        said: dict[str, list[str]] = defaultdict(list)
        for statement in (each.statement for each in users if each.kind == "source"):
            assert isinstance(statement, CreateSource)
            for key, value in described(statement)[0]:
                said[key].append(value)
        if health := self._health.get(spec.key):
            said["title"].append(health.title)
            said["language"].append(health.language or "")
            said["category"] += health.categories
        return SourceRow(
            without_secrets(spec.address),
            spec.kind,
            next(iter(said["title"]), ""),
            _distinct(each.name for each in users if each.kind == "source"),
            _distinct(each.name for each in users if each.kind != "source"),
            _distinct(said["tag"]),
            _distinct(said["category"]),
            _distinct(said["language"]),
            health,
        )


def fields_of(row: SourceRow) -> dict[str, tuple[str, ...]]:
    titles = row.title, row.health.title if row.health else ""
    said = {"title": titles, "category": (*row.categories, *row.tags), "tag": row.tags, "language": row.languages}
    return said | {"name": row.names, "address": (row.address,)}


def _distinct(values: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, values)))
