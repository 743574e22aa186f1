"""Writes the algebra as plain SPARQL, for Oxigraph and for remote endpoints."""

from collections.abc import Collection

from pyoxigraph import Literal, NamedNode

from waves.query.algebra import (
    Aggregate,
    Bgp,
    Call,
    Exists,
    Expression,
    Extend,
    Filter,
    Graph,
    Group,
    Join,
    LeftJoin,
    Minus,
    Node,
    Path,
    Pattern,
    Project,
    Union,
    Values,
    Var,
)
from waves.query.trees import variables_of
from waves.rdf.terms import Term
from waves.rdf.vocabulary import WAVES

DEFAULT_WINDOW = NamedNode("urn:waves:window:default")
"""Holds the windows that add to the default graph."""

_INFIX = {"||", "&&", "=", "!=", "<", "<=", ">", ">=", "+", "-", "*", "/"}


class SparqlWriter:
    """Hidden variables get names that the query does not use. `windows` are the graphs whose triples have a time."""

    def __init__(self, root: Node, windows: Collection[NamedNode] = ()) -> None:
        longest = max((len(each.name) - len(each.name.lstrip("_")) for each in variables_of(root)), default=0)
        self._hidden = "?" + "_" * (longest + 1)
        self._windows = windows

    def term(self, term: Var | Term | Path | None) -> str:
        match term:
            case Var():
                return self._hidden + term.name[1:] if term.hidden else "?" + term.name
            case Path("^", (path,)):
                return f"^({self.term(path)})"
            case Path("!", properties):
                each = (f"^{one.operands[0]}" if isinstance(one, Path) else str(one) for one in properties)
                return f"!({'|'.join(each) or '<urn:waves:none>'})"
            case Path("/" | "|", paths):
                return f"({term.operator.join(map(self.term, paths))})"
            case Path():
                return f"({self.term(term.operands[0])}){term.operator}"
        return "UNDEF" if term is None else str(term)

    def pattern(self, pattern: Pattern) -> str:
        return " ".join(map(self.term, pattern.terms))

    def select(self, node: Project, graph: Var | NamedNode = DEFAULT_WINDOW) -> str:
        # Among equals, the selected variables decide, so that a slice is the same on every engine.
        keys = dict(node.order)
        keys |= {each: False for each in node.variables if each not in keys and (node.order or node.is_sliced)}
        order = " ".join(f"{'DESC' if descends else 'ASC'}({self.term(key)})" for key, descends in keys.items())
        clauses = [
            "SELECT DISTINCT" if node.distinct else "SELECT",
            " ".join(map(self.term, node.variables)) or self._hidden + "none",
            self._group(node.child, graph),
            order and f"ORDER BY {order}",
            f"OFFSET {node.offset}" if node.offset else "",
            "" if node.limit is None else f"LIMIT {node.limit}",
        ]
        return " ".join(filter(None, clauses))

    def _group(self, node: Node, graph: Var | NamedNode, condition: Expression | None = None) -> str:
        test = "" if condition is None else f" FILTER ({self.expression(condition, graph)})"
        if isinstance(node, Filter) and condition is None:
            return self._group(node.child, graph, node.condition)
        return f"{{ {self._sequence(node, graph)}{test} }}"

    def _sequence(self, node: Node, graph: Var | NamedNode) -> str:
        """What can follow each other in one pair of braces."""
        match node:
            case Bgp():
                return " ".join([*(self.pattern(each) + " ." for each in node.patterns), *self._times(node, graph)])
            case Join():
                return f"{self._sequence(node.left, graph)} {self._group(node.right, graph)}"
            case LeftJoin():
                # A FILTER of the right side alone must not become the condition of the OPTIONAL.
                condition = node.condition or (Literal(True) if isinstance(node.right, Filter) else None)
                return f"{self._sequence(node.left, graph)} OPTIONAL {self._group(node.right, graph, condition)}"
            case Minus():
                return f"{self._sequence(node.left, graph)} MINUS {self._group(node.right, graph)}"
            case Extend():
                value = self.expression(node.expression, graph)
                return f"{self._sequence(node.child, graph)} BIND ({value} AS {self.term(node.variable)})"
            case Union():
                return " UNION ".join(self._group(branch, graph) for branch in node.branches)
            case Graph():
                return f"GRAPH {self.term(node.name)} {self._group(node.child, node.name)}"
            case Values():
                rows = " ".join(f"({' '.join(map(self.term, row))})" for row in node.rows)
                return f"VALUES ({' '.join(map(self.term, node.variables))}) {{ {rows} }}"
            case Group():
                keys = " ".join(map(self.term, node.keys))
                values = (f"({self.expression(each, graph)} AS {self.term(name)})" for name, each in node.aggregates)
                grouping = keys and f" GROUP BY {keys}"
                return f"{{ SELECT {' '.join([keys, *values])} {self._group(node.child, graph)}{grouping} }}"
            case Project():
                return f"{{ {self.select(node, graph)} }}"
            case Filter():
                return self._group(node, graph)
        raise TypeError(f"{type(node).__name__} has no SPARQL form")

    def _times(self, node: Bgp, graph: Var | NamedNode) -> list[str]:
        return [
            f"BIND ({WAVES.timeOf}({', '.join(map(self.term, (graph, *each.terms)))}) AS {self.term(each.time)})"
            for each in node.patterns
            if each.time and graph in self._windows
        ]

    def expression(self, expression: Expression, graph: Var | NamedNode = DEFAULT_WINDOW) -> str:
        match expression:
            case Exists():
                return f"EXISTS {self._group(expression.pattern, graph)}"
            case Aggregate(function, argument, distinct, separator):
                inside = "*" if argument is None else self.expression(argument, graph)
                joined = f"; SEPARATOR={Literal(separator)}" if function == "GROUP_CONCAT" else ""
                return f"{function}({'DISTINCT ' if distinct else ''}{inside}{joined})"
            case Call(function, arguments):
                return self._call(function, [self.expression(each, graph) for each in arguments])
        return self.term(expression)

    def _call(self, function: str, arguments: list[str]) -> str:
        if function in _INFIX:
            return "(" + f" {function} ".join(arguments) + ")"
        if function in ("!", "unary +", "unary -"):
            return f"({function[-1]}{arguments[0]})"
        if function == "IN":
            return f"({arguments[0]} IN ({', '.join(arguments[1:])}))"
        if function in ("LATEST", "SOLUTION", "MILLISECONDS"):
            # An unbound argument would fail the whole call.
            arguments = [f"COALESCE({each}, {WAVES.unbound})" for each in arguments]
            function = WAVES[function.lower()].value
        return f"{f'<{function}>' if ':' in function else function}({', '.join(arguments)})"
