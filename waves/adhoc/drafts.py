"""Tries a text that came over the network. It reads no file that the text names, and waits for no run."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import duckdb
from pyoxigraph import NamedNode, Triple

from waves.adhoc.trials import Trial, try_on
from waves.engines.duckdb import DuckDBEngine
from waves.errors import InputError, WavesError
from waves.filters import FilterGraph, build_graph
from waves.filters.definitions import Definitions, Found, registered_query
from waves.filters.language.parse import is_statements, parse_statements
from waves.filters.language.statements import Detector, Disable, QueryFile, Source, Sparql, Statement, Word
from waves.lake.store import read_lake
from waves.query.endpoints import Endpoints
from waves.query.general.program import General
from waves.rdf.identifiers import Identifiers
from waves.rdf.knowledge import KnowledgeBase
from waves.rdf.vocabulary import RDF, SOSA, WAVES
from waves.serving.changes import fed_back
from waves.site import Site
from waves.site.model import tag_key

# It stands for the text in messages, and names a query that registers nothing.
_DRAFT = Path("draft")
_MOST_SPILLED = "1GB"
# With these, a sector that a customer's meter bounds has an unknown inflow, not a wrong one.
_OF_A_BOUNDARY = (WAVES.sensor, RDF.type, SOSA.observes)


class NeedsCustomers(WavesError):
    """The text asks for customers' meters, which its author may not see."""


@dataclass(frozen=True)
class Draft:
    """Statements, of which the last is meant, or one continuous query."""

    text: str
    days: tuple[date, date]
    results: bool
    sees_customers: bool


@dataclass(frozen=True)
class Tried:
    trial: Trial
    file: str
    """Where in the site's folder the text belongs."""
    warnings: list[str]


def try_draft(site: Site, draft: Draft, most_rows: int) -> Tried:
    """An InputError's line and column are those of the text."""
    try:
        return _try(site, draft, most_rows)
    except InputError as error:
        raise _placed(error, site) from None
    except (FileNotFoundError, duckdb.IOException):
        raise InputError("a run has just replaced these days. Try again.") from None


def named_customers(site: Site, statement: Statement) -> list[Word]:
    words = statement.sensors if isinstance(statement, Source) else ()
    return [
        word
        for word in words
        if any(site.is_customer(each.id) for each in site.sensors_by_tag.get(tag_key(word.text), ()))
    ]


def _try(site: Site, draft: Draft, most_rows: int) -> Tried:
    more = Definitions().add(_read(draft.text, Identifiers(site.name)))
    for _, error in more.failures:
        raise error
    if not more.statements:
        raise InputError("there is nothing to try. Write a rule, or start from an example.")
    if not site.manifest_file.exists():
        raise InputError("no day has been run yet, so there are no readings to try it on. Use waves run first.")
    name, last = next(reversed(more.statements.items()))

    with read_lake(site) as lake:
        lake.db.execute(f"SET max_temp_directory_size = '{_MOST_SPILLED}'")
        knowledge = lake.knowledge.plus(fed_back(site))
        if not draft.sees_customers:
            _refuse_customers(site, *more.statements.values())
            lake, knowledge = replace(lake, site=_network_only(site)), _without_customers(knowledge)
        graph = build_graph(site, knowledge, more=more, endpoints=replace(Endpoints.of(site), keeps=False))
        for failed, failure in graph.failures:
            if failed in more.statements and not _is_replaced(failure):
                raise failure if isinstance(failure, InputError) else InputError(str(failure))
        if not draft.sees_customers:
            _refuse_customers(site, *_upstream(graph, name))
        try:
            trial = try_on(lake, graph, name, draft.days, DuckDBEngine(), draft.results, most_rows)
        except InputError:
            raise
        except WavesError as error:
            raise InputError(str(error)) from None
    if trial.gives == "alerts" and not draft.sees_customers:
        trial = _network_alerts(site, trial)
    file = f"rules/{name}.rspql" if isinstance(last, Sparql) else "rules.waves"
    return Tried(trial, file, [str(_placed(each, site)) for each in _warnings(graph)])


def _read(text: str, ids: Identifiers) -> Iterator[Found]:
    if not is_statements(text):
        query = registered_query(text, _DRAFT, ids)
        if not query.query.windows:
            raise InputError("this query has no window, so it is no rule. Send it to /sparql.")
        yield query
        return
    for found in parse_statements(text, _DRAFT):
        if isinstance(found, QueryFile):
            raise found.path.error("a trial reads no file. Paste the query itself.")
        if isinstance(found, Disable):
            raise found.name.error("a rule that is disabled gives nothing to try. Remove this line.")
        yield found


def _is_replaced(failure: WavesError) -> bool:
    """The site's own version of a rule may be broken, and the draft be what mends it."""
    return isinstance(failure, InputError) and failure.file not in (None, _DRAFT)


def _upstream(graph: FilterGraph, name: str) -> list[Statement]:
    needed = {name}
    for each, statement in reversed(list(graph.statements.items())):
        needed.update(word.key for word in statement.inputs if each in needed)
    return [statement for each, statement in graph.statements.items() if each in needed]


def _refuse_customers(site: Site, *statements: Statement) -> None:
    """They would be given no readings, and pass for silent."""
    for each in statements:
        is_detector = isinstance(each, Detector) and each.method == "customer-leaks"
        if is_detector or (isinstance(each, Source) and each.customers) or named_customers(site, each):
            raise NeedsCustomers(f"{each.name.key} reads customers' meters, which needs that right. Ask an admin.")


def _network_only(site: Site) -> Site:
    """The lake gives the readings of the sensors that its site has, and no other."""
    sensors = {name: each for name, each in site.settings.sensors.items() if not site.is_customer(name)}
    return replace(site, settings=site.settings.model_copy(update={"sensors": sensors}))


def _network_alerts(site: Site, trial: Trial) -> Trial:
    """A detector starts from its stored state, in which alerts on customers' meters may be open."""
    rows = [row for row in trial.rows if not site.is_customer(row[trial.header.index("sensor")] or "")]
    return replace(trial, rows=rows, total=trial.total - len(trial.rows) + len(rows))


def _without_customers(knowledge: KnowledgeBase) -> KnowledgeBase:
    prefix = knowledge.ids.prefix("sensor") + "customer/"
    on_boundaries = {triple.object for triple, _ in knowledge.facts if triple.predicate == WAVES.sensor}

    def is_customer(term: object) -> bool:
        return isinstance(term, NamedNode) and term.value.startswith(prefix)

    def is_kept(triple: Triple) -> bool:
        bounds_a_sector = triple.predicate in _OF_A_BOUNDARY and not on_boundaries.isdisjoint(triple)
        return bounds_a_sector or not any(map(is_customer, triple))

    facts = [(triple, period) for triple, period in knowledge.facts if is_kept(triple)]
    names = {alias: name for alias, name in knowledge.names.items() if not is_customer(name)}
    return replace(knowledge, facts=facts, names=names)


def _warnings(graph: FilterGraph) -> Iterator[InputError]:
    yield from (warning for warning in graph.warnings if warning.file == _DRAFT)
    for rule in graph.rules.values():
        if rule.file == _DRAFT and isinstance(program := rule.plan.program, General):
            line = program.reason.line if isinstance(graph.statements[rule.name], Sparql) else None
            yield InputError(f"{rule.name} takes the general path, which is slower: {program.reason.cause}", line=line)


def _placed(error: InputError, site: Site) -> InputError:
    if error.file in (None, _DRAFT):
        return InputError(error.cause, None, error.line, error.column)
    return InputError(str(error).removeprefix(f"{site.folder}/"))
