"""Reads the words and literals of a statement, and says which were possible when one is wrong."""

import re
from collections.abc import Mapping
from datetime import UTC, date, datetime, time
from typing import TypeVar, get_args

from lark import Token

from waves.errors import InputError
from waves.feeds.algebra import Date, FieldName, Position
from waves.feeds.language.statements import Format, OutputKind, SourceKind
from waves.text import did_you_mean
from waves.timeline import DAY, HOUR, MINUTE, SECOND, instant

Meaning = TypeVar("Meaning")

LONGEST_NAME = 100
LONGEST_PERIOD = 3_660 * DAY
MOST_ITEMS = 1_000_000

FIELDS: dict[str, FieldName] = {name.upper(): name for name in get_args(FieldName)} | {"LANG": "language"}
SOURCES: dict[str, SourceKind] = {name.upper(): name for name in get_args(SourceKind)}
OUTPUTS: dict[str, OutputKind] = {name.upper(): name for name in get_args(OutputKind)} | {"MAIL": "email"}
FORMATS: dict[str, Format] = {name.upper(): name for name in get_args(Format)}
UNITS = {"MONTHS": 30 * DAY, "WEEKS": 7 * DAY, "DAYS": DAY, "HOURS": HOUR, "MINUTES": MINUTE, "SECONDS": SECOND}


def position(token: Token) -> Position:
    return Position(token.line or 1, token.column or 1)


def mistake(cause: str, at: Token | Position) -> InputError:
    at = position(at) if isinstance(at, Token) else at
    return InputError(cause, line=at.line, column=at.column)


def meaning(word: Token, known: Mapping[str, Meaning], what: str, advice: str = "") -> Meaning:
    for spelling in (word.upper(), f"{word.upper()}S"):
        if spelling in known:
            return known[spelling]
    hint = did_you_mean(word.upper(), known) or f" Use one of {', '.join(known)}.{advice}"
    raise mistake(f"{word[:LONGEST_NAME]} is not {what}.{hint}", word)


def name(word: Token) -> str:
    if len(word) > LONGEST_NAME:
        raise mistake(f"a name has at most {LONGEST_NAME} characters.", word)
    return str(word)


def text(string: Token) -> str:
    """A backslash escapes only a quote or another backslash, so paths and regular JSONPaths need no care."""
    if string.startswith('"""'):
        value = string[3:-3]
    else:
        value = string[1:-1] if string[0] == "“" else re.sub(rf"\\([\\{string[0]}])", r"\1", string[1:-1])
    if re.search("[\0\ud800-\udfff]", value):
        raise mistake("this text holds a byte that is not a character. Save the script as UTF-8.", string)
    return value


def filled(string: Token, what: str) -> str:
    if not (value := text(string).strip()):
        raise mistake(f"{what} is empty.", string)
    return value


def amount(number: Token, most: int) -> int:
    if not number.isdecimal():
        raise mistake("this number must be whole. Use a smaller unit.", number)
    if len(number) > 12 or not 0 < int(number) <= most:
        raise mistake(f"this number must be from 1 to {most:,}.", number)
    return int(number)


def period(number: Token | None, unit: int) -> int:
    return unit * (amount(number, LONGEST_PERIOD // unit) if number else 1)


def moment(value: str, at: Position) -> Date:
    """In UTC, unless it has an offset."""
    try:
        if len(value) == len("2010-05-29"):
            start = instant(datetime.combine(date.fromisoformat(value), time(), UTC))
            return Date(start, start + DAY)
        parsed = datetime.fromisoformat(value)
        start = instant(parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC))
    except (ValueError, OverflowError):
        raise mistake(f'{value[:40]!r} is not a date. Write "2010-05-29" or "2010-05-29T08:00+02:00".', at) from None
    return Date(start, start + 1)
