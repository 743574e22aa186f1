"""An object as RDF: DCAT 3 for its versions and forms, and PROV-O for where they came from.

Its IRIs hold its number and not its name, which may be a person's. What is said of one object therefore tells
nothing of another, and never has to be written again when another changes.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import quote

from pyoxigraph import Literal, NamedNode, Triple

from waves.access.address import console_url
from waves.catalog.index import Concept, Thesaurus, thesaurus_of
from waves.catalog.model import RAW, RAW_DESCRIPTION, Node, Object
from waves.catalog.store import Catalog
from waves.rdf.identifiers import Identifiers, slug
from waves.rdf.vocabulary import DCAT, DCT, FOAF, PROV, RDF, RDFS, SKOS, SPDX, WAVES, XSD
from waves.timeline import Instant, moment

Said = tuple[NamedNode, NamedNode | str | Literal | None]

_RESTRICTED = NamedNode("http://publications.europa.eu/resource/authority/access-right/NON_PUBLIC")
_MEDIA_TYPES = "http://www.iana.org/assignments/media-types/"
_DAY = re.compile(r"(?:days|reports)/(\d{4}-\d\d-\d\d)")
_RECORDED = {"alert": "alert/", "rule": "filter/F-", "day": "run/"}
"""By kind, how the IRI begins that the triplestore's other graphs have for the same thing."""


def facts(subject: NamedNode, *said: Said) -> Iterator[Triple]:
    for predicate, value in said:
        if value is not None:
            yield Triple(subject, predicate, Literal(value) if isinstance(value, str) else value)


def time_of(at: Instant | None) -> Literal | None:
    return None if at is None else Literal(moment(at).isoformat(), datatype=XSD.dateTime)


def _activity(run: NamedNode) -> NamedNode:
    """PROV-O keeps what happened apart from the record of it."""
    return NamedNode(f"{run.value}#run")


@dataclass(frozen=True)
class Names:
    ids: Identifiers

    @property
    def catalog(self) -> NamedNode:
        return NamedNode(f"{self.ids.base}catalog")

    @property
    def publisher(self) -> NamedNode:
        return NamedNode(f"{self.ids.base}publisher")

    @property
    def thesaurus(self) -> NamedNode:
        return NamedNode(f"{self.ids.base}thesaurus")

    def concept(self, concept: Concept) -> NamedNode:
        """A site's file may give a concept no IRI."""
        with suppress(ValueError):
            return NamedNode(concept.iri)
        return self.ids.node("concept", concept.tag)

    def object(self, number: int, suffix: str = "") -> NamedNode:
        return NamedNode(f"{self.ids.base}object/{number}{suffix}")

    def version(self, owner: int, version: int, suffix: str = "") -> NamedNode:
        return self.object(owner, f"/{version}{suffix}")

    def form(self, owner: int, version: int, form: str, suffix: str = "") -> NamedNode:
        return self.version(owner, version, f"/{slug(form)}{suffix}")

    def node(self, owner: int, version: int, form: str) -> NamedNode:
        return self.version(owner, version) if form == RAW else self.form(owner, version, form)

    def collection(self, key: str, value: str) -> NamedNode:
        return self.ids.node("collection", key, value)


