"""Dates as feeds write them: RFC 822 and ISO 8601, and the many ways of missing both."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from waves.timeline import Instant, instant

_LONGEST = 100
# English, French, German, Spanish, Italian, Portuguese and Dutch, without accents.
_MONTH_NAMES = (
    "january janvier januar janner enero gennaio janeiro januari",
    "february fevrier februar febrero febbraio fevereiro februari",
    "march mars marz maerz mrz marzo marco maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juin juni junio giugno junho",
    "july juillet juli julio luglio julho",
    "august aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october octobre oktober octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december decembre dezember diciembre dicembre dezembro",
)
_MONTHS = {
    name[:length]: number
    for number, names in enumerate(_MONTH_NAMES, start=1)
    for name in names.split()
    for length in range(3, len(name) + 1)
    if name[:length] != "jui"
}
_ZONE_NAMES: dict[float, str] = {
    **{-10: "hst", -9: "akst", -8: "pst akdt", -7: "mst pdt", -6: "cst mdt", -5: "est cdt", -4: "ast edt"},
    **{-3.5: "nst", -3: "adt brt", -2.5: "ndt", 0: "z ut utc gmt tu wet", 1: "cet met mez bst west wat"},
    **{2: "cest mest mesz eet sast", 3: "eest msk eat", 5.5: "ist", 8: "awst hkt sgt", 9: "jst kst"},
    **{9.5: "acst", 10: "aest", 10.5: "acdt", 11: "aedt", 12: "nzst", 13: "nzdt"},
}
_ZONES = {name: timezone(timedelta(hours=hours)) for hours, names in _ZONE_NAMES.items() for name in names.split()}
_CLOCK = re.compile(
    r"(?<![\d+])(?P<hour>\d\d?)(?:(?::| ?h ?)(?P<minute>\d\d?)(?::(?P<second>\d\d?)(?:[.,](?P<fraction>\d+))?)?|h\b)"
    r" ?(?:(?P<half>[ap])\.?m\b\.?)?"
    r"(?: ?(?:gmt|utc?)? ?(?P<sign>[-+])(?P<ahead>\d\d?)(?::?(?P<ahead_minutes>\d\d))?(?!\d))?"
)
_IANA_ZONE = re.compile(r"\[?([A-Z][a-z]+(?:/[A-Z][\w-]+)+)\]?$")
_MISWRITTEN = (
    (re.compile(r"(\d \D+ \d+ \d\d)(\d\d)(?= [a-z+-])"), r"\1:\2"),  # 2024 1030 GMT
    (re.compile(r"(?<=\d{4} )(\d\d?)\.(\d\d)\.(\d\d)"), r"\1:\2:\3"),  # 2024 10.30.00
    (re.compile(r"(\d{4} \d\d:\d\d:\d\d) ([01]\d[03]0)$"), r"\1 +\2"),  # 2024 10:30:00 0100
    (re.compile(r"^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)$"), r"\1-\2-\3 \4:\5:\6"),  # 20240319103000
)


def parse_date(text: str | None, language: str | None = None, zone: tzinfo = UTC) -> Instant | None:
    """None if it is not a date, or could be two. `language` settles 03/04/2024; `zone` is for a time that has none."""
    if not text or len(text := " ".join(text.split())) > _LONGEST:
        return None
    with suppress(ValueError, OverflowError, KeyError, OSError):
        try:
            found = datetime.fromisoformat(text)
        except ValueError:
            if named := _IANA_ZONE.search(text):
                text, zone = text[: named.start()], ZoneInfo(named[1])
            elif "heure de paris" in text.lower():
                zone = ZoneInfo("Europe/Paris")
            found = _spelt_out(text, language)
        return instant(found.replace(tzinfo=found.tzinfo or zone).astimezone(UTC))
    return None


def _spelt_out(text: str, language: str | None) -> datetime:
    text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.lower().replace("−", "-")))
    text = re.sub(r"\(.*\)", lambda note: re.sub(r"\d", "", note[0]), text)
    for miswritten, meant in _MISWRITTEN:
        text = miswritten.sub(meant, text)
    if (clock := _CLOCK.search(text)) is None:
        return datetime(*_day(text, language))  # noqa: DTZ001
    hour, minute, second = (int(clock[part] or 0) for part in ("hour", "minute", "second"))
    if clock["half"] and hour <= 12:
        hour = hour % 12 + 12 * (clock["half"] == "p")
    before, after = text[: clock.start()], text[clock.end() :]
    midnight = datetime(*_day(f"{before} {after}", language), tzinfo=_zone(clock, after))
    if hour > 24 or minute > 59 or second > 60:
        raise ValueError(text)
    return midnight + timedelta(hours=hour, minutes=minute, seconds=second + float(f"0.{clock['fraction'] or 0}"))


def _zone(clock: re.Match[str], after: str) -> tzinfo | None:
    if clock["sign"]:
        ahead = timedelta(hours=int(clock["ahead"]), minutes=int(clock["ahead_minutes"] or 0))
        return timezone(ahead if clock["sign"] == "+" else -ahead)
    return next((_ZONES[word] for word in re.findall("[a-z]+", after) if word in _ZONES), None)


def _day(text: str, language: str | None) -> tuple[int, int, int]:
    numbers = re.findall(r"\d+", text)
    # The last, since "mar." before it is a Tuesday.
    months = [_MONTHS[word] for word in re.findall("[a-z]+", text) if word in _MONTHS][-1:]
    match numbers, months:
        case [year, month, day], _ if len(year) == 4:
            return int(year), int(month), int(day)
        case [first, second, year], _ if re.search(r"\d[-/.]\d+[-/.]\d", text):
            return _year(year), *_month_and_day(int(first), int(second), "." in text, language)
        case [year, day], [named] if len(year) == 4:
            return int(year), named, int(day)
        case [day, year], [named]:
            return _year(year), named, int(day)
    raise ValueError(text)


def _month_and_day(first: int, second: int, is_dotted: bool, language: str | None) -> tuple[int, int]:
    if second > 12 or first == second or (first <= 12 and language == "en-us"):
        return first, second
    if first > 12 or is_dotted or language not in (None, "en"):
        return second, first
    raise ValueError("either could be the month")


def _year(digits: str) -> int:
    """Two digits are read as RFC 2822 says."""
    if len(digits) not in (2, 4):
        raise ValueError(digits)
    return int(digits) + (0 if len(digits) == 4 else 2000 if int(digits) < 50 else 1900)
