"""Turns a whole parse tree into a query: its form, its windows and its output."""

import re
from dataclasses import replace
from typing import Any

from lark import Token, v_args
from pyoxigraph import NamedNode

from waves.errors import InputError
from waves.query.algebra import (
    UNIT,
    Bgp,
    Call,
    Extend,
    Filter,
    Graph,
    Join,
    Node,
    Path,
    Pattern,
    Project,
    Query,
    Union,
    Var,
    Window,
)
from waves.query.syntax.extents import NOW, Extent, read_extent
from waves.query.syntax.limits import MAX_RATIO, MAX_WINDOWS, check_size
from waves.query.syntax.patterns import Braces, PatternTranslator
from waves.query.syntax.select import Modifiers, Select, translate_select
from waves.query.syntax.terms import at
from waves.query.syntax.timestamps import only_from
from waves.query.trees import in_each_graph, rewrite, variables_of
from waves.rdf.vocabulary import WAVES
from waves.text import did_you_mean
from waves.timeline import parse_duration

_REGISTER = re.compile(r"REGISTER\s+(QUERY|[RID]?STREAM)\s+(\S+)(?:\s+COMPUTED\s+EVERY\s+(.+))?\s+AS", re.I | re.S)
Form = tuple[str, Project, tuple[Pattern, ...]]


