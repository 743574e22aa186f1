"""Writes CSV, with any separator, decimal mark and encoding."""

import codecs
import re
from collections.abc import Iterable
from itertools import chain
from typing import BinaryIO
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc

from waves.adapter.cells import TEXT, by_type, is_number, is_text, joined, texts
from waves.errors import InputError
from waves.forms import Form
from waves.rdf.terms import concatenate

_FORMULA = "^[-=+@\t\r]"


def write_delimited(
    names: list[str], batches: Iterable[list[pa.Array]], output: BinaryIO, zone: ZoneInfo, form: Form
) -> None:
    encoder = codecs.getincrementalencoder(form.encoding)()
    for columns in chain([[pa.array([name]) for name in names]], batches):
        cells = [by_type(column, lambda values: _cells(values, form, zone)).fill_null("") for column in columns]
        lines = pc.binary_join_element_wise(*cells, pa.scalar(form.separator, TEXT))
        # Readers skip an empty line.
        text = joined(concatenate(pc.if_else(pc.equal(lines, ""), '""', lines), "\n"))
        try:
            output.write(text if form.encoding == "utf-8" else encoder.encode(text.decode()))
        except UnicodeEncodeError as error:
            lacking = error.object[error.start]
            raise InputError(f'{form.encoding} has no "{lacking}". Add --format csv, which writes UTF-8.') from None


def _cells(values: pa.Array, form: Form, zone: ZoneInfo) -> pa.Array:
    spelt = texts(values, zone)
    if is_text(values):
        # A spreadsheet would run such a name as a formula.
        spelt = pc.if_else(pc.match_substring_regex(spelt, _FORMULA), concatenate("'", spelt), spelt)
    elif pa.types.is_boolean(values.type):
        spelt = pc.ascii_capitalize(spelt)
    elif is_number(values) and form.decimal_mark != ".":
        spelt = pc.replace_substring(spelt, ".", form.decimal_mark)
    is_special = pc.match_substring_regex(spelt, f'["\r\n{re.escape(form.separator)}]')
    if not pc.any(is_special).as_py():
        return spelt
    return pc.if_else(is_special, concatenate('"', pc.replace_substring(spelt, '"', '""'), '"'), spelt)
