"""Units as utilities write them, and their conversion to the stored ones."""

import re
import unicodedata
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from typing import Any, Literal

Measure = Literal["flow", "pressure", "level", "index", "volume", "chlorine", "temperature"]

STORED_UNITS: dict[Measure, str] = {
    "flow": "m3/h",
    "pressure": "bar",
    "level": "m",
    "index": "m3",
    "volume": "m3",
    "chlorine": "mg/L",
    "temperature": "degC",
}
FROZEN_HOURS = {"flow": 6, "pressure": 6, "level": 12, "chlorine": 24, "temperature": 24}
"""A sensor that repeats one value for this long has frozen."""
FAILURE_CODES = (9999, 9999.9, 9999.99, 99999, 99999.9, 99999.99, 999999, 32767, 65535, -32768)
"""What loggers write for a failure, in any unit: nines, or the limit of a register."""

# pint's name for each spelling. Exports ignore case, so pint alone would read Mgal as a thousandth of a gallon.
_NAMES = {
    "m**3": "m3",
    "hm**3": "hm3",
    "dm**3": "dm3",
    "ft**3": "ft3 cf",
    "liter": "l litre litres liter liters",
    "hectoliter": "hl",
    "kiloliter": "kl",
    "megaliter": "ml",
    "gallon": "gal gallon gallons",
    "kilogallon": "kgal",
    "megagallon": "mgal",
    "second": "s sec",
    "minute": "min mn",
    "hour": "h hr hour heure",
    "day": "d j day jour",
    "m**3/hour": "m3h cmh",
    "liter/second": "lps",
    "liter/minute": "lpm",
    "gallon/minute": "gpm",
    "megaliter/day": "mld",
    "megagallon/day": "mgd",
    "ft**3/second": "cfs",
    "bar": "bar bars barg bar(g)",
    "millibar": "mbar",
    "Pa": "pa",
    "hPa": "hpa",
    "kPa": "kpa",
    "MPa": "mpa",
    "kgf/cm**2": "kgfcm2",
    "psi": "psi psig",
    "m": "m metre metres mce mh2o mwc mngf",
    "cm": "cm",
    "mm": "mm",
    "ft": "ft",
    "mg": "mg",
    "g": "g",
    "microgram": "ug μg",
    "mg/liter": "ppm",
    "degC": "degc °c c",
    "degF": "degf °f",
}
_SPELLINGS = {spelling: name for name, spellings in _NAMES.items() for spelling in spellings.split()}


@dataclass(frozen=True)
class Conversion:
    scale: float = 1.0
    offset: float = 0.0


@cache
def conversion(unit: str, measure: Measure) -> Conversion | None:
    """How to store values written in `unit`, or None if it is not a unit of that measure."""
    if _folded(unit) == _folded(STORED_UNITS[measure]):
        return Conversion()
    if (source := _parse(unit)) is None:
        return None
    registry, stored = _registry(), _parse(STORED_UNITS[measure])
    if measure == "pressure" and source.is_compatible_with("m"):
        source = source * registry.Unit("mH2O / m")
    if not source.is_compatible_with(stored):
        return None
    zero, one = (float(registry.Quantity(value, source).to(stored).magnitude) for value in (0.0, 1.0))
    return Conversion(float(f"{one - zero:.15g}"), float(f"{zero:.15g}"))


def nearest_unit(text: str, measure: Measure) -> str:
    """For a suggestion: the unit of a measure that a mistyped one may have meant, or else the stored one."""
    spellings = (*_SPELLINGS, "m3/h", "m3/d", "l/s", "l/min", "l/h", "mg/l")
    close = (each for each in get_close_matches(text.lower(), spellings) if conversion(each, measure))
    return next(close, STORED_UNITS[measure])


def is_unit(text: str) -> bool:
    """Whether some sensor could report in it: "L/s" is one, the "min" of "P1 (min)" is not."""
    is_stored = _folded(text) in map(_folded, STORED_UNITS.values())
    return is_stored or any(conversion(text, measure) for measure in STORED_UNITS)


def _folded(unit: str) -> str:
    return unicodedata.normalize("NFKC", unit).lower()


def _parse(unit: str) -> Any:
    text = re.sub(r"(?i)^kgf?/cm2$", "kgfcm2", unicodedata.normalize("NFKC", unit))
    words = re.sub(r"[\s^.]", "", re.sub(r"[\s.·]([A-Za-z]+)\^?[-−]1$", r"/\1", text)).split("/")
    names = [_SPELLINGS.get(word.lower()) for word in words]
    # A utility's "ml/d" is megalitres. Over any shorter time it is not.
    if words[0] in ("ml", "mL") and names[1:] != ["day"]:
        names[0] = "milliliter"
    if not all(names) or len(names) > 2 or (len(names) == 2 and {"degC", "degF"} & set(names)):
        return None
    return _registry().Unit("/".join(f"({name})" for name in names))


@cache
def _registry() -> Any:
    # Loading pint takes half a second, which a site in stored units never pays.
    import pint

    return pint.UnitRegistry()