@v_args(inline=True)
class Translator(PatternTranslator):
    def __init__(self, base: str) -> None:
        super().__init__(base)
        self._windows: dict[str, Window] = {}
        self._graphs: list[tuple[NamedNode, bool, int]] = []
        self._operator = "RSTREAM"
        self._output: Token | None = None
        self._every: int | None = None

    def start(self, *children: Any) -> Query:
        form, root, template = children[-1]
        check_size(root)
        windows, variables = tuple(self._windows.values()), root.variables
        if windows:
            # Results must not depend on when a window happens to be evaluated.
            now, end = Call("NOW", ()), Call(WAVES.windowEnd.value, ())
            root = rewrite(root, lambda part: end if isinstance(part, Call) and part == now else part)
        named = {NamedNode(window.name): window.stream for window in windows if window.named}
        root = only_from(root, named, {window.stream for window in windows if not window.named})
        # C-SPARQL registers a bare word, and does so before it declares any prefix.
        output = self._output and (
            self.iri(self._output).value if re.search("[<:]", self._output) else self._output.value
        )
        return Query(form, root, variables, template, windows, self._operator, output, tuple(self._graphs), self._base)

    def register(self, token: Token) -> None:
        match = _REGISTER.fullmatch(re.sub(r"\s#.*", "", token))
        if match is None or self._output:
            raise at(token, "write this once, as REGISTER RSTREAM <name> AS, or with ISTREAM or DSTREAM.")
        self._output = token.update(value=match[2])
        if match[1].upper() in ("ISTREAM", "DSTREAM"):
            self._operator = match[1].upper()
        try:
            self._every = (match[3] and parse_duration(match[3])) or None
        except InputError as error:
            raise at(token, error.cause) from None

    def operator(self, word: Token) -> None:
        self._operator = word.upper()

    @v_args(meta=True)
    def from_graph(self, meta: Any, children: list[Any]) -> None:
        self._graphs.append((children[1], bool(children[0]), meta.line))

    def from_window(self, named: Token | None, name: NamedNode | None, stream: NamedNode, extent: Token) -> None:
        if named and name is None:
            raise at(extent, "a NAMED WINDOW needs a name.")
        self._declare(name, stream, self._extent(extent), bool(named), extent)

    def from_window_on(self, named: Token | None, name: NamedNode | None, extent: Token, stream: NamedNode) -> None:
        self.from_window(named, name, stream, extent)

    def from_stream(self, named: Token | None, stream: NamedNode, extent: Token) -> None:
        self.from_window(named, stream if named else None, stream, extent)

    def stream(self, stream: NamedNode, token: Token, group: Braces) -> Node:
        """CQELS declares a window where it uses it."""
        extent = self._extent(token, eager=True)
        alike = (each for each in self._windows.values() if each == Window(each.name, stream.value, *extent))
        window = next(alike, None) or self._declare(None, stream, extent, True, token)
        return Graph(NamedNode(window.name), group.node, window.line)

    @v_args(meta=True)
    def window(self, meta: Any, children: list[Any]) -> Node:
        name, group = children
        declared = [NamedNode(window.name) for window in self._windows.values() if window.named]
        if not declared or (isinstance(name, NamedNode) and name not in declared):
            hint = did_you_mean(str(name), map(str, declared)) or " Declare it with FROM NAMED WINDOW."
            raise at(meta, f"this window is not declared.{hint}")
        if isinstance(name, NamedNode):
            return Graph(name, group.node, meta.line)
        anywhere = in_each_graph(Graph(name, group.node, meta.line), name, declared)
        check_size(anywhere)
        return anywhere

    def _extent(self, token: Token, eager: bool = False) -> Extent:
        try:
            return read_extent(token, self._every, eager)
        except InputError as error:
            raise at(token, error.cause) from None

    def _declare(self, name: NamedNode | None, stream: NamedNode, extent: Extent, named: bool, token: Token) -> Window:
        iri = name.value if name else f"urn:waves:window:{len(self._windows) + 1}"
        if iri in self._windows:
            raise at(token, "two windows have this name. Rename one.")
        if len(self._windows) == MAX_WINDOWS:
            raise at(token, f"a query has at most {MAX_WINDOWS} windows. Split it into several rules.")
        window = self._windows[iri] = Window(iri, stream.value, *extent, named, token.line or 0)
        timed = [
            each for each in self._windows.values() if each.step_in == each.range_in == "time" and each.range != NOW
        ]
        if timed and max(max(each.range, each.step) for each in timed) > MAX_RATIO * min(each.step for each in timed):
            raise at(token, f"one window lasts more than {MAX_RATIO:,} times another's STEP. Lengthen that STEP.")
        return window

    def template(self, patterns: tuple[Pattern, ...] = ()) -> tuple[Pattern, ...]:
        for pattern in patterns:
            if isinstance(pattern.predicate, Path):
                raise InputError("a property path cannot be constructed. Name one property.", line=pattern.line)
        # A label in the template has nothing to do with the same one in WHERE.
        self._blanks.clear()
        return patterns

    def select_query(self, select: Select, *rest: Any) -> Form:
        return "SELECT", translate_select(select, rest[-2].node, rest[-1], self.fresh), ()

    def construct_query(self, *children: Any) -> Form:
        template = next(child for child in children if isinstance(child, tuple))
        return self._construct(template, children[-2].node, children[-1])

    def construct_where(self, *children: Any) -> Form:
        blanks = {variable: self.fresh() for variable in variables_of(children[-2]) if variable.hidden}
        template = rewrite(children[-2], lambda part: blanks.get(part, part) if isinstance(part, Var) else part)
        return self._construct(template, Bgp(children[-2]), children[-1])

    def _construct(self, template: tuple[Pattern, ...], where: Node, modifiers: Modifiers) -> Form:
        variables = [variable for variable in variables_of(template) if not variable.hidden]
        return "CONSTRUCT", self._project(variables, where, modifiers), template

    def ask_query(self, *children: Any) -> Form:
        root = self._project([], children[-2].node, children[-1])
        return "ASK", replace(root, limit=0 if root.limit == 0 else 1), ()

    def describe_query(self, described: Any, *rest: Any) -> Form:
        """A resource is described by the triples that it is the subject of, in the static data and the windows."""
        named = [each for each in described.children if isinstance(each, Var)]
        found = translate_select(Select(list(named)), rest[-2].node if rest[-2] else UNIT, rest[-1], self.fresh)
        terms = described.children or found.variables
        subject, predicate, value = (Var(f"described_{part}") for part in ("subject", "property", "value"))
        each = tuple(Extend(found if isinstance(term, Var) else UNIT, subject, term) for term in terms)
        subjects = Project(Union(each), (subject,), distinct=True)
        triples = Bgp((Pattern(subject, predicate, value),))
        windows = (Graph(NamedNode(window.name), triples) for window in self._windows.values() if window.named)
        bound = Join(Filter(subjects, Call("BOUND", (subject,))), Union((triples, *windows)))
        return "CONSTRUCT", Project(bound, (subject, predicate, value), distinct=True), triples.patterns

    def _project(self, variables: list[Var], where: Node, modifiers: Modifiers) -> Project:
        return replace(translate_select(None, where, modifiers, self.fresh), variables=tuple(variables))
