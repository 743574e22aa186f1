"""Units as utilities write them, and their conversion to the stored ones."""

import re
import unicodedata
from dataclasses import dataclass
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

# Exports ignore case, which pint does not, and have spellings of their own.
_SPELLINGS = {
    **{name.lower(): name for name in ("L", "kL", "hL", "Pa", "hPa", "kPa", "MPa", "degC", "degF", "K")},
    **{name: name[:-1] + "**3" for name in ("m3", "dm3", "ft3")},
    **dict.fromkeys(("d", "j", "jour"), "day"),
    **dict.fromkeys(("mce", "mh2o", "mwc"), "mH2O"),
    "ml": "megaliter",
    "°c": "degC",
    "°f": "degF",
    "bars": "bar",
    "barg": "bar",
    "lps": "L/s",
    "cmh": "m**3/h",
    "m3h": "m**3/h",
    "gpm": "gallon/minute",
    "mgd": "megagallon/day",
    "cfs": "ft**3/s",
    "ppm": "mg/L",
}
# pint evaluates arithmetic, so it is only shown one word, or one word per another.
_UNIT = re.compile(r"([°μa-z][a-z0-9]{0,11})(?:/([a-z][a-z0-9]{0,11}))?")


@dataclass(frozen=True)
class Conversion:
    scale: float = 1.0
    offset: float = 0.0


@cache
def conversion(unit: str, measure: Measure) -> Conversion | None:
    """How to store values written in `unit`, or None if it is not a unit of that measure."""
    if unit == STORED_UNITS[measure]:
        return Conversion()
    source, stored = _parse(unit), _parse(STORED_UNITS[measure])
    if source is None:
        return None
    registry = _registry()
    if measure == "pressure" and source.is_compatible_with("m"):
        source = source * registry.Unit("mH2O / m")
    if not source.is_compatible_with(stored):
        return None
    zero, one = (float(registry.Quantity(value, source).to(stored).magnitude) for value in (0.0, 1.0))
    return Conversion(float(f"{one - zero:.15g}"), float(f"{zero:.15g}"))


def is_unit(text: str) -> bool:
    """Whether some sensor could report in it: "L/s" is one, the "min" of "P1 (min)" is not."""
    return any(conversion(text, measure) for measure in STORED_UNITS)


def _parse(unit: str) -> Any:
    import pint

    match = _UNIT.fullmatch(re.sub(r"[\s^]", "", unicodedata.normalize("NFKC", unit).lower()))
    if not match:
        return None
    try:
        return _registry().Unit("/".join(f"({_SPELLINGS.get(word, word)})" for word in match.groups() if word))
    except (pint.PintError, ValueError):
        return None


@cache
def _registry() -> Any:
    # Loading pint takes half a second, which a site in stored units never pays.
    import pint

    return pint.UnitRegistry()
