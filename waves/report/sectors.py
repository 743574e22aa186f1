"""Each sector's day and night, beside its usual ones."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from statistics import median
from typing import Any

from waves.detect import LossDetector
from waves.filters.watches import evidence_table
from waves.lake import Days, Lake
from waves.report.charts import sparkline
from waves.results import SECTOR_DAYS
from waves.timeline import HOUR, days_between

NIGHTS_SHOWN = 28
FEWEST_NIGHTS = 3
# Tanks and volume meters leave up to an hour open until the next day's first reading, which is no cause for doubt.
_NEARLY_WHOLE = 0.95


@dataclass(frozen=True)
class SectorRow:
    name: str
    assessment: str
    coverage: float
    hours: float
    mean_inflow_m3h: float | None
    night_flow_m3h: float | None
    usual_m3h: float | None
    """The median of the earlier nights shown, under the same boundary."""
    sparkline: tuple[str, str]
    learning_until: date | None
    """The last day that the detector of losses needs, if no more readings go missing."""
    is_unwatched: bool
    """Its meters give the day's volume, but are read too seldom to show a loss."""
    night_use_m3h: float | None

    @property
    def learning(self) -> bool:
        return self.learning_until is not None

    @property
    def night_loss_m3h(self) -> float | None:
        """The night flow less legitimate use, where the site has given that."""
        if self.night_flow_m3h is None or self.night_use_m3h is None:
            return None
        return max(0, self.night_flow_m3h - self.night_use_m3h)

    @property
    def is_partial(self) -> bool:
        return self.assessment == "provisional" and self.coverage < _NEARLY_WHOLE

    @property
    def volume_m3(self) -> float | None:
        """An estimate unless the day is final."""
        return None if self.mean_inflow_m3h is None or self.is_partial else self.mean_inflow_m3h * self.hours

    @property
    def change_m3h(self) -> float | None:
        return None if self.night_flow_m3h is None or self.usual_m3h is None else self.night_flow_m3h - self.usual_m3h


def sectors_of_day(lake: Lake, day: date) -> list[SectorRow]:
    """The greatest rise in night flow first."""
    calendar, days = lake.site.calendar, Days(lake)
    shown = days_between(day - timedelta(days=NIGHTS_SHOWN - 1), day)
    summaries: dict[str, dict[date, dict[str, Any]]] = defaultdict(dict)
    for part in days.results(SECTOR_DAYS, calendar.span(shown[0], day)):
        for row in part.to_pylist():
            summaries[row["sector"]][row["day"]] = row
    learning, unwatched = _not_ready(lake, day)

    rows = {}
    for sector in sorted(lake.site.sectors, key=lambda each: each.period.start):
        if (today := summaries[sector.id].get(day)) and sector.period & calendar.span(day):
            comparable = {
                each: row for each, row in summaries[sector.id].items() if calendar.span(each) & sector.period
            }
            nights = [comparable.get(each, {}).get("night_flow_m3h") for each in shown]
            earlier = [night for night in nights[:-1] if night is not None]
            usual = median(earlier) if len(earlier) >= FEWEST_NIGHTS else None
            figures = {
                column: today[column]
                for column in ("assessment", "coverage", "hours", "mean_inflow_m3h", "night_flow_m3h")
            }
            rows[sector.id] = SectorRow(
                sector.id,
                **figures,
                usual_m3h=usual,
                sparkline=sparkline(nights),
                learning_until=learning.get(sector.id),
                is_unwatched=sector.id in unwatched and today["assessment"] != "not_assessable",
                night_use_m3h=sector.entry.night_use_m3h,
            )
    return sorted(rows.values(), key=lambda row: (row.change_m3h is None, -(row.change_m3h or 0)))


def _not_ready(lake: Lake, day: date) -> tuple[dict[str, date], set[str]]:
    """The sectors that were being learnt at some hour of the day, with their last day, and those with no known hour."""
    calendar, figures = lake.site.calendar, [("hours_to_learn", "last"), ("hours_to_learn", "max")]
    learning, unwatched = {}, set()
    for part in Days(lake).results(evidence_table(LossDetector.name), calendar.span(day)):
        for row in (
            part.group_by("sector", use_threads=False).aggregate([*figures, ("measured_m3h", "count")]).to_pylist()
        ):
            if row["hours_to_learn_max"]:
                learning[row["sector"]] = calendar.day_of(
                    calendar.span(day).end + row["hours_to_learn_last"] * HOUR - 1
                )
            if not row["measured_m3h_count"]:
                unwatched.add(row["sector"])
    return learning, unwatched
