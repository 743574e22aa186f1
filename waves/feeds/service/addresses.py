"""From a source as it is written to the one that is polled, under the key that the graph knows it by."""

from collections.abc import Collection
from functools import lru_cache
from pathlib import Path

from waves.digests import digest
from waves.errors import InputError
from waves.feeds.acquisition import SourceSpec, check_source, source_key, without_secrets
from waves.feeds.formats import check_options
from waves.feeds.language.statements import CreateSource, Options, SourceKind
from waves.feeds.service.settings import FeedsSettings

_normalised = lru_cache(maxsize=50_000)(source_key)


def described(statement: CreateSource) -> tuple[Options, Options]:
    """The options that describe it to collections, and those of its wrapper, which gives `title` another meaning."""
    keys = ("tag", "title", "category", "language") if statement.kind == "feed" else ("tag",)
    options = statement.options
    return tuple(each for each in options if each[0] in keys), tuple(each for each in options if each[0] not in keys)


class Addresses:
    def __init__(self, settings: FeedsSettings, folder: Path, built_in: Collection[str]) -> None:
        """The paths of mirrors start from `folder`."""
        self._settings, self._folder, self._built_in = settings, folder, built_in

    def spec(
        self, written: str, base: Path, is_trusted: bool, kind: SourceKind = "feed", options: Options = ()
    ) -> SourceSpec:
        settings, address = self._settings, _normalised(written, base)
        for spelling in (address, written):
            if (mirror := settings.mirrored(spelling)) != spelling:
                address = _normalised(mirror, self._folder)
                break
        # Each item carries its source's key, to whoever reads it.
        key = without_secrets(address)
        if (key, kind, options) != (address, "feed", ()):
            key += f"#{digest(address, kind, options)[:16]}"
        spec = SourceSpec(key, kind, address, options, is_trusted)
        is_open = settings.allow_private if spec.is_web else settings.allow_files
        if is_trusted or is_open or address in self._built_in:
            return spec
        # Under the same key, naming an admin's private source would be enough to read it.
        return SourceSpec(f"guarded:{key}", kind, address, options, is_trusted)

    def check(self, written: str, base: Path, is_trusted: bool) -> None:
        self._check(self.spec(written, base, is_trusted))

    def check_source(self, statement: CreateSource, base: Path, is_trusted: bool) -> None:
        check_options(statement.kind, described(statement)[1])
        self._check(self.spec(statement.address, base, is_trusted, statement.kind, described(statement)[1]))

    def _check(self, spec: SourceSpec) -> None:
        if not spec.address.startswith("waves:"):
            check_source(spec, self._settings)
        elif spec.address not in self._built_in:
            remedy = f"Use {', '.join(self._built_in)}." if self._built_in else "A site has some: run with --site."
            raise InputError(f"there is no source {spec.address}. {remedy}")
