"""Reads numbers, and decides whether each column has a decimal comma or a decimal point."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from waves.errors import InputError
from waves.ingest.columns import Shaped, as_text, buffers_of, strings

_MISSING = re.compile(r"(?i)|nan|#?n/?a|n\.?d\.?|n/d|n\.a\.|\(?null\)?|\\n|none|-{1,3}|[?–—]")
_MISSING_NUMBERS = (-999, -999.9, -9999, -9999.9, -9999.99, -99999)
# Loggers write the greatest float for a failure.
_GREATEST = 1e30
_LONGEST = 400
# In a shape, a first digit that is 0 stands as itself: 0,125 has no thousands.
_PLAIN = re.compile(r"[-+−]?(?:[09]9*(?P<mark>[.,])?9*|(?P<first>[.,])[09]9*)(?:[eE][-+]?9{1,3})?")
_GROUPED = {mark: re.compile(rf"[-+−]?9{{1,3}}(?:[\s'’{other}]999)+(?:[{mark}]9+)?") for mark, other in (".,", ",.")}


@dataclass(frozen=True)
class Marks:
    """What a column's cells show of its decimal mark."""

    commas: int = 0
    points: int = 0
    wholes: int = 0
    hundreds: int = 0
    """Whole numbers of three digits, next to which 1,002 is more likely a thousand than one."""
    depends: bool = False
    """Whether any cell is read otherwise under the other mark."""
    open_number: tuple[int, str] | None = None
    """The line and text of the first, such as 1,250, whose mark could be either."""

    def __add__(self, later: "Marks") -> "Marks":
        counts = self.commas + later.commas, self.points + later.points, self.wholes + later.wholes
        return Marks(
            *counts,
            self.hundreds + later.hundreds,
            self.depends or later.depends,
            self.open_number or later.open_number,
        )


@dataclass(frozen=True)
class Numbers:
    values: NDArray[np.float64]
    """NaN where the cell is missing or bad."""
    bad: NDArray[np.bool_]
    marks: Marks


class _Shape(NamedTuple):
    recipe: bytes
    """Byte for byte: a 9 keeps the cell's own, a NUL drops it, and any other takes its place."""
    length: int
    bad: bool
    shows: str
    """The decimal mark that it proves, "whole", "hundreds", "either", or nothing."""
    depends: bool


def read_numbers(column: pa.Array, lines: NDArray[np.int64], mark: str) -> Numbers:
    if pa.types.is_floating(column.type):
        values, bad, marks = column.to_numpy(zero_copy_only=False), np.zeros(len(column), bool), Marks()
    else:
        values, bad, marks = _parse(as_text(column), lines, mark)
    huge = np.abs(values) >= _GREATEST
    unusable = huge | np.isin(values, _MISSING_NUMBERS) if (values <= -999).any() else huge
    return Numbers(np.where(unusable, np.nan, values) if unusable.any() else values, bad | huge, marks)


def _parse(
    texts: pa.Array, lines: NDArray[np.int64], mark: str
) -> tuple[NDArray[np.float64], NDArray[np.bool_], Marks]:
    cells = Shaped.of(texts)
    first_digit = np.array([shape.encode().find(b"9") for shape in cells.shapes], np.int32)
    codes = 2 * cells.codes
    if len(cells.data):
        codes += cells.data.take(cells.starts + first_digit.take(cells.codes), mode="clip") == ord("0")
    shapes = [_shape(each, mark) for shape in cells.shapes for each in (shape, shape.replace("9", "0", 1))]

    _, recipe = buffers_of(pa.array([each.recipe for each in shapes], pa.binary()).take(codes))
    data = np.where(recipe == ord("9"), cells.data, recipe)
    lengths = np.array([each.length for each in shapes], np.int32).take(codes)
    offsets = np.zeros(len(codes) + 1, np.int32)
    np.cumsum(lengths, out=offsets[1:])
    plain = strings(offsets, data if offsets[-1] == len(data) else data[recipe > 0], lengths > 0)

    counts = np.bincount(codes, minlength=len(shapes))
    found = [(shape, count) for shape, count in zip(shapes, counts.tolist(), strict=True) if count]
    commas, points, wholes, hundreds, either = (
        sum(count for shape, count in found if shape.shows == each)
        for each in (",", ".", "whole", "hundreds", "either")
    )
    first = int(np.array([each.shows == "either" for each in shapes])[codes].argmax()) if either else None
    open_number = None if first is None else (int(lines[first]), texts[first].as_py().strip())
    marks = Marks(commas, points, wholes + hundreds, hundreds, any(shape.depends for shape, _ in found), open_number)
    bad = np.array([each.bad for each in shapes], bool).take(codes)
    return plain.cast(pa.float64()).to_numpy(zero_copy_only=False), bad, marks


@lru_cache(maxsize=20_000)
def _shape(shape: str, mark: str) -> _Shape:
    text = shape.strip()
    marks = {each: _decimal_mark(text, each) if len(text) < _LONGEST else None for each in ".,"}
    if (own := marks[mark]) is None:
        recipe = bytes(len(shape.encode()))
    else:
        kept = {"9": "9", "0": "9", "-": "-", "−": "-", "e": "e", "E": "e", own: "."}
        recipe = b"".join(kept.get(each, "").encode().ljust(len(each.encode()), b"\0") for each in shape)
    proofs = [each for each in marks if marks[each] is not None]
    if not proofs or "e" in text.lower():
        shows = ""
    elif marks["."] == marks[","]:
        shows = marks["."] or ("hundreds" if text == "999" else "whole")
    else:
        shows = proofs[0] if len(proofs) == 1 else "either"
    bad = own is None and not _MISSING.fullmatch(text)
    return _Shape(recipe, len(recipe) - recipe.count(0), bad, shows, marks["."] != marks[","])


def _decimal_mark(text: str, column_mark: str) -> str | None:
    """The decimal mark of one number, which is empty for a whole one. None if it is no number."""
    if _GROUPED[column_mark].fullmatch(text):
        return column_mark if column_mark in text else ""
    plain = _PLAIN.fullmatch(text)
    return plain and (plain["mark"] or plain["first"] or "")


def decimal_marks(
    columns: Sequence[Marks], declared: Sequence[bool], usual: str, refuse: bool = True
) -> tuple[str, ...]:
    """Each column's decimal mark. `usual` is the one that the file's format suggests.

    A column's own numbers decide. One with only the likes of 1,250 follows the sensors' other columns, but has them for
    thousands only if it also holds whole numbers. Being wrong is a factor of a thousand, so any doubt is refused.
    """
    lead = sum(each.commas - each.points for each, counts in zip(columns, declared, strict=True) if counts)
    shown = "," if lead > 0 else "." if lead < 0 else None
    found = []
    for column, counts in zip(columns, declared, strict=True):
        if column.commas != column.points:
            mark = "," if column.commas > column.points else "."
        elif column.open_number is None:
            mark = shown or usual
        else:
            line, number = column.open_number
            mark = "," if "," in number else "."
            if shown and shown != mark and column.wholes:
                mark = shown
            elif refuse and counts and mark != (shown or _suggested(column, number, usual)):
                cause = f'the "{mark}" of "{number}" could mark decimals or thousands.'
                raise InputError(f'{cause} Set decimal = "," or "." for this file, under [[sources]].', line=line)
        found.append(mark)
    return tuple(found)


def _suggested(column: Marks, number: str, usual: str) -> str | None:
    """The mark, when nothing proves one. A point needs no support from the format, but a comma does."""
    if column.hundreds and number[1] in ".,":
        return None
    return usual if "," in number else "."
