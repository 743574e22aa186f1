"""A query as a tree. Section numbers are those of SPARQL 1.1 Query."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, Literal, TypeVar

from pyoxigraph import NamedNode

from waves.rdf.mapping import TermMap
from waves.rdf.terms import Kind, Term

T = TypeVar("T")


class Part:
    """Anything in the tree that `walk` and `rewrite` look into."""


@dataclass(frozen=True)
class Var:
    """A variable. Those that stand for blank nodes, aggregates and the like start with "@", as no user's can."""

    name: str

    @property
    def hidden(self) -> bool:
        return self.name.startswith("@")


@dataclass(frozen=True)
class Call(Part):
    """An operator (§17.3), a function by its upper-case name (§17.4), or a function by its IRI (§17.6)."""

    function: str
    arguments: tuple["Expression", ...]
    line: int = field(default=0, compare=False)


@dataclass(frozen=True)
class Aggregate(Part):
    """§18.5.1. COUNT(*) has no argument."""

    function: str
    argument: "Expression | None"
    distinct: bool
    separator: str = " "
    line: int = field(default=0, compare=False)


@dataclass(frozen=True)
class Exists(Part):
    """§18.6, exists."""

    pattern: "Node"
    line: int = field(default=0, compare=False)


Expression = Var | Term | Call | Aggregate | Exists


@dataclass(frozen=True)
class Path(Part):
    """§18.4. The operator is one of / | ^ * + ? and !, whose operands are the properties that it rules out."""

    operator: str
    operands: tuple["Path | NamedNode", ...]


@dataclass(frozen=True)
class Pattern(Part):
    """`time` takes the time of the latest event in the window that holds the triple."""

    subject: Var | Term
    predicate: Var | Term | Path
    object: Var | Term
    time: Var | None = None
    line: int = field(default=0, compare=False)

    @property
    def terms(self) -> tuple[Var | Term, Var | Term | Path, Var | Term]:
        return self.subject, self.predicate, self.object


@dataclass(frozen=True)
class Bgp(Part):
    """§18.3. With no pattern it has one empty solution. A pass gives `window` to those that match in one."""

    patterns: tuple[Pattern, ...] = ()
    window: str | None = None


@dataclass(frozen=True)
class Graph(Part):
    """§18.6, Graph: GRAPH, WINDOW and STREAM. A window is a named graph whose contents move."""

    name: Var | NamedNode
    child: "Node"
    line: int = field(default=0, compare=False)


@dataclass(frozen=True)
class Service(Part):
    """SPARQL 1.1 Federated Query, §3.2."""

    endpoint: NamedNode
    child: "Node"
    silent: bool
    line: int = field(default=0, compare=False)


@dataclass(frozen=True)
class Values(Part):
    """§18.2.2.6, InlineData. None is UNDEF."""

    variables: tuple[Var, ...]
    rows: tuple[tuple[Term | None, ...], ...]
    line: int = field(default=0, compare=False)


@dataclass(frozen=True)
class Join(Part):
    """§18.5, Join."""

    left: "Node"
    right: "Node"


@dataclass(frozen=True)
class LeftJoin(Part):
    """§18.5, LeftJoin: OPTIONAL."""

    left: "Node"
    right: "Node"
    condition: Expression | None


@dataclass(frozen=True)
class Union(Part):
    """§18.5, Union."""

    branches: tuple["Node", ...]


@dataclass(frozen=True)
class Minus(Part):
    """§18.5, Minus."""

    left: "Node"
    right: "Node"


@dataclass(frozen=True)
class Filter(Part):
    """§18.5, Filter: FILTER and HAVING."""

    child: "Node"
    condition: Expression


@dataclass(frozen=True)
class Extend(Part):
    """§18.5, Extend: BIND, and an expression in SELECT."""

    child: "Node"
    variable: Var
    expression: Expression


@dataclass(frozen=True)
class Group(Part):
    """§18.5.1, Group and AggregateJoin together."""

    child: "Node"
    keys: tuple[Var, ...]
    aggregates: tuple[tuple[Var, Aggregate], ...]


@dataclass(frozen=True)
class Project(Part):
    """§18.2.5: OrderBy, Project, Distinct and Slice, in that order. A key of `order` is true if it descends."""

    child: "Node"
    variables: tuple[Var, ...]
    distinct: bool = False
    order: tuple[tuple[Var, bool], ...] = ()
    offset: int = 0
    limit: int | None = None

    @property
    def is_sliced(self) -> bool:
        return bool(self.offset) or self.limit is not None


@dataclass(frozen=True)
class Scan(Part):
    """Patterns that one row of a stream answers together. `matches` pairs each term with what it must equal.

    Where the term is None, the row only has to have a value.
    """

    window: str
    matches: tuple[tuple[Var | Term | None, TermMap], ...]
    times: tuple[Var, ...]
    distinct: bool


@dataclass(frozen=True)
class Field(Part):
    """What a table's column holds for a variable. IRIs that all begin alike are stored without their `prefix`."""

    variable: Var
    column: str
    kind: Kind
    nullable: bool = False
    prefix: str = ""


@dataclass(frozen=True)
class Table(Part):
    """Solutions that are known before the query runs.

    They hold always, or for a period, or, if another plan has computed them, at one evaluation.
    """

    name: str
    fields: tuple[Field, ...]
    holds: Literal["always", "for a period", "at one evaluation"]


@dataclass(frozen=True)
class Mark(Part):
    """Binds `variable` to whether `right` has a compatible solution that meets the condition: EXISTS, as a join."""

    left: "Node"
    right: "Node"
    condition: Expression | None
    variable: Var


