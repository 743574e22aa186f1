"""All that one request may know of the network."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property, lru_cache

from waves.balance.figures import Range
from waves.console.assessment import days_overdue
from waves.console.network.roster import Roster, roster_of
from waves.lake.store import numbers_without_lake
from waves.language import Language
from waves.rollup import Rollup
from waves.serving.board import Board, newest_first
from waves.serving.boards import Boards
from waves.serving.triage import Case
from waves.site import Site
from waves.timeline import ONE_DAY

_range = lru_cache(maxsize=16)(Range)


@dataclass(frozen=True)
class View:
    site: Site
    boards: Boards
    rollup: Rollup
    edition: object
    """Changes when the rollup does."""
    days_left: int
    """That the rollup has yet to copy."""
    say: Language
    sees_customers: bool

    @cached_property
    def roster(self) -> Roster:
        return roster_of(self.site)

    @cached_property
    def extent(self) -> tuple[date, date] | None:
        """The first and last days that have been run."""
        return self.rollup.extent()

    @cached_property
    def day(self) -> date | None:
        """The last that was run whole, by which states are judged."""
        if self.extent and (publication := self.boards.publication):
            return min(self.extent[1], self.site.calendar.day_of(publication.until) - ONE_DAY)
        return self.extent and self.extent[1]

    @cached_property
    def days_missing(self) -> int:
        return days_overdue(self.site, self.day)

    def days(self, first: date | None = None, last: date | None = None) -> Range | None:
        """Those of a period that lie within the extent, if any do."""
        if self.extent is None:
            return None
        first, last = max(first or date.min, self.extent[0]), min(last or date.max, self.extent[1])
        return _range(self.site.calendar, first, last) if first <= last else None

    def may_see(self, sensor: str) -> bool:
        return self.sees_customers or not self.site.is_customer(sensor)

    def cases_of_sector(self, name: str, board: Board) -> list[Case]:
        """With those on its boundary meters, which may name no sector. The newest first."""
        on_meters = (case for meter in self.roster.boundary(name) for case in board.of_sensor(meter))
        return sorted({case.id: case for case in (*board.of_sector(name), *on_meters)}.values(), key=newest_first)

    def cases_of_sensor(self, name: str) -> Sequence[Case]:
        board = self.boards.whole if self.sees_customers else self.boards.public
        if name not in self.site.customers:
            return board.of_sensor(name)
        pseudonym = f"customer/{numbers_without_lake(self.site)[name]}"
        return sorted([*board.of_sensor(name), *board.of_sensor(pseudonym)], key=newest_first)

    def sensor_named(self, name: str) -> str | None:
        """Its id, given that or a customer's pseudonym."""
        if name in self.site.settings.sensors:
            return name
        numbers = numbers_without_lake(self.site) if self.site.is_customer(name) else {}
        return next((each for each in self.site.customers if f"customer/{numbers.get(each)}" == name), None)
