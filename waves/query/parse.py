"""Parses RSP-QL with a Lark grammar, and has Oxigraph confirm that what is left without windows is valid SPARQL."""

import re
from functools import cache
from itertools import accumulate
from pathlib import Path

from lark import Lark, Token, Tree, UnexpectedInput
from lark.exceptions import VisitError
from pyoxigraph import Store

from waves.errors import InputError
from waves.query.algebra import Query
from waves.query.translate import Translator

MAX_CHARACTERS = 20_000
MAX_DEPTH = 100
_UNSUPPORTED = re.compile(
    r"(UNION|MINUS|(NOT\s+)?EXISTS|VALUES|SERVICE|GRAPH|ORDER|LIMIT|OFFSET|ASK|DESCRIBE|REDUCED|ISTREAM|DSTREAM)\b",
    re.I,
)


def parse_query(text: str, base: str) -> Query:
    """Raises InputError, with the line, on anything that is invalid or outside the subset."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"the query has more than {MAX_CHARACTERS:,} characters. Split it into several rules.")
    # Oxigraph's parser recurses on the machine's stack, and would take the process down with it.
    if max(accumulate((character in "({[") - (character in ")}]") for character in text), default=0) > MAX_DEPTH:
        raise InputError(
            f"the query is nested too deeply: more than {MAX_DEPTH} brackets. Split it into several rules."
        )
    try:
        tree = _parser().parse(text)
    except UnexpectedInput as error:
        raise _syntax_error(error, text) from None
    try:
        query: Query = Translator(base, _plain_sparql(text, tree)).transform(tree)
    except VisitError as error:
        raise error.orig_exc from None
    _cross_check(query.sparql, base)
    return query


@cache
def _parser() -> Lark:
    grammar = Path(__file__).with_name("rspql.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", propagate_positions=True)


def _syntax_error(error: UnexpectedInput, text: str) -> InputError:
    token = getattr(error, "token", None)
    if token is not None and token.type == "$END":
        return InputError("the query ends too early. Check that each { and ( is closed.", line=error.line)
    position = error.pos_in_stream or 0
    # The parser takes an unknown word for a function's name, and fails only on what follows it.
    previous = re.search(r"(?<![\w?$:])[A-Za-z]+\s*$", text[max(0, position - 40) : position])
    if word := _UNSUPPORTED.match(text, position) or (previous and _UNSUPPORTED.match(previous[0])):
        return InputError(f"{word[0].upper()} is not supported in a rule. See docs/rules.md.", line=error.line)
    found = text[position : position + 30].split(maxsplit=1)[0]
    hint = " Declare a window first: FROM NAMED WINDOW <w> ON <stream/S-flow> [RANGE PT1H STEP PT1H]."
    needs_window = "FROM" in getattr(error, "expected", ()) and found.upper().startswith(("WHERE", "{"))
    return InputError(f'unexpected "{found}" at column {error.column}.{hint if needs_window else ""}', line=error.line)


def _plain_sparql(text: str, tree: Tree[Token]) -> str:
    """Blank out what RSP-QL adds, keeping every line and column where it is."""
    characters = list(text)
    for node in tree.iter_subtrees():
        if node.data in ("register", "window_declaration"):
            span = slice(node.meta.start_pos, node.meta.end_pos)
            characters[span] = re.sub(r"[^\n]", " ", text[span])
        elif node.data == "window":
            characters[node.meta.start_pos : node.meta.start_pos + len("WINDOW")] = "GRAPH "
    return "".join(characters)


def _cross_check(sparql: str, base: str) -> None:
    try:
        Store().query(sparql, base_iri=base)
    except SyntaxError as error:
        line = re.search(r"error at (\d+):", str(error))
        raise InputError(f"not valid SPARQL: {str(error)[:300]}", line=int(line[1]) if line else None) from None
    except RuntimeError:
        # The query is valid, and calls a function that this store was not given. The compiler checks those.
        pass
