"""Whether planned work accounts for an alert."""

import math
from collections.abc import Sequence

from waves.results import LOSSES, evidence
from waves.serving.records import Published, Ruling, Status, Work
from waves.timeline import DAY, HOUR, Span

# An onset is estimated from hourly means.
TOLERANCE = 2 * HOUR
# Crews overrun, and a detector needs some hours of normal flow to see that a loss has ended.
GRACE = 6 * HOUR
_FAR_LARGER = 2
_EXPLAINED = (*LOSSES, "transfer", "pressure", "water_quality")


def explain(published: Published, status: Status, works: Sequence[Work]) -> Ruling | None:
    """`works` are in order of their start. None if the alert began during none of them."""
    alert = published.alert
    if alert.kind not in _EXPLAINED or not works:
        return None
    sectors = {alert.sector, published.figures.get("source") if alert.kind == "transfer" else None}
    # To reopen an alert is to say that the work known so far is not its cause.
    reopened_at = status.set_at if status.status == "open" else 0
    nearby = [work for work in works if sectors.intersection(work.sectors) and work.set_at >= reopened_at]
    causes = [
        work for work in nearby if work.period.start - TOLERANCE <= alert.started_at < work.period.end + TOLERANCE
    ]
    if not causes:
        return None
    first = last = max(causes, key=lambda work: work.period.end)
    # Breaches less than a day apart are one alert, so a campaign's daily sessions raise only one.
    pause = DAY if alert.flow_m3h is None else GRACE
    # So are a loss's, and the time that it had stopped must cover the time between them.
    idle = published.paused
    for work in nearby:
        between = work.period.start - last.period.end
        follows = between <= pause + idle and work.period.start <= published.shown_until + TOLERANCE
        if follows and work.period.end > last.period.end:
            last, idle = work, idle - max(0, between - pause)

    if alert.kind == "leak" and alert.detected_at > last.period.end + GRACE:
        # A slow leak's onset is a guess to within days, and meets a flush by chance.
        return None
    planned = _most_drawn(
        [work for work in nearby if work.period & Span(alert.started_at - TOLERANCE, last.period.end)]
    )
    if alert.flow_m3h and alert.flow_m3h > _FAR_LARGER * planned:
        return Ruling(False, evidence("work_exceeded", work=first.id, planned=planned))
    if published.shown_until > last.period.end + GRACE:
        return Ruling(False, evidence("work_outlasted", work=last.id, until_at=last.period.end))
    is_awaited = alert.ended_at is None and published.shown_until > last.period.end
    return Ruling(
        True, evidence("work_explains", *["work_end_awaited"] * is_awaited, work=first.id), first.id, is_awaited
    )


def _most_drawn(works: Sequence[Work]) -> float:
    """At any one time. Work with no stated flow may draw any."""
    return max(
        sum(
            (each.flow_m3h or math.inf for each in works if each.period.start <= work.period.start < each.period.end),
            0.0,
        )
        for work in works
    )
