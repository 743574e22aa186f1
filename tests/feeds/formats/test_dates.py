from datetime import datetime

import pytest

from waves.feeds.formats.dates import parse_date
from waves.timeline import instant


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Mon, 15 Jan 2024 10:30:00 GMT", "2024-01-15T10:30Z"),
        ("Mon, 15 Jan 2024 10:30:00 CET", "2024-01-15T09:30Z"),
        ("Mon, 15 Jul 2024 10:30:00 CEST", "2024-07-15T08:30Z"),
        ("Mon, 15 Jan 24 10:30 EST", "2024-01-15T15:30Z"),
        ("Mon, 15 Jan 2024 10:30:00 -0330", "2024-01-15T14:00Z"),
        ("Mon, 15 Jul 2024 10:30:00 Europe/Paris", "2024-07-15T08:30Z"),
        ("Mon Jan 15 2024 10:30:00 GMT+0100 (Central European Standard Time)", "2024-01-15T09:30Z"),
        ("Mon Jan 15 10:30:00 CET 2024", "2024-01-15T09:30Z"),
        ("Monday, 15-Jan-24 10:30:00 UT", "2024-01-15T10:30Z"),
        ("03 Apr 02 1500 GMT", "2002-04-03T15:00Z"),
        ("03 Apr 2002 GMT", "2002-04-03T00:00Z"),
        ("January 15th, 2024 at 12:05 a.m.", "2024-01-15T00:05Z"),
        ("Sat, Dec 16 2023 02:02:33 PM", "2023-12-16T14:02:33Z"),
        ("mar., 15 févr. 2022 à 10h30 CET", "2022-02-15T09:30Z"),
        ("mar, 15 mars 2022 10:30:00 +0100", "2022-03-15T09:30Z"),
        ("Jeudi 1er août 2024 à 9h", "2024-08-01T09:00Z"),
        ("lun., 01 juil. 2024 08:00:00 +0200", "2024-07-01T06:00Z"),
        ("15 DÉCEMBRE 2023 - 18 h 05", "2023-12-15T18:05Z"),
        ("Di, 5. März 2024 10:30 Uhr MEZ", "2024-03-05T09:30Z"),
        ("martes, 9 de enero de 2024 10:30", "2024-01-09T10:30Z"),
        ("Seg, 24 Set 2018 19:42:40 -0300", "2018-09-24T22:42:40Z"),
        ("2024-01-15T10:30:00.25+01:00", "2024-01-15T09:30:00.25Z"),
        ("2024-01-15t10:30:00z", "2024-01-15T10:30Z"),
        ("2024-01-15 10:30:00 +0100", "2024-01-15T09:30Z"),
        ("2024-01-15 10:30:00 CET", "2024-01-15T09:30Z"),
        ("2024-01-15T24:00:00Z", "2024-01-16T00:00Z"),
        ("2016/6/29", "2016-06-29T00:00Z"),
        ("2024年1月15日 10:30", "2024-01-15T10:30Z"),
        ("15/01/2024 10:30", "2024-01-15T10:30Z"),
        ("Mon, 01/15/2024 - 10:30", "2024-01-15T10:30Z"),
        ("03.04.2024", "2024-04-03T00:00Z"),
    ],
)
def test_spellings(text, expected):
    assert parse_date(text) == instant(datetime.fromisoformat(expected))


@pytest.mark.parametrize(
    "text", ["", "hier", "31 Feb 2024", "15 jui 2024", "0000-00-00 00:00:00", "1 Jan 2024 25:00", "9" * 5000, "10:30"]
)
def test_what_is_no_date(text):
    assert parse_date(text) is None


def test_the_language_settles_day_and_month():
    days = [parse_date("03/04/2024", language) for language in ("fr", "en-gb", "en-us", "en", None)]
    assert days == [parse_date("2024-04-03"), parse_date("2024-04-03"), parse_date("2024-03-04"), None, None]


@pytest.mark.parametrize(
    "text",
    ["1 août 2024 à 10h30 (heure de Paris)", "1 Aug 2024 10.30.00 +0200", "1 Aug 2024 10:30:00 0200", "20240801083000"],
)
def test_clocks_and_zones_that_are_written_amiss(text):
    assert parse_date(text) == parse_date("2024-08-01T08:30Z")
