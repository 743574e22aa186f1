"""Chooses the period and the grain of an alert's chart, and puts its lines on one axis."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from itertools import pairwise
from statistics import median

from waves.console.charts import Band, Chart, Line
from waves.console.evidence.days import NIGHTS_BEFORE, day_traces
from waves.console.evidence.traces import Study, Trace
from waves.console.evidence.windows import window_traces
from waves.lake import Lake
from waves.lake.series import last_midnight
from waves.language import Language
from waves.rollup import Rollup
from waves.serving.records import Published, Work
from waves.timeline import DAY, HOUR, SECOND, Instant, Span

_SHORTEST, _LONGEST_BY_WINDOW = 7 * DAY, 16 * DAY
_BEFORE, _AFTER, _AFTER_A_SLOW_LOSS = 2 * DAY, 3 * DAY, 14 * DAY
_SLOW = ("leak", "customer_leak")
_MOST_TIMES = 2000


def evidence_chart(
    lake: Lake,
    rollup: Callable[[], AbstractContextManager[Rollup]],
    published: Published,
    works: Iterable[Work],
    asked: Span,
    say: Language,
) -> Chart:
    """`asked` narrows the period. Only a long one opens the rollup."""
    known_until = max(last_midnight(lake), published.seen_until)
    whole = _period(published, known_until)
    span = whole & Span(asked.start - HOUR, asked.end + HOUR)
    study = Study(lake, published, span, say)
    is_by_day = min(span.end, known_until) - span.start > _LONGEST_BY_WINDOW
    if is_by_day:
        with rollup() as days:
            traces = day_traces(study, days)
    else:
        traces = window_traces(study) if span else []
    traces = [each for each in traces if any(value is not None for value in each.values.values())]
    measured = (at for each in traces[:1] for at, value in each.values.items() if value is not None)
    first = min(published.alert.started_at, min(measured, default=span.start))
    times = sorted({at for each in traces for at in each.values if at >= first})
    # A silent sensor has no values in its alert, which must show all the same.
    if times and times[-1] < (end := min(published.shown_until, span.end)) and not is_by_day:
        times.append(end)
    shown = _thinned(_with_gaps(times, traces), traces)
    return Chart(
        unit=study.unit,
        timezone=lake.site.settings.timezone,
        times=[at / SECOND for at in shown],
        lines=[
            Line(label=say(each.phrase), role=each.role, values=list(map(each.values.get, shown))) for each in traces
        ],
        bands=_bands(study, works, shown[-1] if shown else 0),
        is_thinned=is_by_day or len(times) > _MOST_TIMES,
    )


def _period(published: Published, known_until: Instant) -> Span:
    alert = published.alert
    end = (alert.ended_at or published.seen_until) + (_AFTER_A_SLOW_LOSS if alert.kind in _SLOW else _AFTER)
    last = min(end, known_until)
    start = min(alert.started_at - _BEFORE, last - _SHORTEST)
    is_long = alert.kind in _SLOW or last - start > _LONGEST_BY_WINDOW
    return Span(alert.started_at - NIGHTS_BEFORE * DAY if is_long else start, end)


def _with_gaps(times: list[Instant], traces: Sequence[Trace]) -> list[Instant]:
    """A rule gives no row for an empty window, and a line across that time would pass for a measurement."""
    gaps = set()
    for trace in traces:
        pairs = list(pairwise(sorted(trace.values)))
        step = int(median(later - earlier for earlier, later in pairs)) if pairs else 0
        gaps |= {earlier + step for earlier, later in pairs if later - earlier > 1.5 * step}
    return sorted({*times, *gaps})


def _thinned(times: list[Instant], traces: Sequence[Trace]) -> list[Instant]:
    """Each stretch keeps its lowest and its highest value, so that no breach is lost."""
    if len(times) <= _MOST_TIMES:
        return times
    drawn = (each.values.items() for each in reversed(traces) if each.role in ("measured", "other"))
    values = {at: value for items in drawn for at, value in items if value is not None}
    size, kept = 1 + 2 * len(times) // _MOST_TIMES, {times[0], times[-1]}
    for start in range(0, len(times), size):
        known = sorted((values[at], at) for at in times[start : start + size] if at in values)
        kept |= {known[0][1], known[-1][1]} if known else {times[start]}
    return sorted(kept)


def _bands(study: Study, works: Iterable[Work], last: Instant) -> list[Band]:
    alert, say = study.alert, study.say
    end = alert.ended_at or (study.published.seen_until if study.published.verdict == "retracted" else last)
    near = (each for each in works if alert.sector in each.sectors and each.period & study.span and not each.removed_by)
    return [
        Band(
            label=say("alert_period"),
            role="alert",
            start=alert.started_at / SECOND,
            end=max(end, alert.detected_at) / SECOND,
        ),
        *(
            Band(label=say("planned_work"), role="work", start=each.period.start / SECOND, end=each.period.end / SECOND)
            for each in near
        ),
    ]
