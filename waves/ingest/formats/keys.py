"""What the key of a field says of it, in a document whose records have no header."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from waves.ingest.headings import role_of, says_only, words_of
from waves.ingest.spellings import looks_like_date
from waves.site.tags import split_unit

LONGEST_KEY = 300
_SHORT = {"t": "time", "v": "value", "y": "value", "u": "unit", "q": "quality"}
_TIME_IF_STAMP = {"x", "at", "dt", "d", "when", "index", "key", "labels", "start", "from", "created", "tm"}
_EPOCH = re.compile(r"[12]\d{9}(\d{3}){0,3}(\.\d+)?")
_WRAPPERS = """data datum donnee result row record item entry serie series point datapoint sample observation payload
    body response export field tag attribute property properties history historique releve ligne list content
    meta metadata header info metric telemetry log table"""
_CONTAINERS = set(_WRAPPERS.split())


@lru_cache(8192)
def role_in(key: str) -> str | None:
    return role_of(key[:LONGEST_KEY])


@lru_cache(8192)
def words_in(key: str) -> frozenset[str]:
    return frozenset(words_of(key[:LONGEST_KEY]))


def is_stamp(value: object) -> bool:
    text = str(value).strip() if isinstance(value, (str, int, float)) else ""
    return 6 <= len(text) < 80 and (bool(_EPOCH.fullmatch(text)) or looks_like_date(text))


def is_number(value: object) -> bool:
    if isinstance(value, str):
        return bool(re.fullmatch(r"[-+]?\d[\d., ]{0,30}([eE][-+]?\d+)?", value)) and not looks_like_date(value)
    return type(value) in (int, float)


def name_of(key: str, value: object) -> str:
    """A heading that the rest of the reader understands. Capitals are left alone: "T" may be a thermometer."""
    if key in _TIME_IF_STAMP and is_stamp(value) and (key != "index" or _is_round(value)):
        return "time"
    return _heading(key)


def _is_round(stamp: object) -> bool:
    """A meter's index in litres may have ten digits, but pandas counts milliseconds."""
    return not is_number(stamp) or len(str(stamp)) > 12


@lru_cache(8192)
def _heading(key: str) -> str:
    key = key[:LONGEST_KEY].strip()
    plain = key.lower()
    if plain in ("times", "timestamps", "dates", "datetimes", "values", "valeurs", "sensors", "qualities", "flags"):
        return plain.replace("ies", "y").removesuffix("s")
    return "unit" if kind_of(key) == "unit" else _SHORT.get(key, key)


@lru_cache(8192)
def kind_of(key: str) -> str | None:
    """The role of a key that says nothing else. "Flow 2" and "DMA 7" are sensors' names, and have none."""
    name = _SHORT.get(key, key[:LONGEST_KEY])
    role = role_of(name)
    if role is None or re.search(r"\d|^Q$", re.sub(r"[(\[].*", "", split_unit(name)[0])):
        return None
    is_value = role == "value" and bool(words_of(name) & {"value", "val", "valeur"})
    return role if is_value or says_only(role, name) else None


@lru_cache(8192)
def is_wrapper(key: str) -> bool:
    """Whether it only says that data follows, as "readings" does, and so cannot be a sensor's name."""
    if re.search(r"\d", key):
        return False
    words = [word.removesuffix("s") for word in words_in(key)]
    return all(word in _CONTAINERS or kind_of(word) or kind_of(word + "s") for word in words) or (
        len(key) == 1 and key.islower()
    )


@lru_cache(8192)
def names_sensor(key: str) -> bool:
    """Beyond doubt: "id" and "name" may be those of anything."""
    return kind_of(key) == "sensor" and bool(words_of(key) - {"id", "name", "nom"})


def has(kind: str, names: Iterable[str]) -> bool:
    return any(kind_of(name) == kind for name in names)


def has_value(names: Iterable[str]) -> bool:
    """In first place, "index" is the number of the row."""
    return any(kind_of(name) == "value" and (n or name != "index") for n, name in enumerate(names))


def time_fields(fields: Mapping[str, object]) -> dict[str, object]:
    """Those named as the time, or failing that the first that holds a date."""
    named = {name: value for name, value in fields.items() if kind_of(name) == "time"}
    for name, value in () if named else fields.items():
        if kind_of(name) is None and is_stamp(value) and (role_in(name) == "time" or not is_number(value)):
            return {name: value}
    return named


def put(fields: dict[str, object], name: str, value: object, owner: str = "") -> None:
    """Add a field, under another name if its own is taken."""
    if name in fields:
        name = f"{owner} {name}".strip()[:LONGEST_KEY]
    if name in fields:
        name = f"{name} #{len(fields) + 1}"
    fields[name] = value
