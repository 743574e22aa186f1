"""Turns the leaves of a parse tree into terms, paths, triple patterns and expressions."""

import re
from itertools import count
from typing import Any

from lark import Token, Transformer, v_args
from pyoxigraph import Literal, NamedNode, RdfFormat, parse

from waves.errors import InputError
from waves.query.algebra import Aggregate, Call, Expression, Path, Pattern, Var
from waves.query.syntax.functions import check_call
from waves.query.trees import walk
from waves.rdf.terms import Term
from waves.rdf.vocabulary import PREFIXES, RDF, XSD

Properties = list[tuple[Var | Term | Path, Any, int]]
Nested = tuple[Var, list[Pattern]]


def at(token: Any, cause: str) -> InputError:
    """A mistake at a token, or at the start of a rule's `meta`."""
    return InputError(cause, line=token.line, column=token.column)


@v_args(inline=True)
class TermTranslator(Transformer[Token, Any]):
    def __init__(self, base: str) -> None:
        super().__init__()
        self._base = base
        self._prefixes: dict[str, str] = {}
        self._numbers = count()
        self._blanks: dict[str, Var] = {}

    def fresh(self) -> Var:
        return Var(f"@{next(self._numbers)}")

    def _turtle(self, text: str, token: Token) -> Any:
        """SPARQL writes IRIs and strings as Turtle does, so Oxigraph resolves and unescapes them."""
        try:
            return next(parse(f"<a:s> <a:p> {text} .", RdfFormat.TURTLE, base_iri=self._base)).object
        except (SyntaxError, ValueError):
            raise at(token, f"{text[:60]} is not a valid IRI or string.") from None

    def base(self, iri: Token) -> None:
        self._base = self._turtle(iri, iri).value

    def prefix(self, name: Token, iri: Token) -> None:
        if name.index(":") != len(name) - 1:
            raise at(name, f'a prefix ends at its colon, and "{name}" does not.')
        self._prefixes[name[:-1]] = self._turtle(iri, iri).value

    def iri(self, token: Token) -> Any:
        if token.startswith("<"):
            return self._turtle(token, token)
        prefix, _, local = token.partition(":")
        if prefix not in self._prefixes:
            remedy = f"Add PREFIX {prefix}: <{PREFIXES.get(prefix, '...')}>."
            raise at(token, f'the prefix "{prefix}:" is not declared. {remedy}')
        return self._turtle("<" + self._prefixes[prefix] + re.sub(r"\\(.)", r"\1", local) + ">", token)

    def var(self, token: Token) -> Var:
        return Var(token[1:])

    def blank(self, label: Token | None = None) -> Var:
        return self._blanks.setdefault(label, self.fresh()) if label else self.fresh()

    def nil(self) -> NamedNode:
        return RDF.nil

    def a(self) -> NamedNode:
        return RDF.type

    def string(self, token: Token, annotation: Token | NamedNode | None = None) -> Any:
        suffix = f"^^{annotation}" if isinstance(annotation, NamedNode) else annotation or ""
        return self._turtle(token + suffix, token)

    def number(self, token: Token) -> Literal:
        datatype = XSD.double if "e" in token.lower() else XSD.decimal if "." in token else XSD.integer
        return Literal(str(token), datatype=datatype)

    def boolean(self, token: Token) -> Literal:
        return Literal(token.lower() == "true")

    def alternatives(self, *paths: Path | NamedNode) -> Path:
        return Path("|", paths)

    def steps(self, *paths: Path | NamedNode) -> Path:
        return Path("/", paths)

    def inverse(self, path: Path | NamedNode) -> Path:
        return Path("^", (path,))

    def repetition(self, path: Path | NamedNode, operator: Token) -> Path:
        return Path(str(operator), (path,))

    def negated(self, *properties: Path | NamedNode) -> Path:
        return Path("!", properties)

    @v_args(meta=True)
    def property(self, meta: Any, children: list[Any]) -> Properties:
        return [(children[0], value, meta.line) for value in children[1:]]

    def properties(self, *lists: Properties) -> Properties:
        return [each for properties in lists for each in properties]

    def node(self, properties: Properties) -> Nested:
        subject = self.fresh()
        return subject, self.statement(subject, properties)

    @v_args(meta=True)
    def collection(self, meta: Any, members: list[Any]) -> Any:
        rest: Any = RDF.nil
        for member in reversed(members):
            rest = self.node([(RDF.first, member, meta.line), (RDF.rest, rest, meta.line)])
        return rest

    def statement(self, subject: Any, properties: Properties | None) -> list[Pattern]:
        subject, patterns = subject if isinstance(subject, tuple) else (subject, [])
        for predicate, value, line in properties or ():
            value, nested = value if isinstance(value, tuple) else (value, [])
            patterns += [Pattern(subject, predicate, value, line=line), *nested]
        return list(patterns)

    def triples(self, *statements: list[Pattern]) -> tuple[Pattern, ...]:
        return tuple(pattern for statement in statements for pattern in statement)

    @v_args(meta=True)
    def any_of(self, meta: Any, operands: list[Expression]) -> Call:
        return Call("||", tuple(operands), meta.line)

    @v_args(meta=True)
    def each_of(self, meta: Any, operands: list[Expression]) -> Call:
        return Call("&&", tuple(operands), meta.line)

    def binary(self, left: Expression, operator: Token, right: Expression) -> Call:
        return Call(str(operator), (left, right), operator.line or 0)

    @v_args(meta=True)
    def add_signed(self, meta: Any, operands: list[Expression]) -> Call:
        """In `?x -1` the sign belongs to the number (§19.8, note 6)."""
        return Call("+", tuple(operands), meta.line)

    def unary(self, operator: Token, operand: Expression) -> Call:
        return Call("!" if operator == "!" else f"unary {operator}", (operand,), operator.line or 0)

    def arguments(self, *expressions: Expression) -> tuple[Expression, ...]:
        return expressions

    @v_args(meta=True)
    def membership(self, meta: Any, children: list[Any]) -> Call:
        value, negated, options = children
        found = Call("IN", (value, *options), meta.line)
        return Call("!", (found,), meta.line) if negated else found

    @v_args(meta=True)
    def call(self, meta: Any, children: list[Any]) -> Call:
        name, arguments = children
        call = Call(name.value if isinstance(name, NamedNode) else name.upper(), arguments, meta.line)
        if cause := check_call(call):
            raise at(meta, cause)
        return call

    def separator(self, text: Literal) -> str:
        return text.value

    def aggregate(self, name: Token, distinct: Token | None, *rest: Any) -> Aggregate:
        function = name.upper()
        argument = next((each for each in rest if not isinstance(each, str)), None)
        separators = [each for each in rest if isinstance(each, str)]
        if argument is None and function != "COUNT":
            raise at(name, "* can only stand in COUNT(*). Name a variable.")
        if separators and function != "GROUP_CONCAT":
            raise at(name, "only GROUP_CONCAT takes a SEPARATOR.")
        if not isinstance(argument, Var) and any(walk(argument, Aggregate)):
            raise at(name, "an aggregate cannot hold another. Put the inner one in a subquery.")
        if function == "GROUP_CONCAT" and argument is not None:
            argument = Call("STR", (argument,), name.line or 0)
        return Aggregate(function, argument, bool(distinct), next(iter(separators), " "), name.line or 0)
