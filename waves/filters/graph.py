"""A site's filter graph. Both engines run this one definition."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import lru_cache
from pathlib import Path

from waves.errors import InputError, WavesError
from waves.filters.definitions import BUILT_IN, Definitions, built_in_definitions, site_definitions
from waves.filters.feedback import Change, Excluder, Exclusion, as_facts, in_force
from waves.filters.language.statements import Detector, Disable, Measure, Sparql, Statement
from waves.filters.rules import Rule
from waves.filters.watches import Watch, resting_feedback
from waves.filters.wiring import REQUIRED, Wiring
from waves.query import Environment, Plan
from waves.query.endpoints import Endpoints
from waves.query.sharing import share_subplans
from waves.query.windows import length_of, pane_length
from waves.rdf.identifiers import Identifiers
from waves.rdf.knowledge import KnowledgeBase
from waves.results import Results
from waves.site import Site
from waves.site.model import did_you_mean, digest
from waves.timeline import ALWAYS, DAY, Calendar, Instant


@dataclass(frozen=True)
class FilterGraph:
    site: Site
    environment: Environment
    statements: Mapping[str, Statement]
    """Those that work, each after what it reads. So are the rules."""
    rules: Mapping[str, Rule]
    shared: Mapping[str, Plan]
    """By the name of its table: what several rules have in common."""
    watches: tuple[Watch, ...]
    failures: Sequence[tuple[str, WavesError]] = ()
    """The statements that were set aside, by name."""
    warnings: Sequence[InputError] = ()
    undone: Sequence[Change] = ()
    with_exclusions: Callable[[tuple[Exclusion, ...]], "FilterGraph"] | None = field(default=None, repr=False)
    rule_timeout: int = 0
    """For each of the site's own rules, and each day of a step. Zero is no limit."""
    begins: Instant = ALWAYS
    """Detectors see nothing earlier. Before a site's first reading, silence is no event."""

    @property
    def calendar(self) -> Calendar:
        return self.site.calendar

    @property
    def ids(self) -> Identifiers:
        return self.environment.knowledge.ids

    @property
    def version(self) -> str:
        texts = (f"{name} {statement.text}" for name, statement in sorted(self.statements.items()))
        return digest(self.environment.knowledge.version, *texts)

    def settings_version(self, day: date) -> str:
        """Names the network as that day saw it, with what operators have undone of the feedback up to then."""
        undone = sorted(change.id for change in self.undone if change.at <= self.calendar.midnight(day))
        return digest(self.site.version(day), *undone) if undone else self.site.version(day)

    def exclusions(self, state: Results) -> tuple[Exclusion, ...]:
        excluders = ((watch, watch.detector) for watch in self.watches if isinstance(watch.detector, Excluder))
        return tuple(each for watch, one in excluders for each in one.exclusions(state.get(watch.state_table)))

    def given(self, state: Results) -> "FilterGraph":
        """The same graph, planned on the knowledge base as feedback has left it."""
        if not (exclusions := self.exclusions(state)) or self.with_exclusions is None:
            return self
        return replace(self.with_exclusions(exclusions), begins=self.begins)

    def only(self, *names: str) -> "FilterGraph":
        """Some statements and all that they read, with no detector but their own, and no feedback."""
        needed = set(names)
        for name, statement in reversed(list(self.statements.items())):
            needed.update(word.key for word in statement.inputs if name in needed)
        rules = {name: rule for name, rule in self.rules.items() if name in needed}
        watches = tuple(watch for watch in self.watches if watch.detector.name in names)
        return replace(self, rules=rules, watches=watches, failures=(), rule_timeout=0, with_exclusions=None)

    def raise_failures(self) -> None:
        if errors := [error for _, error in self.failures]:
            is_input = any(isinstance(error, InputError) for error in errors)
            raise (InputError if is_input else WavesError)("\n".join(dict.fromkeys(map(str, errors))))

    def reach(self, table: str, watermark: Instant) -> Instant:
        """The earliest instant of a table that any rule can need after the watermark."""
        return min((rule.plan.reach(table, watermark) for rule in self.rules.values()), default=watermark)

    @property
    def overlap(self) -> int:
        """The most windows that one reading falls in."""
        plans = [rule.plan for rule in self.rules.values()]
        return max(
            (-(-length_of(each) // plan.windows.shortest_step) for plan in plans for each in plan.inputs), default=1
        )

    @property
    def panes_a_day(self) -> int:
        plans = [rule.plan for rule in self.rules.values()]
        panes = (
            length_of(window) // pane_length(window) * DAY // plan.windows.shortest_step
            for plan in plans
            for window in plan.inputs
        )
        return max(panes, default=1)


def build_graph(
    site: Site,
    knowledge: KnowledgeBase,
    undone: Sequence[Change] = (),
    more: Definitions | None = None,
    endpoints: Endpoints | None = None,
) -> FilterGraph:
    """A site's statement replaces the built-in one of the same name, and one of `more` replaces either.

    Nothing that a site has written makes this raise: see `failures`.
    """
    built_in, own = built_in_definitions(knowledge.ids).statements, site_definitions(site.folder, knowledge.ids)
    chosen, failures = (
        own.statements | (more.statements if more else {}),
        [*own.failures, *(more.failures if more else ())],
    )
    for name, statement in list(chosen.items()):
        if cause := _cannot_replace(statement, built_in):
            failures.append((name, chosen.pop(name).name.error(cause)))
    names = {*chosen, *(name for name, _ in failures)}
    undone = [change for change in undone if change.exclusion.rule in names and not change.withdrawn]
    asker = endpoints or Endpoints.of(site)

    @lru_cache(maxsize=2)
    def with_exclusions(exclusions: tuple[Exclusion, ...]) -> FilterGraph:
        facts = as_facts(in_force(exclusions, undone), knowledge.ids)
        graph = _wire(site, knowledge.plus(facts), asker, built_in, chosen, failures)
        return replace(
            graph, undone=undone, rule_timeout=site.settings.schedule.rule_timeout, with_exclusions=with_exclusions
        )

    return with_exclusions(())


def _cannot_replace(statement: Statement, built_in: Mapping[str, Statement]) -> str | None:
    name = statement.name.key
    if isinstance(statement, Disable):
        optional = [each for each in built_in if each not in REQUIRED]
        hint = did_you_mean(name, optional) or f" Those that can are {' and '.join(optional)}."
        return None if name in optional else f'"{name}" is no built-in rule that can be disabled.{hint}'
    kind = Detector if isinstance(built_in.get(name), Detector) else Sparql | Measure
    if name in built_in and not isinstance(statement, kind):
        return (
            f'"{name}" is built in, and only one of its own kind replaces it. Choose another name, such as "my-{name}".'
        )
    return None


def _wire(
    site: Site,
    knowledge: KnowledgeBase,
    endpoints: Endpoints,
    built_in: Mapping[str, Statement],
    own: Mapping[str, Statement],
    failures: Sequence[tuple[str, WavesError]],
) -> FilterGraph:
    """Where a site's replacement fails, the built-in rule runs after all."""
    statements = {name: each for name, each in {**built_in, **own}.items() if not isinstance(each, Disable)}
    wiring = Wiring(site, knowledge, endpoints, statements, {name for name, _ in failures})
    replaced = [name for name in built_in if name in own and name in statements]
    errors = [(name, error) for name, error in wiring.failures.items() if name in replaced]
    if lacking := [name for name in REQUIRED if name not in wiring.rules]:
        cause = (
            f"with this in place of the built-in rule, {lacking[0]} cannot run. {wiring.failures.get(lacking[0], '')}"
        )
        errors += [(name, own[name].name.error(cause.strip())) for name in replaced if name in REQUIRED]
    if errors:
        rest = {name: each for name, each in own.items() if name != errors[0][0]}
        return _wire(site, knowledge, endpoints, built_in, rest, [*failures, errors[0]])
    plans, shared = share_subplans({name: rule.plan for name, rule in wiring.rules.items()})
    rules = {name: replace(rule, plan=plans[name]) for name, rule in wiring.rules.items()}
    failures = [*failures, *wiring.failures.items()]
    watches = [replace(watch, rule=rules[watch.rule.name]) for watch in wiring.watches if watch.rule]
    watches += (resting_feedback(name, site) for name in dict(failures) if name not in wiring.wired)
    warnings = [warning for warning in wiring.warnings if Path(warning.file or "").parent != BUILT_IN]
    return FilterGraph(site, wiring.environment, wiring.wired, rules, shared, tuple(watches), failures, warnings)
