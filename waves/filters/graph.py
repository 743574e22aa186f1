"""A site's filter graph. Both engines run this one definition."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

from waves.digests import digest
from waves.errors import InputError, WavesError
from waves.filters.feedback import Change, Excluder, Exclusion
from waves.filters.language.statements import Statement
from waves.filters.rules import Rule
from waves.filters.watches import Watch
from waves.query import Environment, Plan
from waves.query.windows import length_of, pane_length
from waves.rdf.identifiers import Identifiers
from waves.results import Results
from waves.site import Site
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
        """Some statements and all that they read, with no alerts but their own, and no feedback."""
        needed = set(names)
        for name, statement in reversed(list(self.statements.items())):
            needed.update(word.key for word in statement.inputs if name in needed)
        rules = {name: rule for name, rule in self.rules.items() if name in needed}
        gates = {watch.gate.faults for watch in self.watches if watch.gate and watch.detector.name in names}
        watches = tuple(
            replace(watch, raises_alerts=watch.detector.name in names)
            for watch in self.watches
            if watch.detector.name in (*names, *gates)
        )
        return replace(self, rules=rules, watches=watches, failures=(), rule_timeout=0, with_exclusions=None)

    def raise_failures(self) -> None:
        if errors := [error for _, error in self.failures]:
            is_input = any(isinstance(error, InputError) for error in errors)
            raise (InputError if is_input else WavesError)("\n".join(dict.fromkeys(map(str, errors))))

    @property
    def _plans(self) -> list[Plan]:
        """A rule about sensors that the site does not have needs no reading kept for it."""
        return [rule.plan for rule in self.rules.values() if not rule.plan.empty]

    def reach(self, table: str, watermark: Instant) -> Instant:
        """The earliest instant of a table that any rule can need after the watermark."""
        return min((plan.reach(table, watermark) for plan in self._plans), default=watermark)

    @property
    def overlap(self) -> int:
        """The most windows that one reading falls in."""
        return max(
            (-(-length_of(each) // plan.windows.shortest_step) for plan in self._plans for each in plan.inputs),
            default=1,
        )

    @property
    def panes_a_day(self) -> int:
        panes = (
            length_of(window) // pane_length(window) * DAY // plan.windows.shortest_step
            for plan in self._plans
            for window in plan.inputs
        )
        return max(panes, default=1)
