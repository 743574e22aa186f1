"""The kinds of value that `site.toml` holds, in the ways that people write them."""

from datetime import date, datetime, time
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

from waves.errors import InputError
from waves.timeline import DAY, parse_duration


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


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


def _as_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f'"{name}" is not a time zone. Use an IANA name such as "Europe/Paris"') from None
    return name


Duration = Annotated[int, BeforeValidator(_as_duration), Field(le=36_500 * DAY)]
Name = Annotated[str, StringConstraints(pattern=r"\S", max_length=200)]
Names = Annotated[tuple[Name, ...], BeforeValidator(as_list)]
Port = Annotated[int, Field(ge=1, le=65_535, strict=True)]
Positive = Annotated[float, Field(gt=0)]
When = Annotated[Any, BeforeValidator(_as_date_or_time)]
Zone = Annotated[str, AfterValidator(_as_zone)]
Switch = Annotated[bool, BeforeValidator(_as_flag)]
Flag = Annotated[bool | Name, BeforeValidator(_as_flag)]
Reason = Annotated[Name | None, BeforeValidator(_as_reason)]
TimeOfDay = Annotated[time, BeforeValidator(_as_time_of_day)]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)
