"""Turns a column of RDF terms into plain values, with a site's sensors and sectors under their own names."""

from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from waves.adapter.cells import TEXT
from waves.rdf.identifiers import Identifiers
from waves.rdf.terms import TIMES, Kind, parse_terms
from waves.rdf.vocabulary import XSD

_LITERAL = r'(?s)^"(?P<text>.*)"(?:\^\^<(?P<datatype>[^<>"]*)>|@[-\w]+)?$'
_INTEGERS = "integer long int short byte nonNegativeInteger positiveInteger unsignedLong unsignedInt"


def plain_column(values: pa.Array, kind: Kind, ids: Identifiers | None, zone: ZoneInfo) -> pa.Array:
    """Its type depends on the kind alone. Terms of any type give a union."""
    time = pa.timestamp("us", zone.key)
    values = values.cast(kind.arrow)
    if kind is Kind.TERM:
        return _mixed(values, ids, time)
    if kind is Kind.IRI:
        return _names(values.cast(TEXT), ids)
    return values.cast(time) if kind in TIMES else values


def _mixed(terms: pa.Array, ids: Identifiers | None, time: pa.DataType) -> pa.Array:
    """A literal that no other member can hold is its text. A blank node or a triple stays as N-Triples has it."""
    literals = pc.extract_regex(terms, _LITERAL)
    text, datatype = (pc.struct_field(literals, name) for name in ("text", "datatype"))

    def valid(datatypes: str, spelling: str) -> pa.Array:
        is_one = pc.is_in(datatype, pa.array([XSD.iri + each for each in datatypes.split()], TEXT))
        candidates = pc.if_else(is_one, text, None)
        return pc.if_else(pc.match_substring_regex(candidates, f"^({spelling})$"), pc.ascii_ltrim(text, "+"), None)

    iris = pc.if_else(pc.match_substring_regex(terms, "^<[^<]"), pc.utf8_slice_codeunits(terms, 1, -1), None)
    stamps = valid("dateTime", r"[1-8]\d{3}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,6})?(Z|[+-]\d\d:\d\d)").to_pandas()
    members = {
        "text": pc.coalesce(_names(iris, ids), _unescaped(text), terms),
        "integer": valid(_INTEGERS, r"[+-]?\d{1,18}").cast(pa.int64()),
        "double": valid("double float decimal", r"[+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|INF)|NaN").cast(pa.float64()),
        "boolean": valid("boolean", "true|false|1|0").cast(pa.bool_()),
        "time": pa.array(pd.to_datetime(stamps, errors="coerce", utc=True, format="ISO8601")).cast(time),
    }
    codes = np.zeros(len(terms), np.int8)
    for code, member in enumerate(members.values()):
        codes[member.is_valid().to_numpy(zero_copy_only=False)] = code
    return pa.UnionArray.from_sparse(pa.array(codes), list(members.values()), list(members))


def _unescaped(text: pa.Array) -> pa.Array:
    distinct = pc.if_else(pc.match_substring(text, "\\"), text, None).dictionary_encode()
    literals = parse_terms(f'"{each}"' for each in distinct.dictionary.to_pylist())
    return pc.coalesce(pa.array([each.value for each in literals], TEXT).take(distinct.indices), text)


def _names(iris: pa.Array, ids: Identifiers | None) -> pa.Array:
    if ids is None:
        return iris
    ours = {kind: pc.if_else(pc.starts_with(iris, ids.prefix(kind)), iris, None) for kind in ("sensor", "sector")}
    return pc.coalesce(*(ids.names(kind, pa.chunked_array([each])).cast(TEXT) for kind, each in ours.items()), iris)
