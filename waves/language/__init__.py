"""Words, numbers and dates in the site's language."""

import json
import math
import tomllib
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any

from waves.timeline import Calendar, Instant

LANGUAGES = {"en": "English", "fr": "Français"}
_UNKNOWN = "–"


@cache
def phrases(code: str) -> dict[str, Any]:
    """A language is a folder, with a file for each subject."""
    files = sorted((Path(__file__).parent / code).glob("*.toml"))
    return {key: phrase for file in files for key, phrase in tomllib.loads(file.read_text("utf-8")).items()}


class Language:
    def __init__(self, code: str, calendar: Calendar) -> None:
        self.code = code
        self._calendar = calendar
        self._words = phrases(code)

    def __call__(self, key: str, /, **values: object) -> str:
        """A phrase with two forms has the first for n = 1."""
        phrase = self._words[key]
        return str(phrase if isinstance(phrase, str) else phrase[values["n"] != 1]).format(**values)

    def __contains__(self, key: str) -> bool:
        return key in self._words

    def evidence(self, stored: str) -> str:
        """The sentences for what `waves.results.evidence` gave."""
        figures = json.loads(stored)
        keys = figures.pop("phrases")
        for name, value in figures.items():
            if name.endswith("_at"):
                figures[name] = self.time(value)
            elif isinstance(value, float):
                figures[name] = self.number(value)
        # The journal keeps an alert for longer than a release keeps a phrase.
        return " ".join(self(key, **figures) for key in keys if key in self)

    def money(self, amount: float, currency: str) -> str:
        figure = self.number(amount, 0 if amount >= 10 else 2)
        return self("money_code" if currency[-1].isalpha() else "money", amount=figure, currency=currency)

    def number(self, value: float | None, decimals: int | None = None, sign: bool = False) -> str:
        if value is None or not math.isfinite(value):
            return _UNKNOWN
        if decimals is None:
            decimals = 0 if abs(value) >= 100 else 1 if abs(value) >= 2 else 2
        text = f"{value:{'+' if sign else ''}z,.{decimals}f}"
        return text.translate(str.maketrans({",": self._words["thousands"], ".": self._words["decimal"], "-": "−"}))

    def percent(self, share: float) -> str:
        """Rounded down, so that nearly all never reads as all."""
        return self("percent", value=math.floor(100 * share + 1e-9))

    def long_day(self, day: date) -> str:
        return f"{self._words['weekdays'][day.weekday()]} {day.day} {self._words['months'][day.month - 1]} {day.year}"

    def month(self, day: date) -> str:
        return f"{self._words['months'][day.month - 1]} {day.year}"

    def short_day(self, day: date) -> str:
        return f"{day.day} {self._words['short_months'][day.month - 1]}"

    def hour(self, at: Instant) -> str:
        return f"{self._calendar.local(at):%H:%M}"

    def time(self, at: Instant) -> str:
        local = self._calendar.local(at)
        return f"{self.short_day(local.date())} {local.year}, {local:%H:%M}"

    def iso(self, at: Instant) -> str:
        return self._calendar.local(at).isoformat()
