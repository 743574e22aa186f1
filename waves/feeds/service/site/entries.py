"""The site's sources and publications as objects of the lake's catalog, and the search for sources there."""

import json
import logging
import re
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import PurePath

from waves.catalog import Catalog, Profile, index, open_catalog
from waves.catalog.entering import add_version, restate
from waves.catalog.model import RAW
from waves.catalog.naming import spelt
from waves.digests import digest
from waves.errors import InputError, WavesError
from waves.feeds.service.directory import Directory
from waves.feeds.service.records import Actor, SourceRow
from waves.feeds.service.site.context import SITE
from waves.site import Site

log = logging.getLogger(__name__)

_SOURCES, _PUBLICATIONS = "feeds/sources/", "feeds/publications/"
_ANYONE = Actor("")
_PATIENCE_MS = 5_000
_PAGE, _LONGEST_NAME, _LONGEST_VALUE, _MOST_VALUES, _LONGEST_TEXT = 500, 120, 100, 30, 100_000
_LATEST = f"""
    SELECT name, properties, max(version) FROM objects JOIN nodes ON object = objects.id
    WHERE name GLOB 'feeds/*' AND kind IN ('source', 'publication') AND form = '{RAW}' GROUP BY name"""


@dataclass(frozen=True)
class _Record:
    kind: str
    properties: dict[str, object]
    text: str
    attributes: dict[str, list[str]] = field(default_factory=dict)


def enter_feeds(site: Site, directory: Directory, seconds: float) -> bool:
    """Whether it had the time to finish. Another call goes on from there."""
    wanted, deadline = dict(_records(directory)), time.monotonic() + seconds
    if not wanted and not site.catalog_file.exists():
        return True
    with _opened(site) as catalog:
        said = {name: json.loads(properties) for name, properties, _ in catalog.db.execute(_LATEST)}
        gone = [name for name, properties in said.items() if properties and name not in wanted]
        changed = [name for name, each in wanted.items() if said.get(name) != each.properties]
        if not gone and not changed:
            return True
        with catalog.transaction():
            for name in gone + changed:
                if record := wanted.get(name):
                    profile = Profile(text=record.text[:_LONGEST_TEXT], attributes=record.attributes)
                    add_version(catalog, name, record.kind, None, profile, properties=record.properties)
                else:
                    _withdraw(catalog, name)
                if time.monotonic() > deadline:
                    return False
    return True


def sources_revision(site: Site) -> int:
    """It grows when a source is described, tagged or untagged."""
    if not site.catalog_file.exists():
        return 0
    with _opened(site) as catalog:
        query = "SELECT coalesce(max(revision), 0) FROM objects WHERE name GLOB ?"
        return int(catalog.db.execute(query, [f"{_SOURCES}*"]).fetchone()[0])


class SourceFinder:
    """Whether the catalog finds a source by one term of a search. Each term is asked once."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._found: dict[tuple[bool, str], set[str]] = {}

    def __call__(self, row: SourceRow, field: str | None, words: str) -> bool:
        if field not in (None, "tag", "category") or not words.strip() or not self._site.catalog_file.exists():
            return False
        if (term := (field is None, words.strip())) not in self._found:
            self._found[term] = self._search(*term)
        return not self._found[term].isdisjoint(_names_of(row))

    def _search(self, is_free: bool, words: str) -> set[str]:
        try:
            with _opened(self._site) as catalog:
                tagged = _hits(catalog, "", {"tag": [words]})
                return {*tagged, *(_hits(catalog, words, {}) if is_free else ())}
        except InputError:
            # It is longer than the catalog's searches may be.
            return set()
        except (WavesError, sqlite3.Error) as error:
            log.warning('"%s" is searched without the catalog: %s', words, error)
            return set()


def _hits(catalog: Catalog, words: str, facets: dict[str, list[str]]) -> Iterator[str]:
    for page in count(1):
        found = index.search(catalog, words, facets | {"kind": ["source"]}, page, size=_PAGE, exact=" " in words)
        yield from (hit.name for hit in found.hits if not found.earlier)
        if page >= found.pages:
            return


def _records(directory: Directory) -> Iterator[tuple[str, _Record]]:
    for _, row in directory.entries(SITE):
        summary = row.health.description if row.health else ""
        values = {"category": row.categories, "tag": row.tags, "language": row.languages}
        attributes = {key: [each[:_LONGEST_VALUE] for each in its[:_MOST_VALUES]] for key, its in values.items()}
        said = {"title": row.title, "description": summary, "address": _plain_address(row), **attributes}
        properties: dict[str, object] = {key: value for key, value in said.items() if value}
        attributes |= {"source": ["internal" if row.address.startswith("waves:") else "external"]}
        for name in _names_of(row):
            yield name, _Record("source", properties, f"{row.title}\n{summary}", attributes)
    for each in directory.registry.visible(SITE):
        if each.kind != "source":
            text = each.text_for(_ANYONE)
            properties = {"statement": text, "owner": each.owner}
            yield _PUBLICATIONS + each.name, _Record("publication", properties, text, {"source": ["internal"]})


def _names_of(row: SourceRow) -> list[str]:
    """Those that CREATE SOURCE gave it, and its address if a publication spells that out."""
    names = list(row.names)
    if row.publications:
        plain = _plain_address(row)
        is_whole = plain == row.address and len(plain) <= _LONGEST_NAME
        name = re.sub(r"^\w+://", "", plain).replace(":", "-").strip("/")[:_LONGEST_NAME]
        names.append(spelt(name) + f"-{digest(row.address)[:8]}" * (not is_whole))
    return [_SOURCES + name for name in names]


def _plain_address(row: SourceRow) -> str:
    """Every viewer can read the catalog, so it has no account, query or folder of this machine."""
    if "://" in row.address and not row.address.startswith("sqlite"):
        return re.sub(r"(?<=://)[^/]*@", "", row.address).partition("?")[0]
    return PurePath(row.address).name


def _withdraw(catalog: Catalog, name: str) -> None:
    """It may have been made private, so only its name stays, and the tags that people gave it."""
    if owner := catalog.named(name):
        for version in catalog.nodes("WHERE object = ? AND form = ?", owner.id, RAW):
            restate(catalog, version, Profile(attributes={"state": ["dropped"]}), {}, personal=False)
        catalog.touch(owner.id)


@contextmanager
def _opened(site: Site) -> Iterator[Catalog]:
    with open_catalog(site) as catalog:
        catalog.db.execute(f"PRAGMA busy_timeout = {_PATIENCE_MS}")
        yield catalog
