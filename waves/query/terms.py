"""Turns the leaves of a parse tree into terms, triple patterns and expressions."""

import re
from itertools import count
from typing import Any

from lark import Token, Transformer, v_args
from pyoxigraph import Literal, NamedNode, RdfFormat, parse

from waves.errors import InputError
from waves.query.algebra import Aggregate, Call, Expression, Pattern, Var
from waves.rdf.terms import Term
from waves.rdf.vocabulary import PREFIXES, RDF, XSD

Properties = list[tuple[Var | Term, Any, int]]


@v_args(inline=True)
class TermTranslator(Transformer[Token, Any]):
    def __init__(self, base: str) -> None:
        super().__init__()
        self._base = base
        self._prefixes: dict[str, str] = {}
        self._numbers = count()

    def fresh(self) -> Var:
        return Var(f"_:#{next(self._numbers)}")

    def _turtle(self, text: str, line: int | None) -> Any:
        """SPARQL writes IRIs and strings as Turtle does, so Oxigraph resolves and unescapes them."""
        try:
            return next(parse(f"<a:s> <a:p> {text} .", RdfFormat.TURTLE, base_iri=self._base)).object
        except (SyntaxError, ValueError):
            raise InputError(f"{text[:60]} is not a valid IRI or string.", line=line) from None

    def base(self, iri: Token) -> None:
        self._base = self._turtle(iri, iri.line).value

    def prefix(self, name: Token, iri: Token) -> None:
        self._prefixes[name[:-1]] = self._turtle(iri, iri.line).value

    def iri(self, token: Token) -> Any:
        if token.type == "IRIREF":
            return self._turtle(token, token.line)
        prefix, _, local = token.partition(":")
        if prefix not in self._prefixes:
            remedy = f"Add PREFIX {prefix}: <{PREFIXES.get(prefix, '...')}>."
            raise InputError(f'the prefix "{prefix}:" is not declared. {remedy}', line=token.line)
        return self._turtle("<" + self._prefixes[prefix] + re.sub(r"\\(.)", r"\1", local) + ">", token.line)

    def var(self, token: Token) -> Var:
        return Var(token[1:])

    def blank(self, label: Token | None = None) -> Var:
        return Var(str(label)) if label else self.fresh()

    def a(self) -> NamedNode:
        return RDF.type

    def string(self, token: Token, annotation: Token | NamedNode | None = None) -> Any:
        suffix = f"^^{annotation}" if isinstance(annotation, NamedNode) else annotation or ""
        return self._turtle(token + suffix, token.line)

    def number(self, token: Token) -> Literal:
        datatype = XSD.double if "e" in token.lower() else XSD.decimal if "." in token else XSD.integer
        return Literal(str(token), datatype=datatype)

    def signed(self, sign: Token, number: Literal) -> Literal:
        return Literal(sign + number.value, datatype=number.datatype)

    def boolean(self, token: Token) -> Literal:
        return Literal(token.lower() == "true")

    @v_args(meta=True)
    def property(self, meta: Any, children: list[Any]) -> Properties:
        return [(children[0], value, meta.line) for value in children[1:]]

    def properties(self, *lists: Properties) -> Properties:
        return [each for properties in lists for each in properties]

    def node(self, properties: Properties) -> tuple[Var, list[Pattern]]:
        subject = self.fresh()
        return subject, self.statement(subject, properties)

    def statement(self, subject: Any, properties: Properties | None) -> list[Pattern]:
        subject, patterns = subject if isinstance(subject, tuple) else (subject, [])
        for predicate, value, line in properties or ():
            value, nested = value if isinstance(value, tuple) else (value, [])
            patterns += [Pattern(subject, predicate, value, line), *nested]
        return list(patterns)

    def triples(self, *statements: list[Pattern]) -> tuple[Pattern, ...]:
        return tuple(pattern for statement in statements for pattern in statement)

    def binary(self, left: Expression, operator: Token, right: Expression) -> Call:
        return Call(str(operator), (left, right), operator.line or 0)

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
        return Call(name.value if isinstance(name, NamedNode) else name.upper(), arguments, meta.line)

    def aggregate(self, name: Token, distinct: Token | None, argument: Expression | None = None) -> Aggregate:
        return Aggregate(name.upper(), argument, bool(distinct), name.line or 0)
