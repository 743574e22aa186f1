"""Turns statements into streams, rules and detectors, each after what it reads. One that fails is set aside."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path

from waves.errors import InputError, WavesError
from waves.filters.language.expand import expand
from waves.filters.language.series import (
    Series,
    constructed_series,
    measured_series,
    narrow,
    reading_series,
    with_figure,
)
from waves.filters.language.statements import (
    Alert,
    Clusters,
    Detector,
    Feedback,
    Measure,
    Output,
    Sampler,
    Source,
    Sparql,
    Statement,
    Summary,
    Word,
)
from waves.filters.rules import Rule
from waves.filters.watches import (
    Retired,
    Watch,
    gives_inflow,
    is_check,
    retirements,
    watch_checks,
    watch_customers,
    watch_faults,
    watch_for_feedback,
    watch_losses,
)
from waves.query import Environment, Plan, Stream, parse_query, plan_query
from waves.query.algebra import Query
from waves.query.endpoints import Endpoints
from waves.query.passes.vocabulary import check_template
from waves.query.streams import READINGS, Periodic, Uniform, reading_streams
from waves.rdf.knowledge import KnowledgeBase
from waves.rdf.vocabulary import QUDT_UNITS, WAVES
from waves.site import Site
from waves.summaries import Listing, Method, plan_clusters, plan_summary
from waves.text import did_you_mean
from waves.timeline import HOUR

REQUIRED = ("counted-rate", "net-inflow", "night-flow")
"""The rules that the sectors' days are made from."""
FEEDERS = ("sensor-hours", "customer-days")
"""The rules that are there only for a detector, and go when it does."""
_INNER = ("counted-rate", *FEEDERS)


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
        self._series: dict[str, Series] = {measure: reading_series(measure, site) for measure in QUDT_UNITS}
        self.environment = Environment(self._streams, knowledge, site.calendar, endpoints)
        self.wired: dict[str, Statement] = {}
        self.rules: dict[str, Rule] = {}
        self.watches: list[Watch] = []
        self.failures: dict[str, WavesError] = {}
        self.warnings: list[InputError] = []
        self._on_health = _health_rules(statements)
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
        # Losses are still looked for when the detector of faults has failed.
        for word in (statement.input,) if isinstance(statement, Detector) else statement.inputs:
            if word.key in self.failures or word.key in self._broken:
                raise word.error(f"it reads {word.key}, which has failed.")
        match statement:
            case Source() | Sampler() | Summary():
                self._add_readings(name, statement)
            case Clusters():
                self._add_clusters(name, statement)
            case Sparql():
                self._add_rule(name, statement.file, statement.text, statement.query)
            case Measure():
                self._add_measure(name, statement)
            case Detector():
                self.watches.append(self._detector(statement))
            case Feedback():
                rule = self._rule(statement.input)
                self.watches.append(watch_for_feedback(statement, rule, self._site, self._retired(rule.name)))
            case Output():
                self._check_output(statement)

    def _detector(self, statement: Detector) -> Watch:
        rule, gate = self._rule(statement.input), statement.gate
        if statement.method == "faults":
            return watch_faults(statement, rule, self._site)
        if statement.method == "customer-leaks":
            return watch_customers(statement, rule, self._site, self.environment.knowledge)
        if gate is None or gate.key in self.failures or gate.key in self._broken:
            return watch_losses(statement, rule, self._site, None)
        known = [name for name, each in self.wired.items() if isinstance(each, Detector) and each.method == "faults"]
        if gate.key not in known:
            raise self._unknown(gate, "a detector of faults", known or ["faults"])
        return watch_losses(statement, rule, self._site, gate.key)

    def _add_readings(self, name: str, statement: Source | Sampler | Summary) -> None:
        stream = self._streams.get(self._ids.stream(statement.input.key))
        if stream is None or stream.table != READINGS or not stream.measures:
            known = [each for each in self._series if self._streams[self._ids.stream(each)].table == READINGS]
            raise self._unknown(statement.input, "a measure or a source", known)
        series = self._series[statement.input.key]
        if isinstance(statement, Source):
            series, sensors = narrow(statement, series, self._site, self.environment.knowledge)
            stream = replace(stream, narrowings=(*stream.narrowings, sensors)) if sensors else stream
        elif isinstance(statement.method, Uniform | Periodic):
            stream = replace(stream, narrowings=(*stream.narrowings, statement.method))
            # Others read such a sample where the readings lie. Only an output needs it collected.
            if any(isinstance(each, Output) and each.input.key == name for each in self._statements.values()):
                self._summarise(statement, Listing(), stream, series)
        else:
            stream = self._summarise(statement, statement.method, stream, series)
            if isinstance(statement, Summary):
                series = with_figure(series, WAVES.sum if series.measure == "volume" else WAVES.mean)
        self._series[name], self._streams[self._ids.stream(name)] = series, stream

    def _summarise(self, statement: Statement, method: Method, readings: Stream, series: Series) -> Stream:
        plan = plan_summary(method, readings, self._ids, self._site.calendar, statement.name.key, series.has_customers)
        return self._add_plan(statement, plan)

    def _add_clusters(self, name: str, statement: Clusters) -> None:
        word, series = statement.input, self._series_of(statement.input)
        if series.figure is None:
            example = f"summary hourly = {word.key} every 1 h"
            raise word.error(f"clusters are made from hourly figures, not readings. Name those first: {example}")
        if self.rules[word.key].plan.windows.shortest_step != HOUR:
            raise word.error(f'{word.key} does not give a figure each hour. Write it with "every 1 h".')
        hours, calendar = self._streams[self._ids.stream(word.key)], self._site.calendar
        try:
            plan = plan_clusters(statement.method, hours, series.per, series.figure, self._ids, calendar, name)
        except InputError as error:
            raise word.error(error.cause) from None
        self._streams[self._ids.stream(name)] = self._add_plan(statement, plan)
        self._series[name] = replace(with_figure(series, WAVES.distance), is_difference=True, is_hourly=False)

    def _add_plan(self, statement: Statement, plan: Plan) -> Stream:
        rule = self.rules[statement.name.key] = Rule(statement.name.key, statement.name.file, statement.text, plan)
        return Stream(rule.table, plan.mapping)

    def _add_measure(self, name: str, statement: Measure) -> None:
        inputs = [self._series_of(word) for word in statement.inputs]
        series = measured_series(statement, inputs)
        text = expand(statement, inputs, name in self._on_health, self._site.calendar)
        for word, each in zip(statement.inputs, inputs, strict=True):
            if each.names(each.per) == frozenset():
                self.warnings.append(word.error(f"{name} checks nothing, since no {each.per} gives {word.key}."))
        self._series[name] = series
        counts = statement.figures[0].function.key == "count"
        try:
            self._add_rule(name, statement.name.file, text, parse_query(text, self._ids.base), counts)
        except InputError as error:
            del self._series[name]
            raise statement.name.error(error.cause) from None

    def _retired(self, name: str) -> Retired:
        series = self._series.get(name)
        names = series.names(series.per) if series else None
        checked = None if series is None or names is None else {series.per: names}
        return retirements(self._site, self.environment.knowledge, checked)

    def _add_rule(self, name: str, file: Path, text: str, query: Query, counts: bool = False) -> None:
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
            measure = self._series[name].measure if name in self._series else None
            self.watches.append(watch_checks(rule, self._site, self._retired(name), measure, counts))
        self.rules[name] = rule
        if mapping:
            self._streams[self._ids.stream(name)] = Stream(rule.table, mapping, empty=rule.plan.empty)
            if series := constructed_series(mapping, self._site):
                self._series.setdefault(name, series)

    def _check_output(self, output: Output) -> None:
        if isinstance(self.wired.get(output.input.key), Source):
            raise output.input.error(f"a source is not written. Name a sampler, such as 100% of {output.input.key}.")
        rule = self._rule(output.input)
        if output.file.text.endswith(".nq") and rule.plan.mapping is None:
            raise output.file.error(f"{rule.name} constructs no graph. Write it to a table, such as .csv.")
        for other in self.wired.values():
            if isinstance(other, Output) and other.file.text.lower() == output.file.text.lower():
                raise output.file.error(f"{other.name.key} already writes this file. Choose another name.")

    def _rule(self, word: Word) -> Rule:
        if word.key not in self.rules:
            raise self._unknown(word, "a query or an alert", [each for each in self.rules if each not in _INNER])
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
        if entries := self._site.settings.sensors.get(word.text):
            example = f"source my-meter = {entries[0].observes} of {'ID' if entries[0].customer else word.text}"
            return word.error(f"this is a sensor. Give it a source first: {example}")
        later = [] if word.key in self._statements else list(self._statements)
        hint = did_you_mean(word.key, [*known, *later]) or f" Choose among {', '.join(known)}."
        return word.error(f'"{word.text}" is not {what}.{hint}')


def _health_rules(statements: Mapping[str, Statement]) -> set[str]:
    """Those that have to see an excluded sensor, to tell when it has recovered, with all that they read."""
    pending = [
        name
        for name, each in statements.items()
        if isinstance(each, Feedback) or (isinstance(each, Alert) and (each.kind or each.name).key == "sensor-fault")
    ]
    found: set[str] = set()
    while pending:
        if (name := pending.pop()) in statements and name not in found:
            found.add(name)
            pending += (word.key for word in statements[name].inputs)
    return found
