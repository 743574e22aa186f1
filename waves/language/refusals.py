"""Errors are raised in English. Those that a person meets in the console are translated, as gettext would."""

import re
from functools import cache

from waves.language import phrases

# Matching takes more than linear time, and a refusal may quote what was sent.
_LONGEST = 400


def translated(refusal: str, code: str, family: str = "refusal") -> str:
    """As it is, if it has no translation."""
    if code != "en" and len(refusal) <= _LONGEST:
        for key, pattern in _patterns(family).items():
            if found := pattern.fullmatch(refusal):
                return str(phrases(code)[key]).format(**found.groupdict())
    return refusal


@cache
def _patterns(family: str) -> dict[str, re.Pattern[str]]:
    return {key: _pattern(phrase) for key, phrase in phrases("en").items() if key.startswith(f"{family}_")}


def _pattern(phrase: str) -> re.Pattern[str]:
    blanks = re.sub(r"\\{(\w+)\\}", r"(?P<\1>.+?)", re.escape(phrase))
    return re.compile(blanks.replace(r"\{\}", ".+?"))
