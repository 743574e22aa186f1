"""The parser's entry point, and its messages for text that the grammar rejects."""

import re
import unicodedata
from functools import cache
from pathlib import Path

from lark import Lark, Token, Tree, UnexpectedInput
from lark.exceptions import VisitError
from lark.parsers.lalr_interactive_parser import InteractiveParser

from waves.errors import InputError
from waves.feeds.language.statements import Statement
from waves.feeds.language.translate import Translator
from waves.feeds.language.words import mistake
from waves.text import did_you_mean

MOST_CHARACTERS = 10_000_000
MOST_TOKENS = 100_000
MOST_DEPTH = 60

_DEEPEST_STACK = 5 * MOST_DEPTH
_TOO_DEEP = f"this is nested more than {MOST_DEPTH} deep. Name a part of it with CREATE FEED."

_SPOKEN = {
    "WORD": "a name",
    "STRING": "a text in quotes",
    "ALIAS": "an alias such as $news",
    "NUMBER": "a number",
    "COMPARATOR": "a comparison such as =",
    "_COLLECTION": 'collection("…")',
    "_WINDOW": "WINDOW.field",
    "LPAR": "(",
    "RPAR": ")",
    "LSQB": "[",
    "RSQB": "]",
    "VBAR": "|",
    "SEMICOLON": ";",
    "COMMA": "a comma",
    "EQUAL": "=",
}
_OPENERS = {"_CREATE", "_SUBSCRIBE", "_UNSUBSCRIBE", "_DROP"}


def parse_script(text: str, file: str | Path | None = None) -> list[Statement]:
    """Raises InputError, with the line and column, on anything that is invalid or past a limit."""
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"a script has at most {MOST_CHARACTERS:,} characters. Split it.", file)
    text = re.sub(r"\r\n?", "\n", unicodedata.normalize("NFC", text.removeprefix("\ufeff")))
    parser = _parser().parse_interactive(text)
    try:
        tree = _tree_of(parser)
        _check_depth(tree)
        statements: list[Statement] = Translator(text).transform(tree)
    except UnexpectedInput as error:
        refusal = _syntax_error(error, set(parser.accepts()) - {"$END"}, text)
    except VisitError as error:
        if not isinstance(error.orig_exc, InputError):
            raise
        refusal = error.orig_exc
    except InputError as error:
        refusal = error
    else:
        return statements
    raise refusal.within(file) if file else refusal


@cache
def _parser() -> Lark:
    grammar = Path(__file__).with_name("roses.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", propagate_positions=True)


def _tree_of(parser: InteractiveParser) -> Tree[Token]:
    """Token by token, so that an absurd statement is refused before the rest of it is read."""
    length, token = 0, None
    for token in parser.iter_parse():
        length = 1 if token.type in _OPENERS else length + 1
        if length > MOST_TOKENS:
            cause = f"a statement has at most {MOST_TOKENS:,} words and signs. Name a part of it with CREATE FEED."
            raise mistake(cause, token)
        if len(parser.parser_state.state_stack) > _DEEPEST_STACK:
            raise mistake(_TOO_DEEP, token)
    tree: Tree[Token] = parser.feed_eof(token)
    return tree


def _check_depth(tree: Tree[Token]) -> None:
    pending = [(tree, 0)]
    while pending:
        node, depth = pending.pop()
        if depth > MOST_DEPTH or (node.data == "joins" and len(node.children) > MOST_DEPTH):
            raise InputError(_TOO_DEEP, line=node.meta.line, column=node.meta.column)
        pending.extend((child, depth + 1) for child in node.children if isinstance(child, Tree))


def _syntax_error(error: UnexpectedInput, accepted: set[str], text: str) -> InputError:
    if "SEMICOLON" in accepted and not accepted - {"SEMICOLON"} <= _OPENERS:
        accepted -= _OPENERS
    spoken = _SPOKEN | {"WORD": "a field"} if "_KEYWORDS" in accepted else _SPOKEN
    names = sorted(spoken.get(name, name.lstrip("_")) for name in accepted)
    expected = " or ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
    token = getattr(error, "token", None)
    if token is not None and token.type == "$END":
        cause = f"the script ends too early. Expected {expected}."
        return InputError(cause, line=token.end_line or 1, column=token.end_column or 1)
    found = (text[error.pos_in_stream or 0 :][:30].split(maxsplit=1) or [""])[0]
    if found[:1] in "\"'“" and token is None:
        cause = "this quote is not closed on its line. A text of several lines goes between triple quotes."
    else:
        hint = did_you_mean(found.upper(), [name for name in names if name.isupper()])
        if found.upper() == "JOIN" and "_APPLY" in accepted:
            hint = " A JOIN comes before WHERE."
        cause = f"unexpected {found!r}. Expected {expected}.{hint}"
    return InputError(cause, line=error.line, column=error.column)
