"""A query as a tree. Section numbers are those of SPARQL 1.1 Query."""

from dataclasses import dataclass, field, replace
from typing import Literal

from pyoxigraph import NamedNode

from waves.rdf.mapping import TermMap
from waves.rdf.terms import Kind, Term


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
