"""Tells whether a message names a customer's meter, even if it cannot be parsed. In doubt, it does."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterator

from waves.catalog.meters import words_of
from waves.site import Site

_ESCAPES = re.compile(r"(?:\\u[0-9A-Fa-f]{4}|\\[bfnrt])+")


class CustomerNames:
    def __init__(self, site: Site) -> None:
        meters = (sensor for sensor in site.sensors if sensor.entry.customer)
        self._ways: dict[str, list[set[str]]] = {}
        for name in {name for meter in meters for name in (meter.id, *meter.entry.aliases)}:
            # A logger sends "L7 index" as a device and a field.
            parts = [bare for part in name.split() if (bare := "".join(words_of(part)))]
            for way in (["".join(parts)], parts) if parts else ():
                self._ways.setdefault(way[0], []).append(set(way))
        self._parts = sorted({part for ways in self._ways.values() for way in ways for part in way})

    def are_in(self, *contents: bytes | None) -> bool:
        if not self._parts:
            return False
        found = {part for each in contents if each for text in _readings(each) for part in self._parts_in(text)}
        return any(way <= found for part in found for way in self._ways.get(part, ()))

    def _parts_in(self, text: str) -> Iterator[str]:
        """Spaces do not count in a tag, so a name may be several words in a row."""
        begun: list[str] = []
        for word in words_of(text):
            longer, begun = [start + word for start in (*begun, "")], []
            for run in longer:
                place = bisect_left(self._parts, run)
                if place < len(self._parts) and self._parts[place].startswith(run):
                    begun.append(run)
                    if self._parts[place] == run:
                        yield run


def _readings(content: bytes) -> set[str]:
    """A wrong encoding is one cause of refusal."""
    texts = {content.decode(encoding, "replace") for encoding in (json.detect_encoding(content), "cp1252")}
    return texts | {_ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), text) for text in texts}
