"""What the profiles of the pipeline's objects have in common."""

import re
from collections.abc import Sequence
from datetime import date

from waves.site import Site

LONGEST_TEXT = 20_000
"""Of what a search can find in one version."""


def dated(first: date, last: date) -> dict[str, Sequence[str]]:
    """The attributes of something that covers these days."""
    months = [divmod(each, 12) for each in range(12 * first.year + first.month - 1, 12 * last.year + last.month)]
    return {
        "year": [str(year) for year in range(first.year, last.year + 1)],
        "month": [f"{year}-{month + 1:02}" for year, month in months],
    }


def names_a_customer(site: Site, text: str) -> bool:
    """Whether a meter's id, alias or pseudonym stands in it."""
    if not site.customers:
        return False
    text = text.casefold()
    words = set(re.findall(r"\w+", text))
    meters = (sensor for sensor in site.sensors if sensor.id in site.customers)
    names = (name.casefold() for meter in meters for name in (meter.id, *meter.entry.aliases))
    return "customer/" in text or any(words.issuperset(re.findall(r"\w+", name)) and name in text for name in names)
