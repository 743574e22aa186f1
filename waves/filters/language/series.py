"""What a one-line rule can aggregate: a stream that has one figure for each sensor or sector."""

from dataclasses import dataclass, replace
from typing import cast

from pyoxigraph import NamedNode

from waves.filters.language.statements import Measure, Source, Word
from waves.query.streams import OfSensors
from waves.rdf.identifiers import sensor_slug
from waves.rdf.knowledge import KnowledgeBase
from waves.rdf.mapping import RowMapping
from waves.rdf.vocabulary import WAVES
from waves.site import Sensor, Site, units
from waves.site.model import tag_key
from waves.text import did_you_mean


@dataclass(frozen=True)
class Series:
    per: str
    """Either "sensor" or "sector", which is also the name of its variable."""
    members: str | None = None
    """The pattern on the knowledge base that gives whose figures it has, where that is known."""
    sensors: tuple[Sensor, ...] = ()
    sectors: frozenset[str] = frozenset()
    """Those that `members` can give."""
    measure: units.Measure | None = None
    """What its unit is a unit of, where that is known."""
    is_difference: bool = False
    is_hourly: bool = False
    has_customers: bool = False
    figure: str | None = None
    """The property that holds ?value in a rule's results. Readings and their samples have none."""

    @property
    def subjects(self) -> str:
        hides = self.per == "sensor" and not self.has_customers
        return f"{self.members or ''}{' ?sensor a waves:NetworkSensor .' if hides else ''}"

    @property
    def is_timed(self) -> bool:
        """Whether each event weighs in a mean as long as it stands. A volume is a total already."""
        return self.figure is None and self.measure != "volume"

    def events(self, with_duration: bool, with_suspect: bool) -> str:
        """The pattern on an event, which binds ?value."""
        if self.figure:
            return f"[] waves:{self.per} ?{self.per} ; waves:{self.figure} ?value ."
        duration = " ; waves:duration ?duration" if with_duration else ""
        return (
            f"[] sosa:madeBySensor ?sensor ; sosa:hasSimpleResult ?value{duration} ; waves:quality ?quality .\n"
            f"FILTER (?quality IN (waves:Good, waves:Estimated{', waves:Suspect' if with_suspect else ''}))"
        )

    def names(self, per: str) -> frozenset[str] | None:
        """The ids of all that can have a figure."""
        sensors = (each for each in self.sensors if self.has_customers or not each.entry.customer)
        found = self.sectors.union(each.id if per == "sensor" else each.entry.sector or "" for each in sensors)
        return None if self.members is None else found - {""}


def reading_series(measure: str, site: Site) -> Series:
    sensors = tuple(sensor for sensor in site.sensors if sensor.entry.observes == measure)
    members = f"?sensor sosa:observes waves:{measure.title()} ."
    return Series("sensor", members, sensors, measure=cast(units.Measure, measure))


def constructed_series(mapping: RowMapping, site: Site) -> Series | None:
    """That of a CONSTRUCT query, if it gives one of the properties that hold a figure."""
    figures: dict[NamedNode, units.Measure | None] = {WAVES.inflow: "flow", WAVES.nightFlow: "flow", WAVES.value: None}
    per = next((each for each in ("sensor", "sector") if mapping.objects(WAVES[each])), None)
    figure = next((each for each in figures if mapping.objects(each)), None)
    if per is None or figure is None:
        return None
    series = with_figure(Series(per, measure=figures[figure], has_customers=True), figure)
    if per == "sensor" or figure == WAVES.value:
        return series
    sectors = frozenset(site.settings.sectors)
    return replace(series, members="?sector a waves:Sector .", sectors=sectors, is_hourly=figure == WAVES.inflow)


