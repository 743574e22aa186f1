"""The keys of `site.toml`, each checked on its own. `consistency` checks them against each other."""

import json
import re
from datetime import time
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from waves.site.airflow import Airflow
from waves.site.collect import Collect
from waves.site.console import Console
from waves.site.delivery import Mail, Recipient
from waves.site.holidays import holidays_of
from waves.site.lake import Storage
from waves.site.live import Live
from waves.site.projection import to_degrees
from waves.site.sources import Source
from waves.site.triplestore import Triplestore
from waves.site.units import STORED_UNITS, Measure, conversion
from waves.site.values import (
    Duration,
    Flag,
    Name,
    Names,
    Positive,
    Reason,
    Switch,
    Table,
    TimeOfDay,
    When,
    Zone,
    as_list,
)
from waves.timeline import DAY, HOUR, MINUTE, SECOND

DEFAULT_SENSITIVITY = 7.0


def _as_endpoint(value: Any) -> Any:
    return {"url": value} if isinstance(value, str) else value


class Dated(Table):
    since: When = Field(None, alias="from")
    until: When = None


class SensorEntry(Dated):
    measures: Annotated[Measure, BeforeValidator(lambda value: str(value).lower())]
    unit: str
    sector: Name | None = None
    node: Name | None = None
    device: Name | None = None
    aliases: Names = ()
    rollover: Positive | None = None
    pulse: Positive | None = None
    min: float | None = None
    max: float | None = None
    hold: Duration | None = None
    clean: Switch = True
    customer: Flag = False
    min_bar: float | None = None
    max_bar: float | None = None
    excluded: Reason = None

    @property
    def observes(self) -> Measure:
        """An index is observed as the volume since its previous reading."""
        return "volume" if self.measures == "index" else self.measures

    @model_validator(mode="after")
    def _fits_its_measure(self) -> Self:
        if conversion(self.unit, self.measures) is None:
            example = STORED_UNITS[self.measures]
            raise ValueError(f'"{self.unit}" is not a unit of {self.measures}. Use one such as "{example}"')
        rates = ("flow", "pressure", "level", "chlorine", "temperature")
        for key, measures in {
            "rollover": ["index"],
            "min_bar": ["pressure"],
            "max_bar": ["pressure"],
            "pulse": ["index", "volume"],
            "hold": rates,
        }.items():
            if getattr(self, key) is not None and self.measures not in measures:
                raise ValueError(
                    f"{key} applies only where measures = {' or '.join(map(json.dumps, measures))}. Remove it"
                )
        if self.hold and self.hold > DAY:
            raise ValueError("hold is at most a day")
        if self.min is not None and self.max is not None and self.min >= self.max:
            raise ValueError("min must be below max")
        return self


class Tank(Table):
    area_m2: Positive


class SectorEntry(Dated):
    inlets: Names = Field((), alias="in")
    outlets: Names = Field((), alias="out")
    tanks: dict[Name, Tank] = {}
    neighbours: Names = ()
    places: Names = ()
    night_use_m3h: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None
    mains_km: Positive | None = None
    connections: Annotated[int, Field(gt=0)] | None = None
    service_km: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 0
    pressure_m: Positive | None = None


class Cost(Table):
    """What a lost cubic metre costs the utility."""

    per_m3: Positive
    currency: Name = "€"


Days = Annotated[int, Field(gt=0, le=36_500)]


class Retention(Table):
    """How long the catalog keeps contents. By default, for ever."""

    superseded_days: Days | None = None
    days: dict[Name, Days] = {}
    """By kind of object."""

    @field_validator("days")
    @classmethod
    def _spares_exports(cls, days: dict[str, int]) -> dict[str, int]:
        if "export" in days:
            raise ValueError("exports are kept, since days are redone from them. Remove export")
        return days


class Schedule(Table):
    start: TimeOfDay = time(6)
    cutoff: TimeOfDay = time(7, 30)
    deadline: TimeOfDay = time(9)
    engine: str = "spark"
    speed: Positive | None = None
    finish_by: TimeOfDay | None = None
    rule_timeout: Duration = 5 * MINUTE

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        if not self.start <= self.cutoff <= self.deadline:
            hours = f"{self.start:%H:%M}, {self.cutoff:%H:%M} and {self.deadline:%H:%M}"
            raise ValueError(f"start, cutoff and deadline are {hours}. Set them so that they come in that order")
        if self.finish_by and not self.start < self.finish_by <= self.deadline:
            raise ValueError("finish_by must fall between start and deadline")
        return self


class Endpoint(Table):
    url: str
    timeout: Duration = 10 * SECOND
    cache: Duration = HOUR

    @field_validator("url")
    @classmethod
    def _is_a_web_address(cls, url: str) -> str:
        if not re.fullmatch(r"https?://[^\s/@<>]+(/[^\s<>]*)?", url):
            raise ValueError(
                f'"{url}" is not an endpoint\'s address. Write it as "https://host/sparql", with no password'
            )
        return url


class Settings(Table):
    name: Name
    timezone: Zone
    country: str | None = None
    language: Literal["en", "fr"] = "en"
    date_order: Literal["dmy", "mdy"] | None = None
    network: str | None = None
    outlines: str | None = None
    crs: Name | None = None
    notice: str | None = None
    sensitivity: Annotated[float, Field(ge=0.5, le=50)] = DEFAULT_SENSITIVITY
    cost: Cost | None = None
    customer_retention_days: Days = 1096
    retention: Retention = Retention()
    sensors: dict[Name, Annotated[tuple[SensorEntry, ...], BeforeValidator(as_list), Field(min_length=1)]] = {}
    sectors: dict[Name, Annotated[tuple[SectorEntry, ...], BeforeValidator(as_list), Field(min_length=1)]] = {}
    sources: Annotated[tuple[Source, ...], BeforeValidator(as_list)] = ()
    collect: Annotated[tuple[Collect, ...], BeforeValidator(as_list)] = ()
    schedule: Schedule = Schedule()
    airflow: Airflow = Airflow()
    console: Console = Console()
    mail: Mail | None = None
    recipients: Annotated[tuple[Recipient, ...], BeforeValidator(as_list), Field(max_length=500)] = ()
    live: Live = Live()
    lake: Storage | None = None
    triplestore: Triplestore = Triplestore()
    endpoints: dict[Name, Annotated[Endpoint, BeforeValidator(_as_endpoint)]] = {}
    spark: dict[str, Any] = {}
    feeds: dict[str, Any] = {}
    """`waves.feeds` checks it."""

    @field_validator("country")
    @classmethod
    def _is_a_country_code(cls, code: str) -> str:
        holidays_of(code)
        return code

    @field_validator("crs")
    @classmethod
    def _is_a_coordinate_system(cls, crs: str) -> str:
        to_degrees(crs)
        return crs
