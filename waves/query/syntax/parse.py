"""The parser's entry point, and its messages for text that the grammar rejects."""

import re
from functools import cache, lru_cache
from pathlib import Path

from lark import Lark, UnexpectedInput
from lark.exceptions import VisitError

from waves.errors import InputError
from waves.query.algebra import Query
from waves.query.syntax.limits import check_text, too_deep
from waves.query.syntax.translate import Translator
from waves.text import did_you_mean

_KEYWORDS = """
    SELECT CONSTRUCT DESCRIBE ASK PREFIX REGISTER FROM NAMED WINDOW STREAM WHERE OPTIONAL UNION MINUS GRAPH SERVICE
    FILTER BIND VALUES EXISTS GROUP HAVING ORDER LIMIT OFFSET DISTINCT"""


# Feedback has every rule planned anew.
@lru_cache(maxsize=256)
def parse_query(text: str, base: str) -> Query:
    """Raises InputError, with the line, on anything that is invalid or past a limit."""
    check_text(text)
    try:
        query: Query = Translator(base).transform(_parser().parse(text))
    except UnexpectedInput as error:
        raise _syntax_error(error, text) from None
    except VisitError as error:
        raise (too_deep() if isinstance(error.orig_exc, RecursionError) else error.orig_exc) from None
    except RecursionError:
        raise too_deep() from None
    return query


@cache
def _parser() -> Lark:
    grammar = Path(__file__).with_name("rspql.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", propagate_positions=True)


def _syntax_error(error: UnexpectedInput, text: str) -> InputError:
    token = getattr(error, "token", None)
    if token is not None and token.type == "$END":
        if not re.sub(r"#.*", "", text).strip():
            return InputError("there is no query in this file.")
        return InputError("the query ends too early. Check that each { and ( is closed.", line=error.line)
    found = (text[error.pos_in_stream or 0 :][:30].split(maxsplit=1) or [""])[0]
    word = re.match(r"[A-Za-z]*", found.upper())
    hint = did_you_mean(word[0], _KEYWORDS.split()) if word and word[0] not in _KEYWORDS.split() else ""
    if "EXTENT" in getattr(error, "expected", ()) and re.search(
        r"\b(ON|STREAM)\s+\S+\s*$", text[: error.pos_in_stream]
    ):
        hint = " A window such as [RANGE PT1H STEP PT1H] comes after the stream."
    return InputError(f'unexpected "{found}".{hint}', line=error.line, column=error.column)
