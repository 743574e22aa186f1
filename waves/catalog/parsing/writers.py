"""Writes the forms that depend on a file's bytes alone. The same bytes always give the same form."""

import csv
import io
import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, BinaryIO
from urllib.parse import quote
from zoneinfo import ZoneInfo

from waves.catalog.parsing.source import Source
from waves.catalog.parsing.words import bag_of_words, count_words

if TYPE_CHECKING:
    from pyoxigraph import Triple

    from waves.catalog.parsing.tables import Table

SAMPLED_ROWS = 100
_CSVW = "http://www.w3.org/ns/csvw#"


def write_text(source: Source, output: BinaryIO) -> None:
    output.writelines(piece.encode(errors="replace") for piece in source.text())


def write_words(source: Source, output: BinaryIO) -> None:
    text = io.StringIO()
    rows = [("word", "count"), *bag_of_words(count_words("".join(source.text())))]
    csv.writer(text, lineterminator="\n").writerows(rows)
    output.write(text.getvalue().encode())


def write_thumbnail(source: Source, output: BinaryIO) -> None:
    from waves.catalog.parsing import images

    images.write_thumbnail(source.unpacked()[0].path, output)


def write_schema(source: Source, output: BinaryIO) -> None:
    from waves.catalog.parsing.statistics import summarise

    tables = [summarise(table)[0].model_dump(exclude={"first"}, exclude_none=True) for table in source.tables()]
    output.write(json.dumps({"tables": tables}, indent=2, ensure_ascii=False).encode() + b"\n")


def write_sample(source: Source, output: BinaryIO) -> None:
    """Of the first table. Each row draws a number, and the lowest are kept, in the file's order."""
    import numpy as np
    import pyarrow as pa

    from waves.adapter import write_table
    from waves.forms import Form

    table, chance = source.tables()[0], np.random.default_rng(0)
    kept, draws = pa.schema(dict.fromkeys(table.columns, pa.string())).empty_table(), np.empty(0)
    for batch in table.batches():
        draws = np.append(draws, chance.random(len(batch)))
        lowest = np.sort(np.argsort(draws)[:SAMPLED_ROWS])
        kept, draws = pa.concat_tables([kept, batch]).take(lowest), draws[lowest]
    write_table(kept.to_reader(), Form(), output, ZoneInfo("UTC"))


def write_rdf(base: str, source: Source, output: BinaryIO) -> None:
    from pyoxigraph import RdfFormat, serialize

    tables = source.tables()
    triples = (each for n, table in enumerate(tables, 1) for each in _triples(table, base, f"{base}table-{n}"))
    prefixes = {"": f"{base}column-", "csvw": _CSVW, "xsd": "http://www.w3.org/2001/XMLSchema#"}
    serialize(triples, output, RdfFormat.TURTLE, prefixes=prefixes)


def _triples(table: "Table", base: str, iri: str) -> Iterator["Triple"]:
    """A row is a subject and a column a property, as in the minimal mode of the W3C's CSV to RDF."""
    from pyoxigraph import Literal, NamedNode, Triple

    from waves.catalog.parsing.statistics import numbers_in, summarise
    from waves.rdf.vocabulary import DCT, RDF, RDFS

    types = {column.name: column.type for column in summarise(table)[0].columns}
    properties = [NamedNode(f"{base}column-{quote(name, safe='')}") for name in table.columns]
    yield Triple(NamedNode(iri), RDF.type, NamedNode(_CSVW + "Table"))
    if table.name:
        yield Triple(NamedNode(iri), RDFS.label, Literal(table.name))
    yield from (Triple(each, RDFS.label, Literal(name)) for each, name in zip(properties, table.columns, strict=True))
    number = 0
    for batch in table.batches():
        columns = [batch[name].to_pylist() for name in table.columns]
        for cells, name in zip(columns, table.columns, strict=True):
            if kind := {"integer": int, "number": float}.get(types[name]):
                numbers = numbers_in(batch[name].combine_chunks().fill_null(""), table.decimal_mark)
                for row, value in enumerate(numbers.values.tolist() if numbers else ()):
                    if value == value:
                        cells[row] = kind(value) if value.is_integer() else value
        for cells in map(list, zip(*columns, strict=True)):
            subject = NamedNode(f"{iri}-row-{(number := number + 1)}")
            yield Triple(subject, DCT.isPartOf, NamedNode(iri))
            pairs = zip(properties, cells, strict=True)
            yield from (Triple(subject, each, Literal(cell)) for each, cell in pairs if cell is not None)
