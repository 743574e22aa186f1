"""The keys of `site.toml`, each checked on its own. `consistency` checks them against each other."""

import re
from datetime import date, datetime, time
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, field_validator, model_validator

from waves.errors import InputError
from waves.site.units import STORED_UNITS, Measure, conversion
from waves.timeline import DAY, HOUR, MINUTE, SECOND, parse_duration


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _as_date_or_time(value: Any) -> date:
    try:
        kind = date if len(str(value)) <= len("2024-03-01") else datetime
        when = value if isinstance(value, date) else kind.fromisoformat(value)
    except (TypeError, ValueError):
        when = date.min
    if when.year < 1800:
        raise ValueError(f'"{value}" is not a date. Write it as 2024-03-01 or 2024-03-01T14:30:00')
    return when


def _as_time_of_day(value: Any) -> time:
    try:
        hour, minute = map(int, str(value).split(":")[:2])
        return time(hour, minute)
    except ValueError:
        raise ValueError(f'"{value}" is not a time of day. Write it as "06:00"') from None


def _as_flag(value: Any) -> Any:
    """A spreadsheet writes true and false in its own language."""
    words = dict.fromkeys(("true", "yes", "vrai", "oui", "1"), True)
    words |= dict.fromkeys(("false", "no", "faux", "non", "0"), False)
    return words.get(str(value).lower(), value)


def _as_reason(value: Any) -> Any:
    return {True: "no reason given", False: None}[flag] if isinstance(flag := _as_flag(value), bool) else flag


def _as_duration(value: Any) -> int:
    try:
        return parse_duration(str(value), zero=True)
    except InputError as error:
        raise ValueError(error.cause.removesuffix(".")) from None


def _as_endpoint(value: Any) -> Any:
    return {"url": value} if isinstance(value, str) else value


Duration = Annotated[int, BeforeValidator(_as_duration), Field(le=36_500 * DAY)]
Name = Annotated[str, StringConstraints(pattern=r"\S", max_length=200)]
Names = Annotated[tuple[Name, ...], BeforeValidator(_as_list)]
Positive = Annotated[float, Field(gt=0)]
When = Annotated[Any, BeforeValidator(_as_date_or_time)]
TimeOfDay = Annotated[time, BeforeValidator(_as_time_of_day)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


class Dated(_Table):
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
    customer: Annotated[bool | Name, BeforeValidator(_as_flag)] = False
    min_bar: float | None = None
    excluded: Annotated[Name | None, BeforeValidator(_as_reason)] = None

    @property
    def observes(self) -> Measure:
        """An index is observed as the volume since its previous reading."""
        return "volume" if self.measures == "index" else self.measures

    @model_validator(mode="after")
    def _fits_its_measure(self) -> Self:
        if conversion(self.unit, self.measures) is None:
            example = STORED_UNITS[self.measures]
            raise ValueError(f'"{self.unit}" is not a unit of {self.measures}. Use one such as "{example}"')
        for key, measure in (("rollover", "index"), ("min_bar", "pressure")):
            if getattr(self, key) is not None and self.measures != measure:
                raise ValueError(f'{key} applies only where measures = "{measure}". Remove it')
        return self


class Tank(_Table):
    area_m2: Positive


class SectorEntry(Dated):
    inlets: Names = Field((), alias="in")
    outlets: Names = Field((), alias="out")
    tanks: dict[Name, Tank] = {}


class Schedule(_Table):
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


class Endpoint(_Table):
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


class Settings(_Table):
    name: Name
    timezone: str
    country: str | None = None
    language: Literal["en", "fr"] = "en"
    date_order: Literal["dmy", "mdy"] | None = None
    network: str | None = None
    notice: str | None = None
    customer_retention_days: Annotated[int, Field(gt=0, le=36_500)] = 1096
    sensors: dict[Name, Annotated[tuple[SensorEntry, ...], BeforeValidator(_as_list), Field(min_length=1)]] = {}
    sectors: dict[Name, Annotated[tuple[SectorEntry, ...], BeforeValidator(_as_list), Field(min_length=1)]] = {}
    schedule: Schedule = Schedule()
    endpoints: dict[Name, Annotated[Endpoint, BeforeValidator(_as_endpoint)]] = {}
    spark: dict[str, Any] = {}

    @field_validator("country")
    @classmethod
    def _is_a_country_code(cls, code: str) -> str:
        if not re.fullmatch(r"[A-Za-z]{2}(-\w{1,3})?", code):
            raise ValueError(f'"{code}" is not a country code. Use its two letters, such as "FR"')
        return code

    @field_validator("timezone")
    @classmethod
    def _is_a_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError(f'"{name}" is not a time zone. Use an IANA name such as "Europe/Paris"') from None
        return name
