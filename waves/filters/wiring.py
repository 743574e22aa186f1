"""Turns statements into streams, rules and detectors, each after what it reads. One that fails is set aside."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path

from waves.errors import InputError, WavesError
from waves.filters.language.expand import expand
from waves.filters.language.series import Series, narrow, reading_series, result_series
from waves.filters.language.statements import (
    Detector,
    Feedback,
    Measure,
    Output,
    Sampler,
    Source,
    Sparql,
    Statement,
    Word,
)
from waves.filters.rules import Rule
from waves.filters.watches import Watch, gives_inflow, is_check, watch_bursts, watch_checks, watch_for_feedback
from waves.query import Environment, Stream, parse_query, plan_query
from waves.query.algebra import Query
from waves.query.endpoints import Endpoints
from waves.query.passes.vocabulary import check_template
from waves.query.streams import READINGS, reading_streams
from waves.rdf.knowledge import KnowledgeBase
from waves.rdf.vocabulary import QUDT_UNITS, WAVES
from waves.site import Site, units
from waves.site.model import did_you_mean

REQUIRED = ("counted-rate", "net-inflow", "night-flow")
"""The rules that the sectors' days are made from."""


class Unfed(InputError):
    """Nothing is wrong with the statement itself: what it reads has failed."""


class Wiring:
    def __init__(
        self,
        site: Site,
        knowledge: KnowledgeBase,
        endpoints: Endpoints,
        statements: Mapping[str, Statement],
        broken: set[str],
    ) -> None:
        """`broken` names the statements that could not be parsed."""
        self._site, self._ids = site, knowledge.ids
        self._statements, self._broken = statements, broken - set(statements)
        self._streams = reading_streams(knowledge.ids)
        self._series: dict[str, Series] = {measure: reading_series(measure) for measure in QUDT_UNITS}
        self.environment = Environment(self._streams, knowledge, site.calendar, endpoints)
        self.wired: dict[str, Statement] = {}
        self.rules: dict[str, Rule] = {}
        self.watches: list[Watch] = []
        self.failures: dict[str, WavesError] = {}
        for name in self._in_order():
            try:
                self._add(name, statements[name])
                self.wired[name] = statements[name]
            except WavesError as error:
                self.failures[name] = error

    def _in_order(self) -> Iterator[str]:
        reads = {name: [word.key for word in each.inputs] for name, each in self._statements.items()}
        while True:
            try:
                return (name for name in list(TopologicalSorter(reads).static_order()) if name in reads)
            except CycleError as error:
                cycle = error.args[1]
                for before, name in pairwise(cycle):
                    word = next(each for each in self._statements[name].inputs if each.key == before)
                    cause = f"these read each other in a circle: {' → '.join(cycle)}. Have one read something else."
                    self.failures[name] = word.error(cause)
                    del reads[name]

    def _add(self, name: str, statement: Statement) -> None:
        for word in statement.inputs:
            if word.key in self.failures or word.key in self._broken:
                raise Unfed(f"it reads {word.key}, which has failed.", word.file, word.line, word.column)
        match statement:
            case Source() | Sampler():
                self._add_readings(name, statement)
            case Sparql():
                self._add_rule(name, statement.file, statement.text, statement.query, None)
            case Measure():
                inputs = [self._series_of(word) for word in statement.inputs]
                fed_back = any(
                    isinstance(each, Feedback) and each.input.key == name for each in self._statements.values()
                )
                text = expand(statement, inputs, sees_excluded=fed_back)
                measure = None if statement.figures[0].function.key == "count" else inputs[0].measure
                try:
                    self._add_rule(name, statement.name.file, text, parse_query(text, self._ids.base), measure)
                except InputError as error:
                    raise statement.name.error(error.cause) from None
            case Detector():
                self.watches.append(watch_bursts(statement, self._rule(statement.input), self._site))
            case Feedback():
                self.watches.append(watch_for_feedback(statement, self._rule(statement.input), self._site))
            case Output():
                self._check_output(statement)

    def _add_readings(self, name: str, statement: Source | Sampler) -> None:
        stream = self._streams.get(self._ids.stream(statement.input.key))
        if stream is None or stream.table != READINGS or not stream.measures:
            known = [each for each in self._series if self._streams[self._ids.stream(each)].table == READINGS]
            raise self._unknown(statement.input, "a measure or a source", known)
        series = self._series[statement.input.key]
        if isinstance(statement, Source):
            series, sensors = narrow(statement, series, self._site, self.environment.knowledge)
            stream = replace(stream, narrowings=(*stream.narrowings, sensors)) if sensors else stream
        else:
            stream = replace(stream, narrowings=(*stream.narrowings, statement.method))
        self._series[name], self._streams[self._ids.stream(name)] = series, stream

    def _add_rule(self, name: str, file: Path, text: str, query: Query, measure: units.Measure | None) -> None:
        try:
            check_template(query)
            if query.graphs:
                raise InputError("a rule reads no FROM graph. Put its triples in knowledge/.", line=query.graphs[0][2])
            rule = Rule(name, file, text, plan_query(query, self.environment, self._ids.stream(name)))
        except InputError as error:
            raise error.within(file) from None
        mapping = rule.plan.mapping
        if name == "net-inflow" and not gives_inflow(rule):
            raise InputError("the sectors' days need this rule to CONSTRUCT waves:inflow with STEP PT1H.", file)
        if name == "night-flow" and not (mapping and mapping.objects(WAVES.nightFlow)):
            raise InputError("the sectors' days need this rule to CONSTRUCT waves:nightFlow.", file)
        if is_check(rule):
            self.watches.append(watch_checks(rule, self._site))
        self.rules[name] = rule
        if mapping:
            self._streams[self._ids.stream(name)] = Stream(rule.table, mapping, empty=rule.plan.empty)
            if series := result_series(mapping, measure):
                self._series[name] = series

    def _check_output(self, output: Output) -> None:
        rule = self._rule(output.input)
        if output.file.text.endswith(".nq") and rule.plan.mapping is None:
            raise output.file.error(f"{rule.name} constructs no graph. Write it to .csv or .jsonl.")
        for other in self.wired.values():
            if isinstance(other, Output) and other.file.text.lower() == output.file.text.lower():
                raise output.file.error(f"{other.name.key} already writes this file. Choose another name.")

    def _rule(self, word: Word) -> Rule:
        if word.key not in self.rules:
            raise self._unknown(word, "a query or an alert", list(self.rules))
        return self.rules[word.key]

    def _series_of(self, word: Word) -> Series:
        if word.key in self.rules and word.key not in self._series:
            raise word.error(
                f"{word.key} has no figure. Have it CONSTRUCT waves:value, with waves:sensor or waves:sector."
            )
        if word.key not in self._series:
            raise self._unknown(word, "a measure, a source or a query", list(self._series))
        return self._series[word.key]

    def _unknown(self, word: Word, what: str, known: list[str]) -> InputError:
        if word.text in self._site.settings.sensors:
            measure = self._site.settings.sensors[word.text][0].measures.replace("index", "volume")
            return word.error(
                f'"{word.text}" is a sensor. Give it a source first: source my-meter = {measure} of {word.text}'
            )
        later = [] if word.key in self._statements else list(self._statements)
        hint = did_you_mean(word.key, [*known, *later]) or f" Choose among {', '.join(known)}."
        return word.error(f'"{word.text}" is not {what}.{hint}')
