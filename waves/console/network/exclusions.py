"""When a sensor's readings were left out, by `site.toml`, an operator or a rule."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import unquote

from waves.console.latest import latest
from waves.files import stamp_of
from waves.filters.feedback import in_force
from waves.serving.changes import list_changes
from waves.site import Site
from waves.timeline import Span


@dataclass(frozen=True)
class Excluded:
    period: Span
    reason: str
    rule: str | None = None


def exclusions_of(site: Site) -> Mapping[str, Sequence[Excluded]]:
    """By sensor. Cheap until the journal changes."""
    return _read(site, stamp_of(site.journal_file))


@latest
def _read(site: Site, _stamp: object) -> Mapping[str, Sequence[Excluded]]:
    found = defaultdict(list)
    for sensor in site.sensors:
        if sensor.entry.excluded:
            found[sensor.id].append(Excluded(sensor.period, sensor.entry.excluded))
    changes = [change for change in list_changes(site) if not change.withdrawn]
    made = (change.exclusion for change in changes if change.action == "exclude")
    for each in in_force(made, (change for change in changes if change.undone)):
        found[unquote(each.sensor)].append(Excluded(Span(each.since, each.until), each.reason, each.rule))
    return dict(found)
