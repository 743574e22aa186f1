"""Shows a sender how a message would be read. Nothing is stored."""

from contextlib import suppress
from typing import Any

import numpy as np

from streaming.gateways.forwarder import Envelope
from streaming.messages import parse_messages
from waves import clock
from waves.errors import InputError
from waves.lake.spool import QUALITIES
from waves.site import Site, load_site
from waves.site.load import edits_of
from waves.site.tags import match_tag

_SHOWN = 100


class Trial:
    def __init__(self, site: Site) -> None:
        self._site, self._edited = site, list[object]()

    def read(self, envelope: Envelope) -> dict[str, Any]:
        site = self._current_site()
        parsed = parse_messages(
            site, [envelope.value], [envelope.key.encode(errors="replace")], np.array([clock.now()])
        )
        return {
            "refused": parsed.refused[0][1] if parsed.refused else None,
            "count": len(parsed.readings),
            "readings": [_shown(site, row) for row in parsed.readings.slice(0, _SHOWN).to_pylist()],
        }

    def _current_site(self) -> Site:
        """Whoever tries messages is often adding their sensors too. A half-done edit changes nothing."""
        with suppress(InputError, OSError):
            if (edited := edits_of(self._site.folder)) != self._edited:
                self._site, self._edited = load_site(self._site.folder), edited
        return self._site


def _shown(site: Site, row: dict[str, Any]) -> dict[str, Any]:
    matches = match_tag(site, row["tag"], row["unit"])
    match = next((each for each in matches if each.sensor.period.start <= row["time"] < each.sensor.period.end), None)
    return {
        "tag": row["tag"],
        "sensor": match.sensor.id if match else None,
        "time": site.calendar.local(row["time"]).isoformat(),
        "value": row["value"],
        "unit": match.unit if match else row["unit"] or None,
        "quality": QUALITIES[row["quality"]],
    }
