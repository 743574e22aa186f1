"""Answers one query, or says how it would."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from waves import clock
from waves.adhoc.question import Question
from waves.adhoc.trials import require_success
from waves.engines import Engine, load_engine
from waves.errors import InputError
from waves.filters import FilterGraph, build_graph
from waves.filters.rules import Rule
from waves.ingest import ingest
from waves.lake import open_lake
from waves.lake.store import knowledge_without_lake
from waves.query import Environment, Stream, plan_query
from waves.query.explain import explain
from waves.query.files.answers import prepare_on_files, static_answer, stream_answers
from waves.query.files.events import Events
from waves.query.passes.vocabulary import check_template
from waves.query.plan import answers_of
from waves.query.printing import Answers, static_text, stream_text
from waves.rdf.identifiers import Identifiers
from waves.rdf.knowledge import KnowledgeBase
from waves.replay.trial import try_days
from waves.report.answers import answer_rows
from waves.serving.changes import fed_back
from waves.site import Site

ORACLE = "oxigraph"
_NAME = "_query"
"""No rule of a site can have it, or its table."""


def answer(question: Question) -> Iterator[str]:
    """The text of the answer, in pieces."""
    answers = _answers(question, _engine(question))
    with _blaming(question.file):
        query = question.query
        if query.windows:
            output = question.resolved(query.output or "results").value
            yield from stream_text(query, answers, question.calendar, output)
        else:
            yield from (static_text(query, each) for each in answers)


def answer_table(question: Question) -> pa.RecordBatchReader:
    """The answer as rows of plain values. Most are computed as they are read."""
    answers = _answers(question, _engine(question))
    ids = Identifiers(question.site.name) if question.site else None
    with _blaming(question.file):
        return answer_rows(question.query, answers, ids, question.calendar.zone)


def explain_query(question: Question) -> str:
    """A stream that is not a site's is taken to come from a file."""
    with _blaming(question.file):
        query = question.query
        own = question.resolved("stream/S-").value
        files = {window.stream: Stream("file", None) for window in query.windows if not window.stream.startswith(own)}
        if all(window.stream in files for window in query.windows):
            return explain(query, prepare_on_files(query, replace(_environment(question), streams=files)))
        if question.site is None:
            raise InputError("it reads a site's streams, so its plan depends on the site. Name one with --site.")
        graph = _with_query(question, question.site, knowledge_without_lake(question.site), files)
        return explain(query, graph.rules[_NAME].plan.program)


def _engine(question: Question) -> Engine:
    return load_engine("duckdb" if question.engine == ORACLE else question.engine, others=(ORACLE,))


def _answers(question: Question, engine: Engine) -> Iterator[Answers]:
    with _blaming(question.file), tempfile.TemporaryDirectory(prefix="waves-") as scratch:
        query, site, files = question.query, question.site, question.files
        if site and any(window.stream not in files for window in query.windows):
            yield from _on_site(question, site, engine, Path(scratch))
        elif query.windows:
            yield from _on_files(question, engine, Path(scratch))
        else:
            at = question.calendar.midnight(question.days[0]) if question.days else clock.now()
            yield static_answer(prepare_on_files(query, _environment(question)), at)


def _on_files(question: Question, engine: Engine, scratch: Path) -> Iterator[Answers]:
    environment, events = _environment(question), question.events(scratch)
    with engine.backend(question.site, scratch) as backend:
        yield from stream_answers(question.query, replace(environment, streams=_streams(events)), events, backend)


def _on_site(question: Question, site: Site, engine: Engine, scratch: Path) -> Iterator[Answers]:
    if question.days is None:
        raise InputError("it reads the site's streams. Say of which day, with --day.")
    with open_lake(site) as lake:
        graph = _with_query(question, site, lake.knowledge, _streams(question.events(scratch)))
        ingest(lake, question.days[1])
        rule = graph.rules[_NAME]
        for span, step in try_days(lake, graph, *question.days, engine):
            require_success(step)
            yield answers_of(rule.plan, span, step.results[rule.table])


def _with_query(question: Question, site: Site, knowledge: KnowledgeBase, files: Mapping[str, Stream]) -> FilterGraph:
    """The query as one more rule, after those that it reads."""
    query, knowledge = question.query, knowledge.plus(fed_back(site))
    graph = build_graph(site, knowledge)
    read = [window.stream.removeprefix(graph.ids.stream("")) for window in query.windows]
    for name, error in graph.failures:
        if name in read and name not in graph.statements:
            raise error
    check_template(query)
    streams, endpoints = {**graph.environment.streams, **files}, graph.environment.endpoints
    environment = replace(question.environment(knowledge), streams=streams, endpoints=endpoints)
    plan = plan_query(query, environment, graph.ids.stream(_NAME), compiles=question.engine != ORACLE)
    needed = graph.only(*read)
    return replace(needed, rules={**needed.rules, _NAME: Rule(_NAME, question.file, "", plan)}, watches=())


def _environment(question: Question) -> Environment:
    site = question.site
    return question.environment(knowledge_without_lake(site).plus(fed_back(site)) if site else None)


def _streams(events: Mapping[str, Events]) -> dict[str, Stream]:
    return {iri: Stream(f"stream_{number}", None, file=each.file) for number, (iri, each) in enumerate(events.items())}


@contextmanager
def _blaming(file: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise (error if error.file else error.within(file)) from None