@dataclass(frozen=True)
class Empty(Part):
    """No solution, in any window."""


Leaf = Bgp | Values | Scan | Table | Empty
Node = Leaf | Graph | Service | Join | LeftJoin | Union | Minus | Mark | Filter | Extend | Group | Project
UNIT = Bgp()

Measure = Literal["time", "events", "triples"]


@dataclass(frozen=True)
class Window:
    """A window on a stream. Times are in microseconds. One that is not `named` adds to the default graph."""

    name: str
    stream: str
    range: int
    step: int
    range_in: Measure = "time"
    step_in: Measure = "time"
    named: bool = True
    line: int = field(default=0, compare=False)


@dataclass(frozen=True)
class Query:
    """Whatever the spelling. CONSTRUCT projects its template's variables, and ASK has at most one empty solution."""

    form: Literal["SELECT", "CONSTRUCT", "ASK"]
    root: Node
    variables: tuple[Var, ...]
    template: tuple[Pattern, ...]
    windows: tuple[Window, ...]
    operator: str
    """RSTREAM, ISTREAM or DSTREAM."""
    output: str | None
    graphs: tuple[tuple[NamedNode, bool, int], ...]
    """Each FROM that names a static graph, with whether it is NAMED, and its line."""
    base: str

    def as_select(self) -> "Query":
        return replace(self, form="SELECT") if self.form == "CONSTRUCT" else self

    @property
    def is_ordered(self) -> bool:
        return isinstance(self.root, Project) and bool(self.root.order)


def parts_of(item: object) -> Iterable[Any]:
    if isinstance(item, Part):
        return vars(item).values()
    return item if isinstance(item, tuple) else ()


def walk(item: object, wanted: type[T]) -> Iterator[T]:
    """Every node, expression, pattern or term of a type, from the root down."""
    pending = [item]
    while pending:
        item = pending.pop()
        if isinstance(item, wanted):
            yield item
        pending += reversed(list(parts_of(item)))


def rewrite(item: T, rule: Callable[[Any], Any], spare: type | tuple[type, ...] = ()) -> T:
    """Apply a rule to everything, leaves first. Of the types in `spare` it sees the outside only."""
    rewritten: Any = item
    if isinstance(item, tuple):
        return tuple(rewrite(each, rule, spare) for each in item)  # type: ignore[return-value]
    if isinstance(item, Part) and not isinstance(item, spare):
        rewritten = type(item)(*(rewrite(part, rule, spare) for part in parts_of(item)))
    return rule(rewritten)  # type: ignore[no-any-return]


def variables_of(item: object) -> list[Var]:
    return list(dict.fromkeys(walk(item, Var)))


def in_scope(node: Node) -> list[Var]:
    """§18.2.1."""
    match node:
        case Join() | LeftJoin():
            found = in_scope(node.left) + in_scope(node.right)
        case Union():
            found = [variable for branch in node.branches for variable in in_scope(branch)]
        case Minus():
            found = in_scope(node.left)
        case Mark():
            found = [*in_scope(node.left), node.variable]
        case Filter() | Service():
            found = in_scope(node.child)
        case Graph():
            found = variables_of(node.name) + in_scope(node.child)
        case Extend():
            found = [*in_scope(node.child), node.variable]
        case Group():
            found = [*node.keys, *(variable for variable, _ in node.aggregates)]
        case Project():
            found = list(node.variables)
        case _:
            found = variables_of(node)
    return list(dict.fromkeys(found))


def certain(node: Node) -> set[Var]:
    """The variables that every solution binds."""
    match node:
        case Bgp():
            return set(variables_of(tuple(pattern.terms for pattern in node.patterns)))
        case Values():
            return {each for n, each in enumerate(node.variables) if all(row[n] is not None for row in node.rows)}
        case Join():
            return certain(node.left) | certain(node.right)
        case LeftJoin() | Minus() | Mark():
            return certain(node.left)
        case Union():
            return set.intersection(*map(certain, node.branches))
        case Filter() | Extend() | Graph():
            return certain(node.child)
        case Group():
            return certain(node.child) & set(node.keys)
        case Project():
            return certain(node.child) & set(node.variables)
    return set()


def properties_of(item: object) -> set[NamedNode] | None:
    """The properties of the triples that can bear on the answer, or None if any can."""
    predicates = tuple(pattern.predicate for pattern in walk(item, Pattern))
    # A path of no length matches every node of the graph.
    if variables_of(predicates) or any(path.operator in "!*?" for path in walk(predicates, Path)):
        return None
    return set(walk(predicates, NamedNode))


def join(*nodes: Node) -> Node:
    return reduce(Join, [node for node in nodes if node != UNIT] or [UNIT])


def in_each_graph(node: Graph, variable: Var, names: Iterable[NamedNode]) -> Node:
    branches = tuple(Join(replace(node, name=name), Values((variable,), ((name,),))) for name in names)
    return Union(branches) if branches else Values((variable,), ())


def all_of(conditions: Iterable[Expression]) -> Expression | None:
    listed = tuple(conditions)
    return Call("&&", listed) if len(listed) > 1 else next(iter(listed), None)


def conjuncts(condition: Expression | None) -> list[Expression]:
    if isinstance(condition, Call) and condition.function == "&&":
        return [each for argument in condition.arguments for each in conjuncts(argument)]
    return [] if condition is None else [condition]


def filtered(node: Node, condition: Expression | None) -> Node:
    return node if condition is None else Filter(node, condition)
