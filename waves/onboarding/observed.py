"""What some of the inbox's files hold, as a run would read them."""

from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

import duckdb

from waves.database import sql
from waves.errors import InputError
from waves.ingest import read_export
from waves.onboarding.folders import is_model
from waves.onboarding.samples import Series, read_sample
from waves.onboarding.shapes import Shape, shapes_in
from waves.rdf.identifiers import slug
from waves.site import Site
from waves.site.tags import match_tag, split_unit
from waves.timeline import Instant, Span

# Reading a file again for its unknown tags' values is worth it for the first few only.
_MOST_READ_AGAIN = 3


@dataclass
class Health:
    """What cleaning made of a sensor's readings."""

    readings: int = 0
    impossible: int = 0
    days: int = 0
    held_days: int = 0
    last_usable: Instant = 0

    def add(self, readings: int, impossible: int, days: int, held_days: int, last_usable: Instant) -> None:
        self.readings += readings
        self.impossible += impossible
        self.days += days
        self.held_days += held_days
        self.last_usable = max(self.last_usable, last_usable)


@dataclass
class Observed:
    """Sensors go by id. A customer's meter does so only in `units`, and elsewhere by its number."""

    site: Site
    problems: list[str] = field(default_factory=list)
    span: Span | None = None
    units: dict[str, str] = field(default_factory=dict)
    """For each sensor that has readings, the unit that its export gives, if any."""
    shapes: dict[str, list[Shape]] = field(default_factory=lambda: defaultdict(list))
    dials: dict[str, list[Shape]] = field(default_factory=lambda: defaultdict(list))
    """The indexes themselves, whose volumes are in `shapes`."""
    health: dict[str, Health] = field(default_factory=lambda: defaultdict(Health))
    intervals: dict[str, int] = field(default_factory=dict)
    fall_shares: dict[str, float] = field(default_factory=dict)
    daily_rates: dict[str, dict[int, float | None]] = field(default_factory=lambda: defaultdict(dict))
    daily_hours: dict[str, Counter[int]] = field(default_factory=lambda: defaultdict(Counter))
    unknown: dict[tuple[str, str], Series] = field(default_factory=dict)
    _read_again: int = 0

    def read(self, path: Path) -> None:
        name = path.relative_to(self.site.folder)
        if is_model(path):
            self.problems.append(f"{name} is a model, which a run would refuse as an export. Take it out of inbox/.")
            return
        try:
            before = path.stat()
            try:
                problem = self._take(path, name)
            except InputError as error:
                problem = f"A run would refuse {error.within(name)}"
            after = path.stat()
            if (before.st_size, before.st_mtime_ns) != (after.st_size, after.st_mtime_ns):
                problem = f"{name} changed while it was read. A run leaves such a file for later."
        except OSError as error:
            problem = f"{name} cannot be opened: {error.strerror}. Let the account that runs WAVES read it."
        if problem:
            self.problems.append(problem)

    def _take(self, path: Path, name: Path) -> str | None:
        with read_export(self.site, path, cleaned=True) as preview:
            export = preview.export
            self._take_values(preview.db)
        unknown = []
        for tag, unit in sorted(export.tags):
            matches = match_tag(self.site, tag, unit)
            self.units |= {match.sensor.id: unit or split_unit(tag)[1] for match in matches}
            if not matches and (tag, unit) not in self.unknown:
                unknown.append((tag, unit))
        if unknown:
            self._take_unknown(path, unknown)
        if export.days:
            span = self.site.calendar.span(min(export.days), max(export.days))
            self.span = Span(min(span.start, (self.span or span).start), max(span.end, (self.span or span).end))
        if export.problems:
            line, cause = export.problems[0]
            return f"Rows set aside: {export.bad_rows}, the first in {InputError(cause, name, line)}"
        return None if export.readings else f"{name} holds no readings. Export it again, or remove it."

    def _take_values(self, db: duckdb.DuckDBPyConnection) -> None:
        for sensor, shape in shapes_in(db).items():
            self.shapes[sensor].append(shape)
        for sensor, shape in shapes_in(db, "dials").items():
            self.dials[sensor].append(shape)
        for sensor, *counts in db.execute(sql("onboarding/health")).fetchall():
            self.health[unquote(sensor)].add(*counts)
        for sensor, interval, fall_share in db.execute(sql("onboarding/intervals")).fetchall():
            self.intervals[unquote(sensor)], self.fall_shares[unquote(sensor)] = interval, fall_share
        bounding = sorted({slug(sensor) for sector in self.site.sectors for sensor in sector.weights})
        for sensor, day, rate, hours in db.execute(sql("onboarding/daily_rates"), {"sensors": bounding}).fetchall():
            self.daily_rates[unquote(sensor)][day] = rate
            self.daily_hours[unquote(sensor)][day] += hours

    def _take_unknown(self, path: Path, tags: list[tuple[str, str]]) -> None:
        valued = {}
        if self._read_again < _MOST_READ_AGAIN:
            self._read_again += 1
            # A column that was passed over can be refused once it is declared.
            with suppress(InputError):
                valued = {(each.tag, each.unit): each.shape for each in read_sample(self.site, path, tags).series}
        for tag, unit in tags:
            written = unit or split_unit(tag)[1]
            self.unknown[tag, unit] = Series(tag, written, path, valued.get((tag, written)))
