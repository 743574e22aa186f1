"""Writes which rows of a table are a stream's events."""

from collections import defaultdict

from waves.query.sql.dialects import Dialect
from waves.query.streams import READINGS, OfSensors, Periodic, Stream, Uniform
from waves.results import END
from waves.timeline import Span


def stream_rows(stream: Stream, alias: str, dialect: Dialect) -> tuple[str, list[str], str]:
    """The FROM clause, its conditions, and each event's time."""
    source = f"{stream.table} {alias}"
    conditions = [f"{alias}.measures = {dialect.text(stream.measures)}"] if stream.measures else []
    for position, narrowing in enumerate(stream.narrowings):
        if isinstance(narrowing, Uniform | Periodic):
            conditions.append(f"{alias}.quality <> 'filled'")
        if isinstance(narrowing, Uniform):
            # Half of a half is a quarter, even where both have one seed.
            before = sum(isinstance(each, Uniform) for each in stream.narrowings[:position])
            drawn = priority(alias, narrowing.seed, dialect, f"-{before}" if before else None)
            conditions += [f"{drawn} < '{int(narrowing.share * 16**12):012x}'"] if narrowing.share < 1 else []
        elif isinstance(narrowing, Periodic):
            period = f"{alias}.sensor, {alias}.time - {alias}.time % {narrowing.length}"
            ranked = f"SELECT *, min({alias}.time) OVER (PARTITION BY {period}) AS earliest{len(source)}"
            conditions, source = (
                [f"{alias}.time = {alias}.earliest{len(source)}"],
                f"({ranked} FROM {source} WHERE {' AND '.join(conditions) or 'TRUE'}) {alias}",
            )
        else:
            conditions.append(_of_sensors(narrowing, alias, dialect))
    is_result = stream.table != READINGS and stream.mapping is not None
    return source, conditions, f"({alias}.{dialect.column(END)} - 1)" if is_result else f"{alias}.time"


def priority(alias: str, seed: int, dialect: Dialect, draw: str | None = None) -> str:
    """A reading's place in a random order, which is the same on every run and engine. Each `draw` has its own."""
    numbers = (f"CAST({each} AS {dialect('text type')})" for each in (f"{alias}.time", draw) if each)
    return f"md5({alias}.sensor || ' {seed} ' || " + " || ' ' || ".join(numbers) + ")"


def _of_sensors(narrowing: OfSensors, alias: str, dialect: Dialect) -> str:
    by_period = defaultdict(list)
    for sensor, period in narrowing.sensors:
        by_period[period].append(dialect.text(sensor))
    cases = (
        f"{alias}.sensor IN ({', '.join(sensors)})"
        + ("" if period == Span() else f" AND {alias}.time >= {period.start} AND {alias}.time < {period.end}")
        for period, sensors in by_period.items()
    )
    return f"({' OR '.join(cases) or 'FALSE'})"
