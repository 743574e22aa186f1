"""Builds a site's filter graph from its own statements and the built-in ones."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from waves.errors import InputError, WavesError
from waves.filters.definitions import BUILT_IN, Definitions, built_in_definitions, site_definitions
from waves.filters.feedback import Change, Exclusion, as_facts, in_force
from waves.filters.graph import FilterGraph
from waves.filters.language.statements import Detector, Disable, Measure, Sparql, Statement
from waves.filters.watches import resting_feedback
from waves.filters.wiring import FEEDERS, REQUIRED, Wiring
from waves.query.endpoints import Endpoints
from waves.query.sharing import share_subplans
from waves.rdf.knowledge import KnowledgeBase
from waves.site import Site
from waves.text import did_you_mean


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
        optional = [each for each in built_in if each not in (*REQUIRED, *FEEDERS)]
        hint = did_you_mean(name, optional) or f" Those that can are {', '.join(optional)}."
        return None if name in optional else f'"{name}" is no built-in rule that can be disabled.{hint}'
    kind = Detector if isinstance(built_in.get(name), Detector) else Sparql | Measure
    if name in built_in and not isinstance(statement, kind):
        return (
            f'"{name}" is built in, and only one of its own kind replaces it. Choose another name, such as "my-{name}".'
        )
    return None


def _enabled(built_in: Mapping[str, Statement], own: Mapping[str, Statement]) -> dict[str, Statement]:
    disabled = {name for name, each in own.items() if isinstance(each, Disable)}
    statements = {name: each for name, each in {**built_in, **own}.items() if name not in disabled}
    for name, each in statements.items():
        if isinstance(each, Detector) and each.gate and each.gate.key in disabled:
            statements[name] = replace(each, gate=None)
    read = {word.key for each in statements.values() for word in each.inputs}
    return {name: each for name, each in statements.items() if name not in FEEDERS or name in read or name in own}


def _wire(
    site: Site,
    knowledge: KnowledgeBase,
    endpoints: Endpoints,
    built_in: Mapping[str, Statement],
    own: Mapping[str, Statement],
    failures: Sequence[tuple[str, WavesError]],
) -> FilterGraph:
    """Where a site's replacement fails, the built-in rule runs after all."""
    statements = _enabled(built_in, own)
    wiring = Wiring(site, knowledge, endpoints, statements, {name for name, _ in failures})
    replaced = [name for name in built_in if name in own and name in statements]
    errors = [(name, error) for name, error in wiring.failures.items() if name in replaced]
    if lacking := [name for name in REQUIRED if name not in wiring.rules]:
        cause = (
            f"with this in place of the built-in rule, {lacking[0]} cannot run. {wiring.failures.get(lacking[0], '')}"
        )
        errors += [(name, own[name].name.error(cause.strip())) for name in replaced if name in REQUIRED]
    for reader, error in wiring.failures.items():
        name = built_in[reader].inputs[0].key if reader in built_in and reader not in own else ""
        if name in FEEDERS and name in replaced and isinstance(error, InputError):
            errors.append((name, own[name].name.error(error.cause)))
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
