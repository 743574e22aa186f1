"""Writes a query's answers: JSON lines for SELECT and ASK, and a stream file for CONSTRUCT."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import count, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyoxigraph import BlankNode, Literal, NamedNode

from waves.query.algebra import Query, Var
from waves.query.files.events import event_quads
from waves.query.trees import variables_of
from waves.rdf.mapping import Absent, Column, RowMapping
from waves.rdf.terms import Kind, concatenate, parse_terms, spell_column
from waves.rdf.vocabulary import XSD
from waves.timeline import Calendar, Span

_ROWS_AT_ONCE = 20_000


@dataclass(frozen=True)
class Answers:
    """The solutions of some evaluations, in order. `numbers` gives each row's place in `windows`."""

    windows: list[Span]
    numbers: NDArray[Any]
    rows: pa.Table
    kinds: Mapping[str, Kind]

    def parts(self) -> Iterator["Answers"]:
        """The same in small parts, since text takes ten times the memory of columns."""
        cuts = sorted({0, *self.numbers[::_ROWS_AT_ONCE].tolist(), len(self.windows)})
        for first, last in pairwise(cuts):
            start, end = np.searchsorted(self.numbers, [first, last])
            yield Answers(self.windows[first:last], self.numbers[start:end] - first, self.rows[start:end], self.kinds)

    def by_window(self, texts: list[str]) -> Iterator[tuple[Span, list[str]]]:
        cuts = np.searchsorted(self.numbers, np.arange(len(self.windows) + 1)).tolist()
        return ((window, texts[first:last]) for window, (first, last) in zip(self.windows, pairwise(cuts), strict=True))


def stream_text(query: Query, answers: Iterable[Answers], calendar: Calendar, output: str) -> Iterator[str]:
    events, solutions = count(1), 0
    for part in (part for each in answers for part in each.parts()):
        texts = _graphs(query, part, solutions) if query.form == "CONSTRUCT" else _bindings(part)
        solutions += len(texts)
        for window, found in part.by_window(texts):
            if query.form == "CONSTRUCT":
                if triples := _without_repeats(found):
                    yield event_quads(f"<{output}/E-{next(events)}>", window.end, triples)
            elif found or query.form == "ASK":
                start, end = (calendar.local(each).isoformat() for each in (window.start, window.end))
                answer = (
                    f'"boolean": {json.dumps(bool(found))}'
                    if query.form == "ASK"
                    else f'"bindings": [{", ".join(found)}]'
                )
                yield f'{{"window_start": "{start}", "window_end": "{end}", {answer}}}\n'


def static_text(query: Query, answers: Answers) -> str:
    """A SPARQL JSON document, or N-Triples."""
    if query.form == "CONSTRUCT":
        return _without_repeats(_graphs(query, answers, 0))
    if query.form == "ASK":
        return json.dumps({"head": {}, "boolean": bool(len(answers.numbers))}) + "\n"
    head = json.dumps({"vars": [variable.name for variable in query.variables]}, ensure_ascii=False)
    return f'{{"head": {head}, "results": {{"bindings": [{", ".join(_bindings(answers))}]}}}}\n'


def _bindings(answers: Answers) -> list[str]:
    members = [pa.repeat("", len(answers.numbers))]
    for name, kind in answers.kinds.items():
        distinct = spell_column(answers.rows[name], kind).dictionary_encode()
        terms = map(_json_term, parse_terms(distinct.dictionary.to_pylist()))
        key = json.dumps(name, ensure_ascii=False)
        texts = pa.array([f", {key}: {json.dumps(term, ensure_ascii=False)}" for term in terms], pa.large_string())
        members.append(texts.take(distinct.indices).fill_null(""))
    joined: list[str] = concatenate("{", pc.utf8_slice_codeunits(concatenate(*members), 2), "}").to_pylist()
    return joined


def _json_term(term: Any) -> dict[str, Any]:
    """SPARQL 1.1 Query Results JSON Format, §3.2.2."""
    if isinstance(term, NamedNode | BlankNode):
        return {"type": "uri" if isinstance(term, NamedNode) else "bnode", "value": term.value}
    if not isinstance(term, Literal):
        return {
            "type": "triple",
            "value": dict(zip(("subject", "predicate", "object"), map(_json_term, term), strict=True)),
        }
    typed = {} if term.datatype == XSD.string else {"datatype": term.datatype.value}
    return {"type": "literal", "value": term.value, **({"xml:lang": term.language} if term.language else typed)}


def _graphs(query: Query, answers: Answers, first: int) -> list[str]:
    """Each solution has blank nodes of its own (§16.2.1)."""
    numbers = pa.array(np.arange(first, first + len(answers.numbers)))
    columns, kinds = {"@": numbers, **{name: answers.rows[name] for name in answers.kinds}}, dict(answers.kinds)
    for position, blank in enumerate(each for each in variables_of(query.template) if each.hidden):
        columns[blank.name], kinds[blank.name] = concatenate("_:s", numbers, f"n{position}"), Kind.TERM

    def term_map(term: Any) -> Any:
        if not isinstance(term, Var):
            return term
        return Column(term.name, kinds[term.name]) if term.name in kinds else Absent()

    triples = tuple(
        (term_map(each.subject), term_map(each.predicate), term_map(each.object)) for each in query.template
    )
    graphs: list[str] = RowMapping(triples).graphs(pa.table(columns)).to_pylist()
    return graphs


def _without_repeats(graphs: list[str]) -> str:
    return "".join(line + "\n" for line in dict.fromkeys("".join(graphs).split("\n")) if line)
