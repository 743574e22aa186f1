"""What the runner has to do, for one revision of the definitions: the publications, and the sources to poll."""

from collections.abc import Iterable, Sequence

from waves.feeds.acquisition import SourceHealth, SourceSpec
from waves.feeds.service.directory import Directory
from waves.feeds.service.resolve import Resolver
from waves.timeline import DAY, Instant

_DESCRIPTION_LASTS = 7 * DAY


class Plan:
    def __init__(self, directory: Directory, health: Sequence[SourceHealth]) -> None:
        registry = directory.registry
        self.registry, self.revision, self.active = registry, registry.revision, registry.active()
        self._directory = directory
        self.resolver = Resolver(self._directory)
        self.joins = {join for name in self.active for join in self.resolver.resolve(name).joins}
        self.subscriptions = [each.for_diffusion() for each in registry.subscriptions.values()]
        self.known = {spec.key for each in registry.definitions.values() for spec in self._directory.specs_of(each)}
        self.polled = dict(self.resolver.specs)
        self.searched = self._searched_by(self.resolver)
        """Sources that no publication reads, but that a collection would if they turned out to fit it."""
        self.descriptions = descriptions(health)

    def regular(self, health: Iterable[SourceHealth], now: Instant) -> list[SourceSpec]:
        """Those to poll when they are due. One that is only searched is asked once a week what it is."""
        fresh = {each.key for each in health if (each.succeeded_at or 0) > now - _DESCRIPTION_LASTS}
        return [*self.polled.values(), *(spec for key, spec in self.searched.items() if key not in fresh)]

    def asked(self, names: str) -> list[SourceSpec]:
        """All that some publications, parted by spaces, may come to read, whether or not they have a subscriber."""
        resolver = Resolver(self._directory)
        for name in self.registry.definitions.keys() & names.split():
            resolver.resolve(name)
        return list((resolver.specs | self._searched_by(resolver)).values())

    def _searched_by(self, resolver: Resolver) -> dict[str, SourceSpec]:
        entries = (spec for owner in sorted(resolver.searchers) for spec, _ in self._directory.searchable(owner))
        return {spec.key: spec for spec in entries if spec.key not in resolver.specs}


def descriptions(health: Iterable[SourceHealth]) -> dict[str, object]:
    """All that collections can learn from polls."""
    return {each.key: (each.title, each.language, each.categories) for each in health}
