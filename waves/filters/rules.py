"""Finds, orders and compiles a site's rules: the built-in ones, and its own under `rules/`."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pyarrow as pa
from pyoxigraph import NamedNode

from waves.errors import InputError
from waves.files import read_text
from waves.query import CompiledQuery, Stream, compile_query, parse_query
from waves.query.algebra import Query
from waves.query.streams import reading_streams
from waves.rdf.identifiers import Identifiers
from waves.rdf.knowledge import KnowledgeBase
from waves.rdf.mapping import Absent, Column
from waves.rdf.terms import Term, from_term
from waves.resources import ONTOLOGY
from waves.results import END, START
from waves.site import Site
from waves.site.model import did_you_mean
from waves.timeline import TIMESTAMP

_TYPE_NAMES = {
    pa.string(): "an IRI or a string",
    pa.float64(): "a number",
    pa.bool_(): "a boolean",
    TIMESTAMP: "a time",
}


@dataclass(frozen=True)
class Rule:
    name: str
    file: Path
    text: str
    query: CompiledQuery

    @property
    def table(self) -> str:
        return "rule_" + self.name.replace("-", "_")

    def select(self, results: pa.Table, wanted: Mapping[str, tuple[NamedNode, pa.DataType]]) -> pa.Table:
        """Read results by the properties that the rule constructs, whatever it calls its variables."""
        columns = {END: results[END], START: results[START]}
        for name, (predicate, expected) in wanted.items():
            label = "waves:" + predicate.value.partition("#")[2]
            source, *others = (self.query.mapping and self.query.mapping.objects(predicate)) or [Absent()]
            if others:
                raise InputError(f"{label} is constructed twice. Write one rule for each.", self.file)
            if isinstance(source, Column):
                values = results[source.name]
            else:
                values = pa.repeat(from_term(source)[0] if isinstance(source, Term) else None, len(results))
            counts = pa.types.is_integer(values.type) and pa.types.is_floating(expected)
            if values.type not in (expected, pa.null()) and not counts:
                raise InputError(f"{label} must be {_TYPE_NAMES[expected]}.", self.file)
            columns[name] = values.cast(expected, safe=False)
        return pa.table(columns)


@dataclass(frozen=True)
class _Source:
    file: Path
    text: str
    query: Query


def compile_rules(site: Site, knowledge: KnowledgeBase) -> dict[str, Rule]:
    """By name, each after those that it reads. A site's rule replaces the built-in one of the same name."""
    ids = knowledge.ids
    sources = _read_folder(ONTOLOGY / "rules", ids) | _read_folder(site.folder / "rules", ids)
    streams = reading_streams(ids)
    rules = {}
    for name in _in_order(sources, ids):
        source = sources[name]
        with _blaming(source.file):
            for window in source.query.windows:
                if window.stream not in streams:
                    known = [*streams, *(ids.stream(each) for each in sources if sources[each].query.template)]
                    missing = window.stream.removeprefix(ids.base)
                    hint = did_you_mean(missing, [each.removeprefix(ids.base) for each in known])
                    raise InputError(f"no readings and no CONSTRUCT rule feed <{missing}>.{hint}", line=window.line)
            query = compile_query(source.query, streams, knowledge, site.calendar, ids.stream(name))
        rule = rules[name] = Rule(name, source.file, source.text, query)
        if query.mapping:
            streams[ids.stream(name)] = Stream(rule.table, query.mapping, empty=query.empty)
    return rules


def _read_folder(folder: Path, ids: Identifiers) -> dict[str, _Source]:
    sources: dict[str, _Source] = {}
    for file in sorted(folder.glob("[!.]*.rspql")):
        text = read_text(file)
        with _blaming(file):
            query = parse_query(text, ids.base)
            name = query.output.removeprefix(ids.stream("")) if query.output else file.stem
            if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,63}", name):
                raise InputError("name the rule in a-z, 0-9 and hyphens: REGISTER RSTREAM <stream/S-my-rule> AS.")
            if name in sources or ids.stream(name) in reading_streams(ids):
                owner = sources[name].file.name if name in sources else "the readings"
                raise InputError(f"the stream S-{name} already belongs to {owner}. Register another name.")
        sources[name] = _Source(file, text, query)
    return sources


def _in_order(sources: Mapping[str, _Source], ids: Identifiers) -> list[str]:
    names = {ids.stream(name): name for name in sources}
    reads = {
        name: [names[window.stream] for window in source.query.windows if window.stream in names]
        for name, source in sources.items()
    }
    try:
        return list(TopologicalSorter(reads).static_order())
    except CycleError as error:
        cycle = error.args[1]
        cause = f"these rules read each other in a circle: {' → '.join(cycle)}. Break it."
        raise InputError(cause, sources[cycle[0]].file) from None


@contextmanager
def _blaming(file: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise error.within(file) from None
    except RecursionError:
        raise InputError("the query is nested too deeply. Split it into several rules.", file) from None
