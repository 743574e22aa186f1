"""Identifiers (WAVES §4.6): IRIs under the site's prefix, with S- for streams, F- for filters and E- for events."""

from dataclasses import dataclass
from urllib.parse import quote, unquote

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyoxigraph import NamedNode

from waves.site import Sensor

EVENT_EPOCH_MS = 946_684_800_000
EVENT_NUMBERS = 2**23


def event_ids(times: NDArray[np.int64], numbers: NDArray[np.integer]) -> NDArray[np.uint64]:
    """Simpleflake's layout: 41 bits of milliseconds since 2000, then 23 bits.

    Simpleflake draws those bits at random, which collides once a few thousand meters share a timestamp. Here they
    hold the sensor's number, or a result's rank in its window, so an id is unique and the same on every replay.
    """
    milliseconds = (times // 1000 - EVENT_EPOCH_MS).astype(np.uint64)
    return np.asarray(milliseconds * np.uint64(EVENT_NUMBERS) + numbers.astype(np.uint64))


def slug(name: str) -> str:
    # A segment of dots alone would climb the path when the IRI is resolved.
    return quote(name, safe="") if name.strip(".") else name.replace(".", "%2E")


def sensor_slug(sensor: Sensor, number: int) -> str:
    """A customer's meter is known by its number alone, in every result, graph and report."""
    return f"customer/{number}" if sensor.entry.customer else slug(sensor.id)


@dataclass(frozen=True)
class Identifiers:
    site_name: str

    @property
    def base(self) -> str:
        """The site's own IRI, against which a rule's relative IRIs are resolved."""
        return f"https://waves.example/site/{slug(self.site_name)}/"

    def prefix(self, kind: str) -> str:
        return f"{self.base}{kind}/"

    def node(self, kind: str, *names: str) -> NamedNode:
        return NamedNode(self.prefix(kind) + "/".join(map(slug, names)))

    def stream(self, name: str) -> str:
        return self.prefix("stream") + "S-" + name

    def name(self, kind: str, iri: str) -> str:
        """The name that a sector's or a sensor's IRI was made from."""
        return unquote(iri.removeprefix(self.prefix(kind)))

    def names(self, kind: str, iris: pa.ChunkedArray) -> pa.Array:
        encoded = iris.combine_chunks().dictionary_encode()
        return pa.array([self.name(kind, iri) for iri in encoded.dictionary.to_pylist()], pa.string()).take(
            encoded.indices
        )
