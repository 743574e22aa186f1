"""Writes the files that `output` statements ask for: one day of a rule's results each."""

import csv
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyoxigraph import Literal, NamedNode

from waves.files import csv_cell, replacing
from waves.filters import FilterGraph
from waves.filters.language.statements import Output
from waves.filters.rules import Rule
from waves.lake import Days, Lake
from waves.query.plan import answers_of
from waves.query.printing import stream_text
from waves.rdf.mapping import Column
from waves.rdf.terms import TIMES, Kind, from_term, to_term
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
        with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            if path.suffix == ".csv":
                rows = plain_rows(graph, rule, results)
                csv.writer(file, lineterminator="\n").writerows(map(csv_cell, row) for row in rows)
            else:
                query = rule.plan.query if path.suffix == ".nq" else rule.plan.query.as_select()
                file.writelines(
                    stream_text(query, [answers_of(rule.plan, span, results)], graph.calendar, rule.plan.output)
                )


def plain_rows(graph: FilterGraph, rule: Rule, results: pa.Table) -> Iterator[list[Any]]:
    """A header, then each result in plain values, with sensors and sectors under their own names."""
    columns, mapping = rule.plan.columns, rule.plan.mapping
    headings = {
        source.name: name
        for name in ("value", "limit")
        for source in (mapping.objects(WAVES[name]) if mapping else ())[:1]
        if isinstance(source, Column) and name not in columns
    }

    def plain(value: Any, kind: Kind) -> Any:
        if value is not None and kind is Kind.TERM:
            term = to_term(value, kind)
            try:
                value, kind = from_term(term)
            except ValueError:
                return term.value if isinstance(term, Literal | NamedNode) else str(term)
            value = graph.calendar.local(value) if kind is Kind.TIME else value
        if value is not None and kind is Kind.IRI:
            named = (
                graph.ids.name(each, value) for each in ("sensor", "sector") if value.startswith(graph.ids.prefix(each))
            )
            return next(named, value)
        return value.astimezone(graph.calendar.zone) if value is not None and kind in TIMES else value

    yield ["window_start", "window_end", *(headings.get(name, name) for name in columns)]
    kinds = {START: Kind.TIME, END: Kind.TIME, **columns}
    for batch in results.to_batches(10_000):
        yield from ([plain(row[name], kind) for name, kind in kinds.items()] for row in batch.to_pylist())
