"""Reads time stamps. Each distinct one is parsed once, however many sensors share it."""

import re
from dataclasses import dataclass
from datetime import tzinfo
from zoneinfo import ZoneInfo

import duckdb
import numpy as np
import pandas as pd

from waves.database import sql
from waves.errors import InputError
from waves.timeline import FIRST_DAY, LAST_DAY

# DuckDB runs these too, so they keep to what RE2 and Python have in common.
_DATE = r"(\d{4}|\d{1,2})[-/.](\d{1,2})[-/.](\d{4}|\d{1,2})"
_TIME = r"(\d{1,2})[:h](\d\d)(?::(\d\d)(?:[.,](\d+))?)?\s*([ap]m)?\s*(z|utc|gmt|cest|cet|[-+]\d\d(?::?\d\d)?)?"
_STAMP = rf"^{_DATE}(?:,?[t\s]+{_TIME})?$"


def looks_like_date(cell: str) -> bool:
    return bool(re.match(_STAMP, cell.lower()))


def looks_like_time_of_day(cell: str) -> bool:
    return bool(re.fullmatch(_TIME, cell.lower()))


def looks_like_serial(cell: str) -> bool:
    """Seconds or milliseconds since 1970."""
    return bool(re.fullmatch(r"\d{9,10}(\d{3})?(\.0+)?", cell))


def has_time_of_day(cell: str) -> bool:
    """Spreadsheets write a date alone as its midnight, which therefore does not count."""
    match = re.match(_STAMP, cell.lower())
    return bool(match and match[4] and (int(match[4]) or int(match[5])))


@dataclass(frozen=True)
class Stamps:
    table: pd.DataFrame
    """For each `stamp`: its local `day`, the `early` and `late` instants that it can mean, or its `problem`."""
    date_order: str | None
    """The site's setting, if it was needed."""

    @property
    def has_repeated_hour(self) -> bool:
        return bool((self.table["early"] < self.table["late"]).any())


def read_stamps(
    db: duckdb.DuckDBPyConnection, written_in: tzinfo, site_zone: ZoneInfo, date_order: str | None
) -> Stamps:
    """Parse the column `stamp` of the view `dated_rows`."""
    db.execute(f"CREATE OR REPLACE TEMP TABLE stamp_parts AS {sql('ingest/stamp_parts')}", {"pattern": _STAMP})
    order, from_setting = _date_order(db, date_order)
    parsed = db.execute(sql("ingest/stamps"), {"day_first": order == "dmy"}).df()

    # No zone has three offsets in a year. The second hour of "08:00-09:00" does.
    behind = parsed[parsed["offset_minutes"].fillna(0) < 0]
    if behind["offset_minutes"].nunique() > 2:
        stamp = behind["stamp"].min()
        cause = f'"{stamp}" seems to be a range of hours. Give one time for each reading.'
        raise InputError(cause, line=_first_line(db, stamp))
    naive = pd.DatetimeIndex(parsed["wall_clock"])
    fixed = (naive - pd.to_timedelta(parsed["offset_minutes"].astype(float), unit="min").to_numpy()).tz_localize("UTC")
    # A local time has two readings when the clocks go back, and none when they go forward.
    summer, winter = (
        naive.tz_localize(written_in, ambiguous=np.full(len(naive), dst), nonexistent="NaT")
        .tz_convert("UTC")
        .where(fixed.isna(), fixed)
        for dst in (True, False)
    )
    early, late = summer.where(summer <= winter, winter), winter.where(summer <= winter, summer)
    day = early.tz_convert(site_zone).tz_localize(None).normalize()
    problems = {
        "is not a date and time. Write it as 2024-01-15 08:00.": naive.isna(),
        f"does not exist in {written_in}, where the clocks skip it. Check timezone in site.toml.": early.isna(),
        f"is not between {FIRST_DAY} and {LAST_DAY}. Check the logger's clock.": (day < pd.Timestamp(FIRST_DAY))
        | (day > pd.Timestamp(LAST_DAY)),
    }
    problem = pd.array(np.select(list(problems.values()), list(problems), ""), dtype="string")
    table = pd.DataFrame(
        {"stamp": parsed["stamp"].astype("string"), "day": day, "early": early, "late": late, "problem": problem}
    )
    return Stamps(table, order if from_setting else None)


def _date_order(db: duckdb.DuckDBPyConnection, setting: str | None) -> tuple[str, bool]:
    """The order of day and month, and whether the setting decided it. A file's own dates overrule the setting."""
    day_first, month_first, open_stamp = db.execute(sql("ingest/date_order")).fetchall()[0]
    shown = "dmy" if day_first >= month_first else "mdy"
    # One odd date among many is a typing mistake, not evidence.
    if setting and open_stamp and abs(day_first - month_first) <= 1:
        return setting, True
    if day_first != month_first or not open_stamp:
        return shown, False
    cause = f'"{open_stamp}" could have its day or its month first. Set date_order = "dmy" or "mdy" in site.toml.'
    raise InputError(cause, line=_first_line(db, open_stamp))


def _first_line(db: duckdb.DuckDBPyConnection, stamp: str) -> int:
    return int(db.execute("SELECT min(line) FROM dated_rows WHERE stamp = ?", [stamp]).fetchall()[0][0])