def measured_series(statement: Measure, inputs: list[Series]) -> Series:
    """That of a one-line rule: its first figure, for the subjects that have all of them."""
    first, function = inputs[0], statement.figures[0].function.key
    per = statement.per.key if statement.per else first.per
    known = [names for series in inputs if (names := series.names(per)) is not None]
    common = frozenset.intersection(*known) if known else frozenset()
    for figure, series in zip(statement.figures, inputs, strict=True):
        name = figure.input.key
        if per == "sensor" and series.per == "sector":
            raise figure.input.error(f'{name} has one figure a sector. Write "per sector".')
        if series.names(series.per) and not series.names(per):
            remedy = "Give them one in site.toml, or for what enters a sector, read net-inflow."
            raise figure.input.error(f"no sensor of {name} has a `sector`. {remedy}")
    if known and all(known) and not common:
        remedy = 'Write "per sector", or one alert for each.' if per == "sensor" else "Write one alert for each."
        raise statement.figures[-1].input.error(f"no {per} has all of these figures, so none is ever checked. {remedy}")

    series = replace(
        with_figure(replace(first, per=per), WAVES.value),
        sensors=tuple(each for each in first.sensors if per == "sensor" and each.id in common),
        sectors=common if per == "sector" else frozenset(),
        measure=unit_measure(function, first),
        is_difference=first.is_difference or function == "range",
        is_hourly=False,
    )
    if per == first.per:
        return series
    return replace(series, members=first.members and sectors_of(first.subjects))


def sectors_of(sensors: str) -> str:
    return f"{{ SELECT DISTINCT ?sector {{ {sensors} ?sensor waves:locatedIn ?sector }} }}"


def unit_measure(function: str, series: Series) -> units.Measure | None:
    """Hourly flows add up to a volume."""
    return None if function == "count" else "volume" if function == "sum" and series.is_hourly else series.measure


def with_figure(series: Series, figure: NamedNode) -> Series:
    """The same subjects, in the results of a rule."""
    return replace(series, figure=figure.value.removeprefix(WAVES.iri))


def narrow(source: Source, series: Series, site: Site, knowledge: KnowledgeBase) -> tuple[Series, OfSensors | None]:
    """The series of a source, and the sensors whose readings are in its stream."""
    ids = knowledge.ids

    def slug(sensor: Sensor) -> str:
        return sensor_slug(sensor, knowledge.numbers[sensor.id])

    if source.customers:
        chosen = [sensor for sensor in series.sensors if sensor.entry.customer]
        members = "?sensor a waves:CustomerMeter ."
    elif source.sectors:
        names = [_sector(word, site) for word in source.sectors]
        chosen = [sensor for sensor in series.sensors if sensor.entry.sector in names]
        listed = " ".join(str(ids.node("sector", name)) for name in names)
        members = f"{{ SELECT ?sensor {{ ?sensor waves:locatedIn ?place VALUES ?place {{ {listed} }} }} }}"
    elif source.sensors:
        named = {_sensor(word, source, series, site) for word in source.sensors}
        chosen = [sensor for sensor in series.sensors if sensor.id in named]
        listed = " ".join(dict.fromkeys(f"<{ids.prefix('sensor')}{slug(sensor)}>" for sensor in chosen))
        members = f"VALUES ?sensor {{ {listed} }}"
    else:
        return series, None
    has_customers = series.has_customers or not source.sectors
    narrowed = replace(
        series, members=f"{series.members} {members}", sensors=tuple(chosen), has_customers=has_customers
    )
    if not narrowed.names("sensor"):
        hint = "with `customer = true`" if source.customers else "with that `sector`, customers apart"
        raise source.input.error(f"{source.input.key} has no sensor {hint}, so this source would be empty.")
    kept = (sensor for sensor in chosen if has_customers or not sensor.entry.customer)
    return narrowed, OfSensors(tuple(dict.fromkeys((slug(sensor), sensor.period) for sensor in kept)))


def _sensor(word: Word, source: Source, series: Series, site: Site) -> str:
    """The messages reach the report, so they never spell what may be a customer's id."""
    if not (found := site.sensors_by_tag.get(tag_key(word.text))):
        hint = did_you_mean(word.text, (sensor.id for sensor in site.sensors if not sensor.entry.customer))
        raise word.error(f"site.toml has no such sensor.{hint}")
    name = "this customer's meter" if found[0].entry.customer else found[0].id
    if all(sensor.entry.observes != series.measure for sensor in found):
        raise word.error(f"{name} measures {found[0].entry.observes}, not {series.measure}.")
    if all(sensor.id != found[0].id for sensor in series.sensors):
        raise word.error(f"{name} is not in {source.input.key}. Take it from {series.measure}.")
    return found[0].id


def _sector(word: Word, site: Site) -> str:
    known = {tag_key(name): name for name in site.settings.sectors}
    if tag_key(word.text) not in known:
        raise word.error(f'there is no sector "{word.text}".{did_you_mean(word.text, known.values())}')
    return known[tag_key(word.text)]
