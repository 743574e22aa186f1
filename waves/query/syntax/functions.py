"""The functions that a query may call, and how many arguments each takes."""

import re

from waves.query.algebra import Call, Var
from waves.rdf.vocabulary import WAVES, XSD
from waves.text import did_you_mean

TRIPLE_TIMESTAMP = "http://larkc.eu/csparql/sparql/jena/ext#timestamp"
"""The C-SPARQL engine's: the time of a triple, in milliseconds since 1970."""

_ANY = range(1_000_000)
_CASTS = "string boolean integer decimal float double dateTime date time duration dayTimeDuration yearMonthDuration"
_ONE = """
    STR LANG DATATYPE BOUND IRI URI ABS CEIL FLOOR ROUND STRLEN UCASE LCASE ENCODE_FOR_URI YEAR MONTH DAY HOURS MINUTES
    SECONDS TIMEZONE TZ MD5 SHA1 SHA256 SHA384 SHA512 ISIRI ISURI ISBLANK ISLITERAL ISNUMERIC"""
_TWO = "LANGMATCHES CONTAINS STRSTARTS STRENDS STRBEFORE STRAFTER STRLANG STRDT SAMETERM"
ARITIES: dict[str, range | tuple[int, ...]] = {
    **dict.fromkeys(("RAND", "NOW", "UUID", "STRUUID", WAVES.windowStart.value, WAVES.windowEnd.value), (0,)),
    **dict.fromkeys((*_ONE.split(), WAVES.localTime.value, WAVES.seconds.value), (1,)),
    **dict.fromkeys((XSD[name].value for name in _CASTS.split()), (1,)),
    **dict.fromkeys(_TWO.split(), (2,)),
    **dict.fromkeys(("IF", TRIPLE_TIMESTAMP), (3,)),
    **dict.fromkeys(("SUBSTR", "REGEX"), (2, 3)),
    **dict.fromkeys(("CONCAT", "COALESCE"), _ANY),
    "BNODE": (0, 1),
    "REPLACE": (3, 4),
    "TIMESTAMP": (1, 2),
}


def check_call(call: Call) -> str | None:
    """What is wrong with a call, if anything. An unknown IRI is valid SPARQL, and is refused only by the planner."""
    name = call.function
    if name not in ARITIES:
        return None if ":" in name else unknown_function(name)
    if len(call.arguments) not in ARITIES[name]:
        return f"{name} takes {' or '.join(map(str, ARITIES[name]))} argument{'' if ARITIES[name] == (1,) else 's'}."
    if name in ("BOUND", "TIMESTAMP") and not isinstance(call.arguments[0], Var):
        return f"{name} takes a variable."
    return None


def unknown_function(name: str) -> str:
    hint = did_you_mean(name, ARITIES) if name.startswith(WAVES.iri) else ""
    return f"there is no function {name}.{hint or did_you_mean(re.split('[/#]', name)[-1].upper(), ARITIES)}"
