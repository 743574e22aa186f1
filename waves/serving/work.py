"""Enters and removes planned work."""

import math
from collections.abc import Sequence

from waves.errors import InputError
from waves.serving.journal import open_journal
from waves.serving.periods import read_period
from waves.serving.records import Work
from waves.site import Site
from waves.site.model import tag_key
from waves.text import did_you_mean
from waves.timeline import DAY, Calendar, Span

# A mistyped year must not hide a sector's bursts for good.
_LONGEST_DAYS = 90


def add_work(
    site: Site, sectors: Sequence[str], since: str, until: str, note: str | None = None, flow_m3h: float | None = None
) -> Work:
    """Work that is entered twice is recorded once."""
    names = tuple(sorted({_sector(site, name) for name in sectors}))
    period = _period(site.calendar, since, until)
    if flow_m3h is not None and not (math.isfinite(flow_m3h) and flow_m3h > 0):
        raise InputError(f"the work needs a flow above zero, in m3/h, not {flow_m3h:g}. Leave it out if it is unknown.")
    with open_journal(site) as journal:
        for work in journal.works():
            if (work.sectors, work.period, work.note, work.flow_m3h, work.removed_by) == (
                *(names, period, note, flow_m3h, None),
            ):
                return work
        number = journal.add_work(names, period, note, flow_m3h)
        return next(work for work in journal.works() if work.number == number)


def list_work(site: Site, sector: str | None = None) -> list[Work]:
    with open_journal(site) as journal:
        return [work for work in journal.works() if sector is None or sector in work.sectors]


def remove_work(site: Site, work_id: str) -> Work:
    with open_journal(site) as journal:
        known = {work.id: work for work in journal.works()}
        if not (work := known.get(work_id.upper())):
            raise InputError(f'there is no work "{work_id}". waves work list shows the ids.')
        journal.remove_work(work.number)
        return work


def _sector(site: Site, name: str) -> str:
    known = site.settings.sectors
    alike = [name] if name in known else [each for each in known if tag_key(each) == tag_key(name)]
    if len(alike) != 1:
        hint = did_you_mean(name, known) or " Name each as site.toml does."
        raise InputError(f'there is no sector "{name}".{hint}')
    return alike[0]


def _period(calendar: Calendar, since: str, until: str) -> Span:
    period = read_period(calendar, since, until)
    start, end = period.start, period.end
    if (calendar.day_of(end - 1) - calendar.day_of(start)).days >= _LONGEST_DAYS:
        raise InputError(
            f"the work would last {round((end - start) / DAY)} days, and the most is {_LONGEST_DAYS}. "
            "Check the dates, or enter it in parts."
        )
    return period
