"""What a heading says of its column, in English or French."""

import re
import unicodedata

from waves.site.tags import split_unit
from waves.site.units import is_unit

# A heading of several words takes the first of these roles that it names: "Flow validity" is a quality.
_WORDS = {
    "quality": "quality flag validity valid status opcquality qc qualite validite statut etat methode",
    "unit": "unit units uom eu unite",
    "zone": "timezone tz offset fuseau",
    "time": "time timestamp datetime date hour day ts epoch horodatage horodate heure jour temps instant stamp utctime",
    "value": "value val valeur reading measurement mesure flow debit pressure pression level niveau volume index",
    "sensor": "sensor tag tagname meter id name point dma capteur compteur mnemonique variable nom site station logger",
    "parameter": "parameter parametre measure metric channel voie grandeur property type",
}
_ROLES = {role: set(words.split()) for role, words in _WORDS.items()}
MEASURE_WORDS = {
    word: measure
    for measure, french in (("flow", "debit"), ("pressure", "pression"), ("level", "niveau"))
    for word in (measure, french)
}
_ANSWERS = {"good", "estimated", "estime", "questionable", "suspect", "bad", "invalid"}
_FILLERS = {"of", "de", "du", "la", "et", "and", "local", "locale", "utc", "gmt", "tu"}


def _spaced(heading: str) -> str:
    plain = unicodedata.normalize("NFKD", heading.replace("−", "-")).encode("ascii", "ignore").decode()
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", plain).lower()


def words_of(heading: str) -> set[str]:
    return set(re.findall(r"[a-z]+", _spaced(heading).replace("time zone", "timezone")))


def role_of(heading: str) -> str | None:
    words = words_of(heading)
    # With a name or a number after it, Q is a flow.
    if re.fullmatch(r"(?i)(.*[\s_])?q", heading) or (len(words - {"is"}) == 1 and words & _ANSWERS):
        return "quality"
    # "reading_id" numbers something, and "meter_id" names a sensor. Neither is a value or a unit.
    if "id" in words:
        return "sensor" if words <= _ROLES["sensor"] else None
    return next((role for role, names in _ROLES.items() if words & names), None)


def says_only(role: str, heading: str) -> bool:
    """Whether it is "Date" and not "Export date", or "Level (m)" and not "Battery level"."""
    words = words_of(re.sub(r"[(\[].*", "", split_unit(heading)[0])) - _FILLERS
    return bool(words) and words <= _ROLES[role]


def unit_in(heading: str) -> str:
    """That of a column of values, as in "Flow (L/s)" or "volumeLitres". It may be one that WAVES does not know."""
    if known := split_unit(heading)[1]:
        return known
    bracketed = re.search(r"[(\[]([^()\[\]]*[/³3][^()\[\]]*|[CH]CF|AF|MG)[)\]]", heading)
    last = re.split(r"[\s_]+|(?<=[a-z])(?=[A-Z])", heading)[-1]
    return bracketed[1] if bracketed else last if last.lower() not in ("m", "c") and is_unit(last) else ""
