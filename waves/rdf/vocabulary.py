"""The namespaces in use. `ontology/waves.ttl` defines ours."""

from dataclasses import dataclass

from pyoxigraph import NamedNode


@dataclass(frozen=True)
class Namespace:
    iri: str

    def __getitem__(self, name: str) -> NamedNode:
        return NamedNode(self.iri + name)

    def __getattr__(self, name: str) -> NamedNode:
        if name.startswith("_"):
            raise AttributeError(name)
        # A fleet's facts ask for the same few millions of times.
        self.__dict__[name] = node = self[name]
        return node


PREFIXES = {
    "waves": "https://waves.example/ontology#",
    "sosa": "http://www.w3.org/ns/sosa/",
    "ssn": "http://www.w3.org/ns/ssn/",
    "qudt": "http://qudt.org/schema/qudt/",
    "unit": "http://qudt.org/vocab/unit/",
    "prov": "http://www.w3.org/ns/prov#",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
    "owl": "http://www.w3.org/2002/07/owl#",
    "dcat": "http://www.w3.org/ns/dcat#",
    "dct": "http://purl.org/dc/terms/",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "spdx": "http://spdx.org/rdf/terms#",
    "foaf": "http://xmlns.com/foaf/0.1/",
}
WAVES, SOSA, SSN, QUDT, UNIT, PROV, RDF, RDFS, XSD, OWL, DCAT, DCT, SKOS, SPDX, FOAF = map(Namespace, PREFIXES.values())

QUDT_UNITS = {
    "flow": UNIT["M3-PER-HR"],
    "pressure": UNIT.BAR,
    "level": UNIT.M,
    "volume": UNIT.M3,
    "chlorine": UNIT["MilliGM-PER-L"],
    "temperature": UNIT.DEG_C,
}
"""By observed property."""

ALERT_KINDS = {
    kind: WAVES[kind.title().replace("_", "") + "Alert"]
    for kind in ("burst", "leak", "transfer", "customer_leak", "sensor_fault", "pressure", "water_quality", "rule")
}
