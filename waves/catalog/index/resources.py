"""Keeps the catalog's thesaurus in step with its files: ours, the ontology, and the site's own SKOS (§4.3)."""

import hashlib
import json
import logging
from dataclasses import astuple, dataclass
from functools import lru_cache
from pathlib import Path

from pyoxigraph import Quad

from waves import clock
from waves.catalog.index.entries import write_again
from waves.catalog.index.skos import concepts_in, is_read, is_skos
from waves.catalog.index.thesaurus import Concept, Thesaurus
from waves.catalog.store import Catalog
from waves.errors import InputError
from waves.files import sha256_of, stamp_of
from waves.rdf.documents import read_quads
from waves.rdf.identifiers import Identifiers
from waves.rdf.network import knowledge_files
from waves.resources import ONTOLOGY
from waves.timeline import Instant

log = logging.getLogger(__name__)
_BUILT_IN = {ONTOLOGY / "thesaurus.ttl": "thesaurus", ONTOLOGY / "waves.ttl": "ontology"}
_COMPILED: dict[str, Thesaurus] = {}


@dataclass(frozen=True)
class Resource:
    """A thesaurus or an ontology. It is global metadata, and belongs to no object."""

    name: str
    kind: str
    sha256: str
    since: Instant
    problem: str | None = None
    """Why it cannot be read. The concepts then stay as they were."""


def thesaurus_of(catalog: Catalog) -> Thesaurus:
    """If its files have changed, it is first applied to the objects that the change concerns."""
    files = [*_BUILT_IN, *knowledge_files(catalog.site)]
    stamp = repr([(file.name, stamp_of(file)) for file in files])
    stored = catalog.db.execute("SELECT stamp, digest FROM thesaurus").fetchone()
    if stored and stored["stamp"] == stamp:
        return _compiled(catalog, stored["digest"])
    with catalog.transaction():
        return _apply(catalog, files, stamp)


def resources_of(catalog: Catalog) -> list[Resource]:
    thesaurus_of(catalog)
    return _stored_resources(catalog)


def _stored_resources(catalog: Catalog) -> list[Resource]:
    rows = catalog.db.execute("SELECT value FROM thesaurus, json_each(resources)")
    return [Resource(*json.loads(value)) for (value,) in rows]


def _compiled(catalog: Catalog, digest: str) -> Thesaurus:
    if (known := _COMPILED.get(digest)) is None:
        digest, concepts = catalog.db.execute("SELECT digest, concepts FROM thesaurus").fetchone()
        known = _COMPILED[digest] = Thesaurus([Concept(*each) for each in json.loads(concepts)])
    return known


def _apply(catalog: Catalog, files: list[Path], stamp: str) -> Thesaurus:
    db = catalog.db
    stored = db.execute("SELECT digest, concepts FROM thesaurus").fetchone()
    before = stored and _compiled(catalog, stored["digest"])
    resources, quads = _read(catalog, files)
    is_broken = any(each.problem for each in resources)
    concepts = stored["concepts"] if stored and is_broken else _as_json(tuple(quads))
    digest = hashlib.sha256(concepts.encode()).hexdigest()
    db.execute("DELETE FROM thesaurus")
    listed = json.dumps([astuple(each) for each in resources])
    db.execute("INSERT INTO thesaurus VALUES (?, ?, ?, ?)", (stamp, digest, listed, concepts))
    thesaurus = _compiled(catalog, digest)
    if stored and stored["digest"] != digest:
        count = write_again(catalog, thesaurus, _changed(before, thesaurus))
        catalog.record("thesaurus", detail=f"concepts: {len(thesaurus.concepts)}, objects tagged again: {count}")
    return thesaurus


def _read(catalog: Catalog, files: list[Path]) -> tuple[list[Resource], list[Quad]]:
    since = {(each.name, each.sha256): each.since for each in _stored_resources(catalog)}
    resources, quads = [], []
    for file in files:
        name = file.relative_to(ONTOLOGY.parent if file in _BUILT_IN else catalog.site.folder).as_posix()
        base = None if file in _BUILT_IN else Identifiers(catalog.site.name).base
        try:
            (sha256, found), problem = _parsed(file, base, stamp_of(file)), None
        except InputError as error:
            sha256, found, problem = "", [], str(error.within(name))
            log.warning("%s The thesaurus stays as it was.", problem)
        quads += found
        if problem or found:
            when = since.get((name, sha256)) or clock.now()
            resources.append(Resource(name, _BUILT_IN.get(file, "thesaurus"), sha256, when, problem))
    return resources, quads


@lru_cache(16)
def _parsed(file: Path, base: str | None, _stamp: object) -> tuple[str, list[Quad]]:
    quads = list(filter(is_read, read_quads(file, base)))
    if file not in _BUILT_IN and not any(map(is_skos, quads)):
        return "", []
    return sha256_of(file), quads


@lru_cache(2)
def _as_json(quads: tuple[Quad, ...]) -> str:
    return json.dumps([astuple(each) for each in concepts_in(quads)])


def _changed(before: Thesaurus, after: Thesaurus) -> set[str]:
    """The labels that now mean something else, and the tokens of the concepts that they meant."""

    def meanings(thesaurus: Thesaurus) -> set[tuple[str, str, tuple[str, ...]]]:
        return {
            (label, concept.token, tuple(each.tag for each in thesaurus.with_broader(concept)))
            for label, concept in thesaurus.by_label.items()
        }

    old, new = meanings(before), meanings(after)
    return {label for label, _, _ in old ^ new} | {token for _, token, _ in old - new}
