"""Writes a one-line rule as RSP-QL. `waves rules show` prints the result, for a user who wants to go further."""

from collections.abc import Sequence
from datetime import date
from math import gcd
from textwrap import indent

from waves.filters.language.series import Series, sectors_of, unit_measure
from waves.filters.language.statements import Alert, Figure, Limit, Measure
from waves.rdf.vocabulary import ALERT_KINDS, PREFIXES, WAVES
from waves.site import units
from waves.text import did_you_mean
from waves.timeline import MINUTE, ONE_DAY, SECOND, Calendar, spell_duration

CHECK_KINDS = ("pressure", "water_quality", "sensor_fault", "customer_leak", "rule")
_KINDS_BY_MEASURE = {"pressure": "pressure", "chlorine": "water_quality", "temperature": "water_quality"}
_OWN_LIMITS = {"min-bar": "minimumPressure", "max-bar": "maximumPressure"}
_AGGREGATES = {"range": "MAX(?value) - MIN(?value)", "count": "COUNT(*)"}
# Rounding must not take a steady value across a limit that it equals.
_WEIGHTED_MEAN = "IF(MIN(?value) = MAX(?value), MIN(?value), SUM(?value * ?duration) / SUM(?duration))"
_DAY_MINUTES = 24 * 60


def expand(statement: Measure, inputs: Sequence[Series], sees_excluded: bool, calendar: Calendar) -> str:
    """`inputs` has the series of each figure. A rule on sensors' health has to see those that are excluded."""
    per = statement.per.key if statement.per else inputs[0].per
    figures = list(enumerate(zip(statement.figures, inputs, strict=True), start=1))
    where = [_figure(number, figure, series, per, sees_excluded) for number, (figure, series) in figures]
    about = f"waves:{per} ?{per}"
    if per == "sensor":
        where += [*_members(inputs[0], sees_excluded), "OPTIONAL { ?sensor waves:locatedIn ?sector }"]
        about += " ; waves:sector ?sector"
    if statement.hours:
        where += _within_hours(statement, *statement.hours, calendar)

    template = f"[] a waves:Measure ; {about} ; waves:value ?value1 ."
    if isinstance(statement, Alert):
        tests = []
        for number, (figure, series) in figures:
            assert figure.limit
            where += _limit(number, figure, figure.limit, series, per)
            tests.append(f"?value{number} {figure.limit.comparison} ?limit{number}")
        where.append(f"BIND ({' && '.join(tests)} AS ?breached)")
        kind = ALERT_KINDS[kind_of(statement, inputs[0])].value.removeprefix(WAVES.iri)
        template = f"[] a waves:Check ; waves:kind waves:{kind} ; {about} ;\n   "
        template += "waves:value ?value1 ; waves:limit ?limit1 ; waves:breached ?breached ."

    # The longest window comes first, since the first dates an alert's onset.
    windows = (
        f"FROM NAMED WINDOW <w{number}> ON <stream/S-{figure.input.key}> "
        f"[RANGE PT{figure.range // SECOND}S STEP PT{figure.step // SECOND}S]"
        for number, (figure, _) in sorted(figures, key=lambda each: -each[1][0].range)
    )
    prologue = (f"PREFIX {name}: <{PREFIXES[name]}>" for name in ("sosa", "waves"))
    head = f"\nREGISTER RSTREAM <stream/S-{statement.name.key}> AS\nCONSTRUCT {_braces(template)}"
    return "\n".join([*prologue, head, *windows, "WHERE " + _braces(*where)]) + "\n"


def kind_of(alert: Alert, series: Series) -> str:
    if alert.kind is None:
        if (named := alert.name.key.replace("-", "_")) in CHECK_KINDS:
            return named
        is_level = alert.figures[0].function.key != "count"
        return _KINDS_BY_MEASURE.get(series.measure or "", "rule") if is_level else "rule"
    if (kind := alert.kind.key.replace("-", "_")) not in CHECK_KINDS:
        hint = did_you_mean(kind, CHECK_KINDS) or f" Choose among {', '.join(CHECK_KINDS)}."
        raise alert.kind.error(f'"{alert.kind.text}" is not a kind of alert.{hint}')
    return kind


