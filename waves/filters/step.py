"""A micro-batch is a pure step: (state, readings, watermark) → (state, results)."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import pairwise

import pyarrow as pa
import pyarrow.compute as pc

from waves.errors import InputError
from waves.filters.definitions import BUILT_IN
from waves.filters.feedback import Excluder
from waves.filters.graph import FilterGraph
from waves.filters.rules import Rule, rule_table
from waves.filters.watches import Watch
from waves.query import Backend, Plan
from waves.query.backend import QueryFailed, TooSlow
from waves.query.streams import READINGS
from waves.results import ALERTS, END, EXCLUSIONS, FAILURES, Results, alert_table, combine, conform, ending_in
from waves.timeline import DAY, TIMESTAMP, Instant, Span

_FAILURES = pa.schema([(END, TIMESTAMP), ("rule", pa.string()), ("cause", pa.string())])


@dataclass(frozen=True)
class State:
    """What a step leaves to the next, apart from the readings that open windows still need, which the engine keeps."""

    watermark: Instant
    tables: Results = field(default_factory=dict)
    """Each detector's state, and each rule's results as far back as another rule's windows reach."""


@dataclass(frozen=True)
class Step:
    state: State
    results: Results
    """Of the windows that ended in the step, with each detector's state at each midnight passed."""


@dataclass(frozen=True)
class _Backends:
    engine: Backend
    nearby: Backend

    def evaluate(self, plan: Plan, span: Span, tables: Results, limit: int) -> pa.Table:
        backend = self.engine if plan.is_general or READINGS in plan.program.reads else self.nearby
        with backend.within(limit) if limit else nullcontext():
            return plan.evaluate(span, tables, backend)


def advance(
    graph: FilterGraph, state: State, watermark: Instant, backend: Backend, nearby: Backend | None = None
) -> Step:
    """Evaluate every window that ends after the state's watermark, and at or before the new one.

    SQL that reads only other plans' results runs on `nearby`, if given, since those are in this process already.

    Feedback holds from the midnight at which it is given, and a failure counts for its own day. Both are rare, so a
    long step bets that there is neither, and is done again a day at a time if there was.
    """
    backends = _Backends(backend, nearby or backend)
    whole = _advance(graph.given(state.tables), state, watermark, backends)
    midnights = graph.calendar.midnights(Span(state.watermark, watermark - 1))
    has_failed = not set(whole.results[FAILURES]["rule"].to_pylist()) <= {name for name, _ in graph.failures}
    if not midnights or graph.with_exclusions is None or not (has_failed or _has_fed_back(graph, state, whole)):
        return whole
    days = []
    for end in (*midnights, watermark):
        days.append(_advance(graph.given(state.tables), state, end, backends))
        state = days[-1].state
    return Step(state, combine(day.results for day in days))


def advance_part(part: FilterGraph, state: State, watermark: Instant, backend: Backend, inputs: Results) -> Step:
    """The same for some of a graph's filters, given the results of the rules that they read."""
    return _advance(part, state, watermark, _Backends(backend, backend), inputs)


def _has_fed_back(graph: FilterGraph, before: State, step: Step) -> bool:
    standing = step.results.get(EXCLUSIONS)
    began = bool(standing) and len(step.results[EXCLUSIONS].filter(pc.field("since") > before.watermark)) > 0
    return began or graph.exclusions(before.tables) != graph.exclusions(step.state.tables)


