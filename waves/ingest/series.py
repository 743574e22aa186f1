"""Numbers the tags and units that a file has, and checks each unit against its sensor."""

import numpy as np
from numpy.typing import NDArray

from waves.site import Site
from waves.site.tags import match_tag

Tag = tuple[str, str]


class SeriesIndex:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._numbers: dict[Tag, int] = {}
        self.wrong_units: dict[int, str] = {}
        """The cause, by number."""

    @property
    def tags(self) -> list[Tag]:
        return list(self._numbers)

    def numbers(self, tags: list[Tag]) -> NDArray[np.int32]:
        known = self._numbers
        return np.array([known[tag] if tag in known else self._add(tag) for tag in tags], np.int32)

    def _add(self, tag: Tag) -> int:
        checked = self._site.checked_tags
        tag, cause = checked.get(tag) or checked.setdefault(tag, (tag, self._check(tag)))
        number = self._numbers[tag] = len(self._numbers)
        if cause:
            self.wrong_units[number] = cause
        return number

    def _check(self, tag: Tag) -> str | None:
        matches = match_tag(self._site, *tag)
        if not matches or any(match.conversion for match in matches):
            return None
        sensor = matches[0].sensor
        cause = f'"{matches[0].unit}" is not a unit of {sensor.entry.measures} that WAVES knows.'
        return f'{cause} Correct it in the export, or "{sensor.id}" in site.toml.'
