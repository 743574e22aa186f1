"""Writes the files that `output` statements ask for: one day of a rule's results each."""

from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Any

import pyarrow as pa

from waves.adapter import FORMS, plain_column, write_table
from waves.files import replacing
from waves.filters import FilterGraph
from waves.filters.language.statements import Output
from waves.filters.rules import Rule
from waves.lake import Days, Lake
from waves.query.plan import answers_of
from waves.query.printing import stream_text
from waves.rdf.mapping import Column
from waves.rdf.terms import Kind
from waves.rdf.vocabulary import WAVES
from waves.results import END, START, conform


def write_outputs(lake: Lake, graph: FilterGraph, first: date, last: date) -> None:
    """For these days, and anew for each earlier one that has outputs and has since been redone."""
    outputs = [each for each in graph.statements.values() if isinstance(each, Output)]
    for day, inputs in Days(lake).committed().items() if outputs else ():
        stamp = lake.site.var / "outputs" / str(day) / ".lineage"
        if first <= day <= last or (stamp.exists() and stamp.read_text() != inputs.lineage):
            _write_day(lake, graph, outputs, day, stamp.parent)
            with replacing(stamp) as draft:
                draft.write_text(inputs.lineage)


def _write_day(lake: Lake, graph: FilterGraph, outputs: list[Output], day: date, folder: Path) -> None:
    span, failed = graph.calendar.span(day), Days(lake).failures(day)
    for output in outputs:
        rule, path = graph.rules[output.input.key], folder / output.file.text
        if rule.name in failed:
            # An empty file would say that nothing was found.
            path.unlink(missing_ok=True)
            continue
        parts = (conform(part, rule.plan.schema) for part in Days(lake).results(rule.table, span))
        results = pa.concat_tables([rule.plan.schema.empty_table(), *parts])
        with replacing(path) as draft, draft.open("wb") as file:
            if path.suffix in (".nq", ".jsonl"):
                query = rule.plan.query if path.suffix == ".nq" else rule.plan.query.as_select()
                texts = stream_text(query, [answers_of(rule.plan, span, results)], graph.calendar, rule.plan.output)
                file.writelines(map(str.encode, texts))
            else:
                rows = plain_table(graph, rule, results).to_reader()
                write_table(rows, FORMS[path.suffix[1:]], file, graph.calendar.zone)


def plain_rows(graph: FilterGraph, rule: Rule, results: pa.Table) -> Iterator[list[Any]]:
    """A header, then each result in Python's values, to be shown."""
    table = plain_table(graph, rule, results)
    yield table.column_names
    yield from map(list, zip(*(column.to_pylist() for column in table.columns), strict=True))


def plain_table(graph: FilterGraph, rule: Rule, results: pa.Table) -> pa.Table:
    columns, mapping = rule.plan.columns, rule.plan.mapping
    headings = {START: "window_start", END: "window_end"} | {
        source.name: name
        for name in ("value", "limit")
        for source in (mapping.objects(WAVES[name]) if mapping else ())[:1]
        if isinstance(source, Column) and name not in columns
    }
    kinds = {START: Kind.TIME, END: Kind.TIME, **columns}
    zone = graph.calendar.zone
    plain = [plain_column(results[name].combine_chunks(), kind, graph.ids, zone) for name, kind in kinds.items()]
    return pa.table(plain, [headings.get(name, name) for name in kinds])