def _advance(
    graph: FilterGraph, state: State, watermark: Instant, backends: _Backends, inputs: Results | None = None
) -> Step:
    span = Span(state.watermark, watermark)
    tables = dict(inputs or {})
    results: Results = {}
    failed: dict[str, str] = {}
    # A rule that was too slow once would be so at every step, and the report would be late.
    given_up = {row["rule"]: row["cause"] for row in state.tables.get(FAILURES, _FAILURES.empty_table()).to_pylist()}
    for rule in graph.rules.values():
        rows = rule.plan.schema.empty_table()
        if rule.name in given_up:
            failed[rule.name] = given_up[rule.name]
        elif broken := [name for name in failed if rule_table(name) in rule.plan.tables]:
            failed[rule.name] = f"it reads {broken[0]}, which has failed."
        else:
            try:
                rows = _evaluate(graph, rule, span, tables, backends)
            except (QueryFailed, InputError) as error:
                # A built-in rule has no fault of its own, and a new attempt may well succeed.
                if rule.file.parent == BUILT_IN:
                    raise
                failed[rule.name] = _message(graph, error)
                given_up |= {rule.name: failed[rule.name]} if isinstance(error, TooSlow) else {}
        results[rule.table] = rows
        tables[rule.table] = pa.concat_tables([conform(state.tables.get(rule.table, rows[:0]), rows.schema), rows])

    kept = {name: ending_in(tables[name], Span(graph.reach(name, watermark))) for name in results}
    if given_up:
        kept[FAILURES] = pa.table({"rule": list(given_up), "cause": list(given_up.values())})
    parts: list[Mapping[str, pa.Table]] = [results, {ALERTS: alert_table((), watermark)}]
    evidence: dict[str, list[pa.Table]] = {}
    for watch in graph.watches:
        rows = None if watch.rule is None or watch.rule.name in failed else tables[watch.rule.table]
        doubts = evidence.get(watch.gate.faults, []) if watch.gate else []
        memory, found = _detect(graph, watch, state.tables.get(watch.state_table), rows, doubts, span)
        evidence[watch.detector.name] = [part[watch.evidence_table] for part in found if watch.evidence_table in part]
        kept |= {} if memory is None else {watch.state_table: memory}
        parts += found
        if watch.rule and rows is None:
            failed.setdefault(watch.detector.name, f"it reads {watch.rule.name}, which has failed.")
    causes = [*((name, _message(graph, error)) for name, error in graph.failures), *failed.items()]
    ends = sorted({*graph.calendar.midnights(span), watermark})
    failures = [{END: end, "rule": name, "cause": cause} for end in ends for name, cause in causes]
    return Step(State(watermark, kept), combine([*parts, {FAILURES: pa.Table.from_pylist(failures, _FAILURES)}]))


def _evaluate(graph: FilterGraph, rule: Rule, span: Span, tables: Results, backends: _Backends) -> pa.Table:
    limit = 0 if rule.file.parent == BUILT_IN else graph.rule_timeout * max(1, round((span.end - span.start) / DAY))
    for name in sorted(rule.plan.program.reads & graph.shared.keys() - tables.keys()):
        tables[name] = backends.evaluate(graph.shared[name], span, tables, limit)
    rows = backends.evaluate(rule.plan, span, tables, limit)
    for watch in graph.watches:
        # On the general path, types are known only now.
        if watch.rule is rule and rule.plan.is_general:
            rule.select(rows, watch.detector.reads)
    return rows


def _message(graph: FilterGraph, error: Exception) -> str:
    return str(error).removeprefix(f"{graph.site.folder}/")


def _detect(
    graph: FilterGraph, watch: Watch, memory: pa.Table | None, rows: pa.Table | None, doubts: list[pa.Table], span: Span
) -> tuple[pa.Table | None, list[Mapping[str, pa.Table]]]:
    """Run a detector a day at a time, so that however long the step, any day can later be redone from its midnight.

    Without `rows`, its rule has failed. It then stands still, since that silence says nothing of the network. Without
    `doubts`, the evidence of its gate, it takes every hour as it comes.
    """
    midnights = graph.calendar.midnights(span)
    found: list[Mapping[str, pa.Table]] = []
    if rows is None or watch.rule is None:
        for end in midnights if memory is not None else ():
            found.append({watch.state_table: watch.snapshot(memory, end)})
            if isinstance(watch.detector, Excluder):
                found.append({EXCLUSIONS: watch.detector.standing(memory, end)})
        return memory, found
    if watch.rule.plan.empty and not memory and not isinstance(watch.detector, Excluder):
        return memory, found
    events = watch.rule.select(ending_in(rows, span), watch.detector.reads)
    if watch.gate and doubts:
        events = watch.gate.apply(events, pa.concat_tables(doubts))
    for start, end in pairwise(sorted({span.start, *midnights, span.end})):
        detection = watch.detector.step(memory, ending_in(events, Span(max(start, graph.begins), end)), end)
        memory = detection.state
        found.append({watch.evidence_table: detection.evidence})
        if watch.raises_alerts and detection.alerts:
            found.append({ALERTS: alert_table(detection.alerts, end)})
        if end in midnights:
            found.append({watch.state_table: watch.snapshot(memory, end)})
    return memory, found
