"""Writes JSON, JSON Lines and XML: a record for each row, on a line of its own."""

import json
import re
from collections.abc import Iterable
from typing import BinaryIO
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc

from waves.adapter.cells import by_type, escaped, is_number, is_text, joined, texts
from waves.rdf.terms import concatenate

_CONTROLS = "".join(map(chr, range(32)))
# Some readers of lines also end one at the last three.
_JSON_ESCAPES = {each: json.dumps(each)[1:-1] for each in '\\"' + _CONTROLS + "\x85\u2028\u2029"}
# XML has no way to hold most controls, even as references. Spreadsheets and SQL/XML write them so.
_XML_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"} | {
    each: f"&#{ord(each)};" if each in "\t\n\r" else f"_x{ord(each):04X}_" for each in _CONTROLS + "\ufffe\uffff"
}
_NOT_IN_A_NAME = re.compile(r"^[-.0-9]|[^-.0-9A-Z_a-zÀ-ÖØ-öø-ÿ]")


def write_json(names: list[str], batches: Iterable[list[pa.Array]], output: BinaryIO, zone: ZoneInfo) -> None:
    output.write(b"[")
    for number, columns in enumerate(batches):
        output.write(joined(concatenate(",\n", _objects(names, columns, zone)))[0 if number else 1 :])
    output.write(b"\n]\n")


def write_json_lines(names: list[str], batches: Iterable[list[pa.Array]], output: BinaryIO, zone: ZoneInfo) -> None:
    for columns in batches:
        output.write(joined(concatenate(_objects(names, columns, zone), "\n")))


def write_xml(names: list[str], batches: Iterable[list[pa.Array]], output: BinaryIO, zone: ZoneInfo) -> None:
    """A null has no element."""
    tags = [_NOT_IN_A_NAME.sub(lambda found: f"_x{ord(found[0]):04X}_", name) or "_" for name in names]
    output.write(b'<?xml version="1.0" encoding="UTF-8"?>\n<rows>\n')
    for columns in batches:
        cells = (by_type(column, lambda values: _xml_cells(values, zone)) for column in columns)
        elements = (
            concatenate(f"<{tag}>", each, f"</{tag}>").fill_null("") for tag, each in zip(tags, cells, strict=True)
        )
        output.write(joined(concatenate("  <row>", *elements, "</row>\n")))
    output.write(b"</rows>\n")


def json_strings(spelt: pa.Array) -> pa.Array:
    return concatenate('"', escaped(spelt, _JSON_ESCAPES), '"')


def _objects(names: list[str], columns: list[pa.Array], zone: ZoneInfo) -> pa.Array:
    parts: list[str | pa.Array] = []
    for name, column in zip(names, columns, strict=True):
        parts += [", " if parts else "{", json.dumps(name, ensure_ascii=False) + ": "]
        parts += [by_type(column, lambda values: _json_cells(values, zone)).fill_null("null")]
    return concatenate(*parts, "}")


def _json_cells(values: pa.Array, zone: ZoneInfo) -> pa.Array:
    spelt = texts(values, zone)
    if pa.types.is_floating(values.type):
        return pc.if_else(pc.is_finite(values), spelt, concatenate('"', spelt, '"'))
    return spelt if is_number(values) or pa.types.is_boolean(values.type) else json_strings(spelt)


def _xml_cells(values: pa.Array, zone: ZoneInfo) -> pa.Array:
    return escaped(texts(values, zone), _XML_ESCAPES) if is_text(values) else texts(values, zone)
