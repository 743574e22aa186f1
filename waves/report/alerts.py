"""The alerts of a day's report, as they stood at its end: those to act on by rank, and those set aside."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date

from waves.lake import Days, Lake
from waves.language import Language
from waves.locate import Location, locate
from waves.report.evidence import Figure, figure_of
from waves.results import Alert
from waves.serving.breaches import with_last_breaches
from waves.serving.context import Mention, context_of
from waves.serving.cost import cost_per_day
from waves.serving.journal import Journal
from waves.serving.records import UNFOLLOWED, Published, Work
from waves.serving.triage import GROUPS, Case, triage
from waves.timeline import Instant

MOST_CHARTS = 100
# So many of a group are in sight, and the rest are folded, so that no group buries the next.
IN_SIGHT = dict.fromkeys(GROUPS, 5) | {"loss": 10, "customer_leak": 3, "sensor_fault": 3}


@dataclass(frozen=True)
class Item(Case):
    is_new: bool
    cost_per_day: float | None
    is_detailed: bool = False
    figure: Figure | None = None
    location: Location | None = None
    context: Sequence[Mention] = ()


@dataclass(frozen=True)
class DayAlerts:
    to_act_on: list[Item]
    over: list[Item]
    """Those that ended during the day, and that nothing sets aside."""
    works: list[tuple[Work, list[Item]]]
    """The work planned that day, and any other that explains one of its alerts, each with those."""
    repeats: list[Item]
    """Of dismissed alerts."""
    closed: list[Item]
    """Those that an operator has closed, and that the readings still show."""
    withdrawn: list[Published]
    unjudged: list[Item]
    """The live alerts that no run could confirm or retract."""

    @property
    def groups(self) -> dict[str, list[Item]]:
        return {name: items for name in GROUPS if (items := [each for each in self.to_act_on if each.group == name])}

    @property
    def loss_m3h(self) -> float:
        return sum(item.alert.flow_m3h or 0 for item in self.to_act_on if item.group == "loss")

    @property
    def cost_per_day(self) -> float:
        return sum(item.cost_per_day or 0 for item in self.to_act_on)

    @property
    def model_fault(self) -> str | None:
        reasons = (json.loads(item.location.reason) for item in self.to_act_on + self.over if item.location)
        return next((reason["cause"] for reason in reasons if "location_bad_model" in reason["phrases"]), None)

    @property
    def retractions(self) -> dict[str, list[Published]]:
        """By the layer that raised them."""
        return {layer: [each for each in self.withdrawn if each.raised_layer == layer] for layer in ("speed", "batch")}

    @property
    def explained(self) -> list[Item]:
        return [item for _, items in self.works for item in items]

    def without(self, is_hidden: Callable[[Alert], bool]) -> "DayAlerts":
        def shown(items: list[Item]) -> list[Item]:
            return [item for item in items if not is_hidden(item.alert)]

        return DayAlerts(
            shown(self.to_act_on),
            shown(self.over),
            [(work, shown(items)) for work, items in self.works],
            shown(self.repeats),
            shown(self.closed),
            [each for each in self.withdrawn if not is_hidden(each.alert)],
            shown(self.unjudged),
        )


def alerts_of_day(lake: Lake, journal: Journal, day: date, say: Language) -> DayAlerts:
    span, works = lake.site.calendar.span(day), [work for work in journal.works() if not work.removed_by]
    cases, losses = _cases(lake, journal, day, works)
    context = context_of(lake.site, (case.id for case in cases if not lake.site.is_personal(case.alert)))
    items = [
        Item(
            **vars(case),
            is_new=case.alert.detected_at > span.start,
            cost_per_day=cost_per_day(lake.site, case.alert),
            context=context.get(case.id, ()),
        )
        for case in sorted(cases, key=lambda case: (bool(case.alert.ended_at), case.rank))
    ]
    unjudged = [item for item in items if item.published.doubt and not item.ruling.sets_aside]
    pending = _with_details(lake, [item for item in items if not item.ruling.sets_aside], losses, day, say)
    explained = [(work, [item for item in items if item.ruling.explained_by == work.id]) for work in works]
    work_ids = {None, *(work.id for work in works)}
    return DayAlerts(
        [item for item in pending if item.alert.ended_at is None],
        [item for item in pending if item.alert.ended_at is not None and not item.published.doubt],
        [(work, its) for work, its in explained if its or work.period & span],
        [item for item in items if item.ruling.explained_by not in work_ids],
        [item for item in items if item.ruling.sets_aside and not item.ruling.explained_by and not item.alert.ended_at],
        journal.withdrawn(day, span.end),
        unjudged,
    )


def _cases(lake: Lake, journal: Journal, day: date, works: list[Work]) -> tuple[list[Case], list[Alert]]:
    """Those of the day, and the losses that bear on where they are.

    The earlier alerts of their subjects are judged too, since a dismissal reaches forward.
    """
    days, calendar = Days(lake), lake.site.calendar
    failed, span = days.failures(day), calendar.span(day)
    live = [each for each in journal.doubted() if each.alert.detected_at <= span.end]
    standing = {each.id for each in live if (_over_at(each) or span.end) > span.start}
    subjects = days.subjects(day, day) | days.subjects_of(failed)
    subjects |= {each.alert.subject for each in live if each.id in standing}
    subjects |= days.loss_subjects() if lake.site.settings.network else set()
    known = journal.alerts_about(subjects)
    ids = {(each.alert.subject, each.alert.detected_at): each.id for each in known if each.verdict != "retracted"}
    published = []
    for alert, last_open in days.alerts(day, subjects):
        if name := ids.get((alert.subject, alert.detected_at)):
            published.append(Published(name, alert, calendar.span(last_open).end))
            # An alert whose rule has failed stands as it last did.
            if last_open == day or (alert.ended_at is None and alert.filter in failed):
                standing.add(name)
    unjudged = [_as_at(each, span.end) for each in live]
    cases = triage(
        [*with_last_breaches(lake, published, span.end), *unjudged], journal.statuses_of([*known, *live]), works
    )
    losses = [case.alert for case in cases if case.group == "loss" and not case.published.doubt]
    return [case for case in cases if case.id in standing], losses


def _over_at(live: Published) -> Instant | None:
    return live.seen_until + UNFOLLOWED if live.has_lapsed else live.alert.ended_at


def _as_at(live: Published, midnight: Instant) -> Published:
    ended_at = live.alert.ended_at if (_over_at(live) or midnight) <= midnight else None
    return replace(live, alert=replace(live.alert, ended_at=ended_at), seen_until=min(live.seen_until, midnight))


def _with_details(lake: Lake, items: list[Item], losses: list[Alert], day: date, say: Language) -> list[Item]:
    """Each group has its share of the charts. The lake has nothing to show of an alert that it could not judge."""
    counts, detailed = Counter[str](), []
    for item in items:
        counts[item.group] += 1
        share = MOST_CHARTS if item.group == "loss" else 2 * IN_SIGHT[item.group]
        if counts[item.group] <= share and not item.published.doubt:
            location = locate(lake, item.alert, losses, lake.site.calendar.span(day).end)
            item = replace(item, is_detailed=True, figure=figure_of(lake, item.alert, day, say), location=location)
        detailed.append(item)
    return detailed