@dataclass
class Describer:
    catalog: Catalog
    names: Names
    thesaurus: Thesaurus
    console: str
    """Its address."""
    shared: set[Triple] = field(default_factory=set)
    """What has been named that belongs to no one object: authors, kinds, roles and media types."""

    @classmethod
    def of(cls, catalog: Catalog) -> "Describer":
        return cls(catalog, Names(Identifiers(catalog.site.name)), thesaurus_of(catalog), console_url(catalog.site))

    def erased(self, found: Object) -> Iterator[NamedNode]:
        """What `object` no longer speaks of, since a purge took its script."""
        for node in self.catalog.nodes("WHERE object = ? AND purged_at", found.id):
            yield self.names.version(found.id, node.version, "#making")

    def object(self, found: Object) -> Iterator[Triple]:
        """Each subject is an IRI under the object's own, or the catalog's."""
        names, tree, attributes = self.names, self.catalog.tree(found.id), self.catalog.attributes(found.id)
        iri, last = names.object(found.id), max(node.version for node in tree)
        kind = self._term("kind", found.kind, SKOS.Concept, SKOS.prefLabel)
        start = _RECORDED.get(found.kind)
        yield Triple(names.catalog, DCAT.dataset, iri)
        yield from facts(
            iri,
            *self._dataset(found, found.name, f"The {found.kind} {found.name}, in all its versions."),
            (DCT.type, kind),
            (DCT.issued, time_of(found.created_at)),
            (DCT.modified, time_of(max(node.purged_at or node.created_at for node in tree))),
            (DCT.creator, self._agent(found.created_by)),
            (DCAT.hasCurrentVersion, names.version(found.id, last)),
            *((DCAT.hasVersion, names.version(found.id, node.version)) for node in tree if node.form == RAW),
            *self._distributions(tree, last),
            (WAVES.records, NamedNode(names.ids.base + start + slug(found.name.partition("/")[2])) if start else None),
            *((WAVES.inCollection, names.collection(key, each)) for key in attributes for each in attributes[key]),
            *((DCAT.keyword, tag) for tag in attributes.get("tag", ())),
            *((DCAT.theme, self._theme(tag)) for tag in attributes.get("tag", ())),
            *(
                (DCT.subject, names.ids.node(key, each))
                for key in ("sector", "sensor")
                for each in attributes.get(key, ())
            ),
        )
        if day := _DAY.fullmatch(found.name):
            period, when = names.object(found.id, "#period"), Literal(day[1], datatype=XSD.date)
            yield Triple(iri, DCT.temporal, period)
            yield from facts(period, (RDF.type, DCT.PeriodOfTime), (DCAT.startDate, when), (DCAT.endDate, when))
        by_id = {node.id: node for node in tree}
        for node in tree:
            source = by_id.get(node.parent or 0)
            if node.form == RAW:
                yield from self._version(found, node, source, tree)
                yield from self._parenthood(node)
            if node.form != RAW or node.sha256:
                yield from self._form(found, node, source if node.form != RAW else None)

    def _theme(self, tag: str) -> NamedNode:
        concept = self.thesaurus.concepts.get(tag)
        return self.names.concept(concept) if concept else self.names.collection("tag", tag)

    def _dataset(self, found: Object, title: str, description: str) -> Iterator[Said]:
        yield from ((RDF.type, DCAT.Dataset), (DCT.title, title), (DCT.description, description))
        yield DCT.publisher, self.names.publisher
        if found.personal:
            self.shared.add(Triple(_RESTRICTED, RDF.type, DCT.RightsStatement))
            yield DCT.accessRights, _RESTRICTED

    def _distributions(self, tree: list[Node], version: int) -> Iterator[Said]:
        for node in tree:
            if node.version == version and (node.form != RAW or node.sha256):
                yield DCAT.distribution, self.names.form(node.object, version, node.form)

    def _version(self, found: Object, node: Node, source: Node | None, tree: list[Node]) -> Iterator[Triple]:
        iri = self.names.version(found.id, node.version)
        before = self.names.version(found.id, source.version) if source else None
        description = node.description or f"Version {node.version} of {found.name}."
        yield from facts(
            iri,
            *self._dataset(found, f"{found.name}@{node.version}", description),
            (DCAT.version, str(node.version)),
            (PROV.specializationOf, self.names.object(found.id)),
            (DCAT.previousVersion, before),
            (PROV.wasRevisionOf, before),
            *self._distributions(tree, node.version),
            *self._origin(node),
        )
        if node.script:
            yield from self._transformation(iri, node, before)
        if found.kind == "run":
            yield Triple(iri, WAVES.records, _activity(iri))
            yield from facts(
                _activity(iri),
                (RDF.type, PROV.Activity),
                (PROV.startedAtTime, time_of(node.properties.get("started_at"))),
                (PROV.endedAtTime, time_of(node.properties.get("ended_at"))),
                (PROV.wasAssociatedWith, self._agent(node.properties.get("author", node.created_by))),
            )

    def _form(self, found: Object, node: Node, source: Node | None) -> Iterator[Triple]:
        iri, title = self.names.form(found.id, node.version, node.form), f"{found.name}@{node.version}:{node.form}"
        checksum = NamedNode(f"{iri.value}#checksum")
        yield from facts(
            iri,
            (RDF.type, DCAT.Distribution),
            (DCT.title, title),
            (DCT.description, (node.description or "Made by a script.") if source else RAW_DESCRIPTION),
            (DCAT.accessURL, NamedNode(f"{self.console}/lake/objects/{slug(title)}")),
            (DCAT.mediaType, self._media_type(node.media_type)),
            (DCAT.byteSize, None if node.size is None else Literal(str(node.size), datatype=XSD.nonNegativeInteger)),
            (SPDX.checksum, checksum if node.sha256 else None),
        )
        if node.sha256:
            yield from facts(
                checksum,
                (RDF.type, SPDX.Checksum),
                (SPDX.algorithm, SPDX.checksumAlgorithm_sha256),
                (SPDX.checksumValue, Literal(node.sha256, datatype=XSD.hexBinary)),
            )
        if source:
            used = self.names.node(source.object, source.version, source.form)
            yield from facts(iri, (PROV.wasDerivedFrom, used), *self._origin(node))
            yield from self._transformation(iri, node, used)

    def _origin(self, node: Node) -> Iterator[Said]:
        yield from ((RDF.type, PROV.Entity), (PROV.wasAttributedTo, self._agent(node.created_by)))
        yield from ((PROV.generatedAtTime, time_of(node.created_at)), (PROV.invalidatedAtTime, time_of(node.purged_at)))

    def _transformation(self, made: NamedNode, node: Node, used: NamedNode | None) -> Iterator[Triple]:
        activity = NamedNode(f"{made.value}#making")
        yield Triple(made, PROV.wasGeneratedBy, activity)
        yield from facts(
            activity,
            (RDF.type, PROV.Activity),
            (PROV.used, used),
            (PROV.wasAssociatedWith, self._agent(node.created_by)),
            (DCT.description, node.description),
            (WAVES.script, node.script),
        )

    def _parenthood(self, child: Node) -> Iterator[Triple]:
        """Parents in the same role share one derivation."""
        iri, by_role = self.names.version(child.object, child.version), defaultdict(list)
        query = "SELECT role, object, version, form FROM parents JOIN nodes ON id = parents.parent WHERE child = ?"
        for role, *place in self.catalog.db.execute(query, (child.id,)):
            by_role[role].append(self.names.node(*place))
        yield from facts(iri, *((PROV.wasGeneratedBy, _activity(run)) for run in by_role.pop("run", ())))
        for role, parents in by_role.items():
            derivation = NamedNode(f"{iri.value}#from-{slug(role)}")
            yield from facts(
                iri, (PROV.qualifiedDerivation, derivation), *((PROV.wasDerivedFrom, each) for each in parents)
            )
            yield from facts(
                derivation,
                (RDF.type, PROV.Derivation),
                (PROV.hadRole, self._term("role", role, PROV.Role, RDFS.label)),
                *((PROV.entity, each) for each in parents),
            )

    def _agent(self, name: str) -> NamedNode:
        self._term("agent", name, PROV.Agent, FOAF.name)
        return self._term("agent", name, FOAF.Agent, FOAF.name)

    def _term(self, kind: str, name: str, of_class: NamedNode, label: NamedNode) -> NamedNode:
        self.shared.update(facts(iri := self.names.ids.node(kind, name), (RDF.type, of_class), (label, name)))
        return iri

    def _media_type(self, name: str | None) -> NamedNode | None:
        if not name:
            return None
        iri = NamedNode(_MEDIA_TYPES + quote(name.partition(";")[0].strip(), safe="/+"))
        self.shared.add(Triple(iri, RDF.type, DCT.MediaType))
        return iri
