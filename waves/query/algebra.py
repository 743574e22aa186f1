"""A query as a tree. Section numbers are those of SPARQL 1.1 Query."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from waves.rdf.mapping import TermMap
from waves.rdf.terms import Kind, Term


@dataclass(frozen=True)
class Var:
    """A variable. Those that the parser makes up, for blank nodes and aggregates, start with "_:"."""

    name: str

    @property
    def hidden(self) -> bool:
        return self.name.startswith("_:")


@dataclass(frozen=True)
class Call:
    """An operator (§17.3), a function by its upper-case name (§17.4), or a function by its IRI (§17.6)."""

    function: str
    arguments: tuple["Expression", ...]
    line: int = field(default=0, compare=False)


@dataclass(frozen=True)
class Aggregate:
    """§18.5.1. COUNT(*) has no argument."""

    function: str
    argument: "Expression | None"
    distinct: bool
    line: int = field(default=0, compare=False)


Expression = Var | Term | Call | Aggregate


@dataclass(frozen=True)
class Pattern:
    subject: Var | Term
    predicate: Var | Term
    object: Var | Term
    line: int = field(default=0, compare=False)

    @property
    def terms(self) -> tuple[Var | Term, Var | Term, Var | Term]:
        return self.subject, self.predicate, self.object


@dataclass(frozen=True)
class Bgp:
    """§18.3. Matched in the window named, or else in the knowledge base. With no pattern it has one empty solution."""

    patterns: tuple[Pattern, ...] = ()
    window: str | None = None


@dataclass(frozen=True)
class Join:
    """§18.5, Join."""

    left: "Node"
    right: "Node"


@dataclass(frozen=True)
class LeftJoin:
    """§18.5, LeftJoin: OPTIONAL."""

    left: "Node"
    right: "Node"
    condition: Expression | None


@dataclass(frozen=True)
class Filter:
    """§18.5, Filter: FILTER and HAVING."""

    child: "Node"
    condition: Expression


@dataclass(frozen=True)
class Extend:
    """§18.5, Extend: BIND, and an expression in SELECT."""

    child: "Node"
    variable: Var
    expression: Expression


@dataclass(frozen=True)
class Group:
    """§18.5.1, Group and AggregateJoin together."""

    child: "Node"
    keys: tuple[Var, ...]
    aggregates: tuple[tuple[Var, Aggregate], ...]


@dataclass(frozen=True)
class Project:
    """§18.5, Project, then Distinct if asked."""

    child: "Node"
    variables: tuple[Var, ...]
    distinct: bool = False


@dataclass(frozen=True)
class Scan:
    """Patterns that one row of a stream answers together. `matches` pairs each term with what it must equal."""

    window: str
    matches: tuple[tuple[Var | Term, TermMap], ...]
    distinct: bool


@dataclass(frozen=True)
class Facts:
    """The solutions of patterns on the knowledge base, as a table. If `dated`, not all of them always hold."""

    table: str
    columns: tuple[tuple[Var, Kind], ...]
    dated: bool


@dataclass(frozen=True)
class Empty:
    """No solution, in any window."""


Node = Bgp | Join | LeftJoin | Filter | Extend | Group | Project | Scan | Facts | Empty
UNIT = Bgp()


@dataclass(frozen=True)
class Window:
    """A time window on a stream. Lengths are in microseconds."""

    name: str
    stream: str
    range: int
    step: int
    line: int = field(default=0, compare=False)


@dataclass(frozen=True)
class Query:
    """`template` is None for SELECT. `sparql` is the same query with GRAPH for WINDOW, as Oxigraph can run it."""

    output: str | None
    windows: tuple[Window, ...]
    root: Node
    template: tuple[Pattern, ...] | None
    sparql: str


def rewrite(node: Node, rule: Callable[[Node], Node]) -> Node:
    """Apply a rule to every node, leaves first."""
    match node:
        case Join() | LeftJoin():
            node = replace(node, left=rewrite(node.left, rule), right=rewrite(node.right, rule))
        case Filter() | Extend() | Group() | Project():
            node = replace(node, child=rewrite(node.child, rule))
    return rule(node)


def leaves(node: Node) -> Iterator[Node]:
    match node:
        case Join() | LeftJoin():
            yield from leaves(node.left)
            yield from leaves(node.right)
        case Filter() | Extend() | Group() | Project():
            yield from leaves(node.child)
        case _:
            yield node


def variables_of(patterns: tuple[Pattern, ...]) -> list[Var]:
    return list(dict.fromkeys(term for pattern in patterns for term in pattern.terms if isinstance(term, Var)))


def in_scope(node: Node) -> list[Var]:
    """§18.2.1, on a tree as it is parsed."""
    match node:
        case Bgp():
            return variables_of(node.patterns)
        case Join() | LeftJoin():
            return list(dict.fromkeys(in_scope(node.left) + in_scope(node.right)))
        case Filter():
            return in_scope(node.child)
        case Extend():
            return [*in_scope(node.child), node.variable]
        case Group():
            return [*node.keys, *(variable for variable, _ in node.aggregates)]
        case Project():
            return list(node.variables)
    return []