def _figure(number: int, figure: Figure, series: Series, per: str, sees_excluded: bool) -> str:
    function = figure.function.key
    is_weighted = function == "avg" and series.is_timed
    # A frozen sensor's readings are suspect. Without them it would seem silent, and no longer frozen.
    events = series.events(is_weighted, with_suspect=sees_excluded and function in ("range", "count"))
    body = [f"WINDOW <w{number}> {_braces(events)}"]
    subjects = series.subjects
    if per != series.per:
        subjects = sectors_of(" ".join(_members(series, sees_excluded)))
        body += [*_members(series, sees_excluded), "?sensor waves:locatedIn ?sector ."]
    if function == "count" and series.members is None:
        raise figure.input.error(
            f"{figure.input.key} is SPARQL, so who is silent in it is unknown. Count in SPARQL too."
        )
    if function == "sum" and unit_measure(function, series) not in ("volume", None):
        raise figure.function.error(f'a sum of {series.measure} depends on how often it is read. Did you mean "avg"?')
    aggregate = _WEIGHTED_MEAN if is_weighted else _AGGREGATES.get(function, f"{function.upper()}(?value)")
    name = f"?{'count' if function == 'count' else 'value'}{number}"
    grouped = _braces(f"SELECT ?{per} ({aggregate} AS {name})", f"WHERE {_braces(*body)}", f"GROUP BY ?{per}")
    if function != "count":
        return grouped
    # What has sent nothing has no group, and its count is the one that matters.
    return _braces(subjects, f"OPTIONAL {grouped}", f"BIND (COALESCE({name}, 0) AS ?value{number})")


def _members(series: Series, sees_excluded: bool) -> list[str]:
    return [series.subjects, *([] if sees_excluded else ["MINUS { ?sensor waves:excludedBecause [] }"])]


def _limit(number: int, figure: Figure, limit: Limit, series: Series, per: str) -> list[str]:
    value = f"{_in_stored_unit(figure, limit, series):.15e}"
    digits, exponent = value.split("e")
    value = f"{digits.rstrip('0').rstrip('.')}e{int(exponent)}"
    if limit.setting is None:
        return [f"BIND ({value} AS ?limit{number})"]
    if series.measure != "pressure" or per != "sensor" or figure.function.key == "count":
        raise limit.setting.error(f"{limit.setting.text} is a pressure sensor's own limit. Here, write a number.")
    own = f"OPTIONAL {{ ?sensor waves:{_OWN_LIMITS[limit.setting.key]} ?own{number} }}"
    return [own, f"BIND (COALESCE(?own{number}, {value}) AS ?limit{number})"]


def _in_stored_unit(figure: Figure, limit: Limit, series: Series) -> float:
    number, function = float(limit.number.text), figure.function.key
    subject, measure = f"{function}({figure.input.key})", unit_measure(function, series)
    if measure is None:
        if limit.unit and not (function == "count" and limit.unit.key in ("reading", "readings")):
            raise limit.unit.error(f'{subject} has no known unit. Remove "{limit.unit.text}".')
        return number
    if limit.unit is None:
        if number == 0 and measure != "temperature":
            return number
        remedy = f'Did you mean "{limit.number.text} {units.STORED_UNITS[measure]}"?'
        raise limit.number.error(f"{subject} needs a unit. {remedy}")
    conversion = units.conversion(limit.unit.text, measure)
    if conversion is None:
        remedy = f'Did you mean "{units.nearest_unit(limit.unit.text, measure)}"?'
        raise limit.unit.error(f'"{limit.unit.text}" is not a unit of {measure}. {remedy}')
    # A difference of temperatures has no offset.
    offset = 0 if function == "range" or series.is_difference else conversion.offset
    return float(f"{number * conversion.scale + offset:.12g}")


def _within_hours(statement: Measure, since: int, until: int, calendar: Calendar) -> list[str]:
    longest = max(statement.figures, key=lambda figure: figure.range)
    length, wraps = longest.range // MINUTE, until <= since
    latest = until + wraps * _DAY_MINUTES - length
    if latest < since:
        raise longest.input.error(f"a window of {spell_duration(longest.range)} does not fit between these hours.")
    # Steps count from 1970 in UTC, so where they fall in the local day changes with the clocks.
    for day in (first + n * ONE_DAY for first in (date(2024, 1, 15), date(2024, 7, 15)) for n in range(7)):
        opens = calendar.midnight(day) + since * MINUTE
        if -(opens + longest.range) % longest.step > (latest - since) * MINUTE:
            step = spell_duration(gcd(since, length, 60, opens // MINUTE) * MINUTE)
            raise longest.input.error(f'on some days no window falls between these hours. Write "every {step}".')
    start = "waves:localTime(waves:windowStart())"
    after_midnight = f" || ?minute <= {until - length}" if wraps else ""
    minute = f"BIND (60 * HOURS({start}) + MINUTES({start}) AS ?minute)"
    return [minute, f"FILTER (?minute >= {since} && ?minute <= {latest}{after_midnight})"]


def _braces(*lines: str) -> str:
    return "{\n" + indent("\n".join(lines), "  ") + "\n}"
