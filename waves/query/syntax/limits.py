"""What a query may not exceed. Each limit is checked before any work that grows with it."""

import re
from itertools import accumulate
from pathlib import Path

from waves.errors import InputError
from waves.query.algebra import Call, Part
from waves.query.trees import parts_of
from waves.rdf.terms import QUOTED

MAX_CHARACTERS = 100_000
MAX_DEPTH = 150
MAX_PARTS = 10_000
MAX_WINDOWS = 16
MAX_RATIO = 10_000
MAX_COUNT = 10**9

# Oxigraph's parser tries each arity of these in turn, so its time doubles with every level.
_BACKTRACKING, _MAX_BACKTRACKING = ("SUBSTR", "REPLACE", "REGEX"), 12
_SPLIT = "Split it into several rules."


def too_deep() -> InputError:
    return InputError(f"the query is nested too deeply: more than {MAX_DEPTH} levels. {_SPLIT}")


def check_file(file: Path) -> None:
    """Before it is read."""
    if file.is_file() and file.stat().st_size > 10 * MAX_CHARACTERS:
        raise InputError(f"it is over 1 MB, and a query has at most {MAX_CHARACTERS:,} characters.", file)


def check_text(text: str) -> None:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"the query has more than {MAX_CHARACTERS:,} characters. {_SPLIT}")
    levels = accumulate((character in "({[") - (character in ")}]") for character in re.sub(QUOTED, "", text))
    if max(levels, default=0) > MAX_DEPTH:
        raise too_deep()


def check_size(root: object) -> None:
    """Each operator in a row counts as a level, since the algebra nests them. Engines recurse on that depth."""
    pending, parts = [(root, 0, 0)], 0
    while pending:
        item, depth, backtracking = pending.pop()
        parts, depth = parts + isinstance(item, Part), depth + isinstance(item, Part)
        backtracking += isinstance(item, Call) and item.function in _BACKTRACKING
        if depth > MAX_DEPTH:
            raise too_deep()
        if backtracking > _MAX_BACKTRACKING:
            raise InputError(f"SUBSTR and REPLACE nest at most {_MAX_BACKTRACKING} deep. Name the parts with BIND.")
        if parts > MAX_PARTS:
            raise InputError(f"the query has more than {MAX_PARTS:,} patterns and operators. {_SPLIT}")
        pending += ((part, depth, backtracking) for part in parts_of(item))
