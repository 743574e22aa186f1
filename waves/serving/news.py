"""Which subjects' alerts may have changed since the last merge, so that a morning does not go through years of them."""

from dataclasses import dataclass
from datetime import date

from waves.digests import digest
from waves.files import stamp_of
from waves.lake import Days, Lake
from waves.resources import release
from waves.results import LOSSES
from waves.serving.journal import Journal
from waves.timeline import ALWAYS, FOREVER, ONE_DAY, Instant


@dataclass(frozen=True)
class News:
    commits: dict[str, str | None]
    """Of the days that have been computed since, or have gone."""
    since: Instant
    """No alert that was last seen before this has changed, unless it is open or the speed layer's."""
    subjects: set[str]


def news_of(lake: Lake, journal: Journal) -> News:
    days, calendar = Days(lake), lake.site.calendar
    (merged, relied_on), commits, publication = journal.merged(), days.commits(), journal.publication()
    changed = {day: commits.get(day) for day, _ in commits.items() ^ merged.items()}
    if publication is None or relied_on != circumstances(lake):
        return News(changed, ALWAYS, days.subjects(date.min) | {each.alert.subject for each in journal.in_play(ALWAYS)})
    # An alert that was open on the eve may have lost its sequel.
    first = min([*map(date.fromisoformat, changed), calendar.day_of(publication.until)]) - ONE_DAY
    since = calendar.midnight(first)
    subjects, in_play = days.subjects(first), journal.in_play(since)
    if lake.site.settings.network:
        # Where a loss is placed depends on the others of its time, and a new one may have begun long ago.
        lately = [each.alert for each in in_play] + [one for one, day in days.alerts(subjects=subjects) if day >= first]
        since = min(since, min((each.started_at for each in lately if each.kind in LOSSES), default=FOREVER))
        in_play = journal.in_play(since)
    return News(changed, since, subjects | {each.alert.subject for each in in_play} | journal.live_subjects())


def circumstances(lake: Lake) -> str:
    """What bears on old alerts, apart from their own days."""
    site, days = lake.site, Days(lake)
    failing = sorted(days.failures(last)) if (last := days.last()) else []
    parts: list[object] = [release(), site.settings.timezone, failing]
    if model := site.settings.network:
        # The console shows the answers that are kept in that folder, which may have been deleted.
        parts += [stamp_of(site.folder / model), any(site.var.glob("location/*/")), site.sensors, site.sectors]
    return digest(*parts)
