"""What a one-line rule can aggregate: a stream that has one figure for each sensor or sector."""

from dataclasses import dataclass, replace
from typing import cast

from pyoxigraph import NamedNode

from waves.filters.language.statements import Source, Word
from waves.query.streams import OfSensors
from waves.rdf.identifiers import sensor_slug
from waves.rdf.knowledge import KnowledgeBase
from waves.rdf.mapping import RowMapping
from waves.rdf.vocabulary import WAVES
from waves.site import Sensor, Site
from waves.site.model import did_you_mean, tag_key
from waves.site.units import Measure


@dataclass(frozen=True)
class Series:
    per: str
    """"sensor" or "sector", which is also the name of its variable."""
    measure: Measure | None
    """What its unit is a unit of, where that is known."""
    events: str
    """The pattern on an event, which binds ?value."""
    members: str = ""
    """The pattern on the knowledge base that tells whose figures count."""
    has_customers: bool = False

    @property
    def subjects(self) -> str:
        if self.per == "sector":
            return "?sector a waves:Sector ."
        return self.members if self.has_customers else f"{self.members} MINUS {{ ?sensor a waves:CustomerMeter }}"


def reading_series(measure: str) -> Series:
    events = (
        "[] sosa:madeBySensor ?sensor ; sosa:hasSimpleResult ?value ; waves:quality ?quality .\n"
        "FILTER (?quality IN (waves:Good, waves:Estimated))"
    )
    return Series("sensor", cast(Measure, measure), events, f"?sensor sosa:observes waves:{measure.title()} .")


def result_series(mapping: RowMapping, measure: Measure | None) -> Series | None:
    """That of a CONSTRUCT rule, if it gives one of the properties that hold a figure."""
    figures: dict[NamedNode, Measure | None] = {WAVES.inflow: "flow", WAVES.nightFlow: "flow", WAVES.value: measure}
    per = next((each for each in ("sensor", "sector") if mapping.objects(WAVES[each])), None)
    figure = next((each for each in figures if mapping.objects(each)), None)
    if per is None or figure is None:
        return None
    return Series(per, figures[figure], f"[] waves:{per} ?{per} ; {figure} ?value .", "?sensor a sosa:Sensor .", True)


def narrow(source: Source, series: Series, site: Site, knowledge: KnowledgeBase) -> tuple[Series, OfSensors | None]:
    """The series of a source, and the sensors whose readings are in its stream."""
    ids, measure = knowledge.ids, series.measure

    def fits(sensor: Sensor) -> bool:
        return sensor.entry.measures.replace("index", "volume") == measure

    def slug(sensor: Sensor) -> str:
        return sensor_slug(sensor, knowledge.numbers[sensor.id])

    if source.customers:
        chosen = [sensor for sensor in site.sensors if fits(sensor) and sensor.entry.customer]
        members = "?sensor a waves:CustomerMeter ."
    elif source.sectors:
        names = [_sector(word, site) for word in source.sectors]
        chosen = [sensor for sensor in site.sensors if fits(sensor) and sensor.entry.sector in names]
        listed = " ".join(str(ids.node("sector", name)) for name in names)
        members = f"{{ SELECT ?sensor {{ ?sensor waves:locatedIn ?place VALUES ?place {{ {listed} }} }} }}"
    elif source.sensors:
        chosen = []
        for word in source.sensors:
            if not (found := site.sensors_by_tag.get(tag_key(word.text))):
                raise word.error(f'there is no sensor "{word.text}".{did_you_mean(word.text, site.settings.sensors)}')
            if not any(map(fits, found)):
                raise word.error(f"{found[0].id} measures {found[0].entry.measures}, not {measure}.")
            chosen += [sensor for sensor in site.sensors if sensor.id == found[0].id and fits(sensor)]
        listed = " ".join(dict.fromkeys(f"<{ids.prefix('sensor')}{slug(sensor)}>" for sensor in chosen))
        members = f"VALUES ?sensor {{ {listed} }}"
    else:
        return series, None
    if not chosen:
        hint = "with `customer = true`" if source.customers else "with that `sector`"
        raise source.input.error(f"site.toml has no {measure} sensor {hint}, so this source would be empty.")
    has_customers = series.has_customers or not source.sectors
    narrowed = replace(series, members=f"{series.members} {members}", has_customers=has_customers)
    return narrowed, OfSensors(tuple(dict.fromkeys((slug(sensor), sensor.period) for sensor in chosen)))


def _sector(word: Word, site: Site) -> str:
    known = {tag_key(name): name for name in site.settings.sectors}
    if tag_key(word.text) not in known:
        raise word.error(f'there is no sector "{word.text}".{did_you_mean(word.text, known.values())}')
    return known[tag_key(word.text)]
