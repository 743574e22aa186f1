"""What every kind of store has in common: how a query is read, and how a graph bears its version."""

import re
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from string import ascii_lowercase

from pyoxigraph import (
    DefaultGraph,
    Literal,
    NamedNode,
    Quad,
    QueryBoolean,
    QuerySolutions,
    QueryTriples,
    RdfFormat,
    Store,
    Triple,
)

from waves.errors import InputError
from waves.rdf.terms import QUOTED
from waves.rdf.vocabulary import PREFIXES, WAVES

Answer = QuerySolutions | QueryBoolean | QueryTriples

READ_ONLY = "the triplestore is read-only. Use waves alert to change a status."

_NAME = r"[\w.-]*:(?:[\w.:%-]|\\.)*"
_TOKENS = re.compile("|".join([QUOTED, r"[?$@]\w+", _NAME, r"\w+", r"\S"]))
_UPDATES = {"INSERT", "DELETE", "LOAD", "CLEAR", "DROP", "CREATE", "COPY", "MOVE", "ADD"}
_FORMS = {"SELECT", "CONSTRUCT", "DESCRIBE", "ASK"}


@dataclass(frozen=True)
class Dataset:
    """The graphs that a query sees (SPARQL 1.1 Query §13.2)."""

    default: tuple[str, ...]
    named: tuple[str, ...]


def stamped(graph: NamedNode, triples: Iterable[Triple], version: str) -> list[Triple]:
    """A graph holds its own version, so that whatever replaces one replaces the other."""
    return [*triples, Triple(graph, WAVES.version, Literal(version))]


def amendment(graph: NamedNode, nodes: Iterable[object], triples: Iterable[Triple], version: str) -> str:
    """An update that removes all that a graph says of some nodes, and adds these triples and the new version."""
    data = as_stored(stamped(graph, triples, version)).dump(format=RdfFormat.N_TRIPLES, from_graph=DefaultGraph())
    removals = "".join(f"DELETE WHERE {{ GRAPH {graph} {{ {node} ?p ?o }} }};\n" for node in nodes)
    unstamping = f"DELETE WHERE {{ GRAPH {graph} {{ {graph} {WAVES.version} ?o }} }};\n"
    return f"{removals}{unstamping}INSERT DATA {{ GRAPH {graph} {{ {(data or b'').decode()} }} }}"


def as_stored(triples: Iterable[Triple]) -> Store:
    """Oxigraph keeps a literal's value and not its spelling, and gives it back in a spelling of its own."""
    store = Store()
    store.extend(Quad(triple.subject, triple.predicate, triple.object) for triple in triples)
    return store


def is_damage(error: Exception) -> bool:
    """Oxigraph raises RuntimeError both for a query that it cannot run and for a file that it cannot read."""
    return str(error).startswith(("Corruption", "IO error"))


def read_versions(select: Callable[[str], Answer], within: str = "") -> dict[NamedNode, str]:
    """Of the graphs whose names begin with `within`. One without a version has the empty one."""
    found = select(
        f"SELECT ?graph ?version {{ {{ GRAPH ?graph {{}} FILTER STRSTARTS(STR(?graph), {Literal(within)}) }}"
        f" OPTIONAL {{ GRAPH ?graph {{ ?graph {WAVES.version} ?version }} }} }}"
    )
    assert isinstance(found, QuerySolutions)
    return {graph: version.value if isinstance(version, Literal) else "" for graph, version in found}


@contextmanager
def reading() -> Iterator[None]:
    """Turn what Oxigraph holds against a text into a message."""
    try:
        yield
    except UnicodeError:
        raise InputError("the query is not in UTF-8.") from None
    except SyntaxError as error:
        if not (place := re.match(r"error at (\d+):(\d+): (.*)", str(error), re.S)):
            raise InputError(f"not valid SPARQL: {str(error)[:200]}") from None
        raise InputError(f"not valid SPARQL near column {place[2]}: {place[3][:200]}", line=int(place[1])) from None
    except RuntimeError as error:
        if is_damage(error):
            raise
        raise InputError(f"{error}.") from None


def check_query(sparql: str, base: str) -> None:
    """Refuse an update, and whatever would call another server."""
    words = (token.upper() for token in _tokens(sparql))
    if next((word for word in words if word in _FORMS | _UPDATES), None) in _UPDATES:
        raise InputError(READ_ONLY)
    refusal = "SERVICE is refused here. waves query can call the endpoints that the site lists."
    _refuse({"SERVICE"}, refusal, sparql, lambda text: Store().query(text, base_iri=base, prefixes=PREFIXES))


def check_update(sparql: str, base: str) -> None:
    refusal = "LOAD and SERVICE are refused: the triplestore fetches nothing."
    _refuse({"LOAD", "SERVICE"}, refusal, sparql, lambda text: Store().update(text, base_iri=base, prefixes=PREFIXES))


def _refuse(keywords: set[str], refusal: str, sparql: str, try_out: Callable[[str], object]) -> None:
    """Oxigraph needs no space around a keyword, as in `trueSERVICE:x`, so only its parser can rule one out.

    It gets the text with each such word misspelt. Names, strings and comments survive that, and a keyword does not.
    """
    if keywords & {token.upper() for token in _tokens(sparql)}:
        raise InputError(refusal)

    # The letters are drawn anew each time, so that no prefix can be declared to fit them.
    letters = {word: "".join(secrets.choice(ascii_lowercase) for _ in word) for word in keywords}

    def misspelt(word: re.Match[str]) -> str:
        pairs = zip(word[0], letters[word[0].upper()], strict=True)
        return "".join(new.upper() if old.isupper() else new for old, new in pairs)

    text, count = re.subn("|".join(keywords), misspelt, sparql, flags=re.I | re.A)
    if count:
        with reading():
            try_out(text)


def dataset_of(sparql: str, base: str) -> Dataset | None:
    """What the FROM clauses of a valid query name."""
    tokens = _tokens(sparql)
    words = [token.upper() for token in tokens]
    clauses = [
        (named := words[n + 1] == "NAMED", tokens[n + 1 + named]) for n, word in enumerate(words[:-2]) if word == "FROM"
    ]
    if not clauses:
        return None
    prologue = " ".join(tokens[: next((n for n, word in enumerate(words) if word in _FORMS), 0)])
    rows = " ".join(f"({int(named)} {graph})" for named, graph in clauses)
    with reading():
        resolving = f"{prologue} SELECT ?named ?graph {{ VALUES (?named ?graph) {{ {rows} }} }}"
        found = Store().query(resolving, base_iri=base, prefixes=PREFIXES)
    assert isinstance(found, QuerySolutions)
    graphs = dict.fromkeys((named.value == "1", graph.value) for named, graph in found)
    return Dataset(*(tuple(graph for named, graph in graphs if named is kind) for kind in (False, True)))


def _tokens(sparql: str) -> list[str]:
    return [token for token in _TOKENS.findall(sparql) if not token.startswith("#")]
