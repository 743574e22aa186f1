"""Two ways to look at a million cells a few times only: by distinct text, and by distinct shape."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

NINES = bytes.maketrans(b"012345678", b"9" * 9)


@dataclass(frozen=True)
class Coded:
    """A column as its distinct texts, trimmed, and each row's place among them."""

    texts: pa.Array
    codes: NDArray[Any]

    @classmethod
    def of(cls, column: pa.Array) -> "Coded":
        encoded = as_text(column).dictionary_encode()
        return cls(pc.utf8_trim_whitespace(encoded.dictionary), encoded.indices.to_numpy())

    def pairs(self, other: "Coded") -> tuple[pa.Array, pa.Array, NDArray[Any]]:
        """The two sides of each distinct pair of texts, and each row's place among the pairs."""
        pairs = pa.array(self.codes.astype(np.int64) * len(other.texts) + other.codes).dictionary_encode()
        left, right = np.divmod(pairs.dictionary.to_numpy(), max(1, len(other.texts)))
        return self.texts.take(left), other.texts.take(right), pairs.indices.to_numpy()

    def beside(self, other: "Coded") -> "Coded":
        """The two columns as one."""
        left, right, codes = self.pairs(other)
        return Coded(pc.utf8_trim(pc.binary_join_element_wise(left, right, " "), " "), codes)

    def replaced(self, pattern: str, replacement: str) -> "Coded":
        return Coded(pc.replace_substring_regex(self.texts, pattern, replacement), self.codes)

    def where(self, matches: pa.Array) -> NDArray[np.bool_]:
        """For each row, what `matches` says of its text."""
        found = np.asarray(matches)
        return found[self.codes] if found.any() else np.zeros(len(self.codes), bool)


@dataclass(frozen=True)
class Shaped:
    """Cells with every digit taken for a 9. Those of one shape have each of their parts at the same bytes."""

    shapes: list[str]
    codes: NDArray[Any]
    data: NDArray[np.uint8]
    starts: NDArray[np.int32]

    @classmethod
    def of(cls, texts: pa.Array) -> "Shaped":
        offsets, data = buffers_of(texts)
        encoded = strings(offsets, data.tobytes().translate(NINES)).dictionary_encode()
        return cls(encoded.dictionary.to_pylist(), encoded.indices.to_numpy(), data, offsets[:-1])


def as_text(column: pa.Array) -> pa.Array:
    if pa.types.is_floating(column.type):
        # Arrow would write an epoch with an exponent.
        whole = pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 9e18))
        column = pc.coalesce(
            pc.if_else(whole, column, None).cast(pa.int64()).cast(pa.string()), column.cast(pa.string())
        )
    column = column.cast(pa.string())
    return column.fill_null("") if column.null_count else column


def buffers_of(texts: pa.Array) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """The offsets and bytes of a string array without nulls."""
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int32)[texts.offset : texts.offset + len(texts) + 1]
    return bounds - bounds[0], np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]]


def strings(offsets: NDArray[np.int32], data: Any, valid: NDArray[np.bool_] | None = None) -> pa.Array:
    bitmap = None if valid is None else pa.py_buffer(np.packbits(valid, bitorder="little"))
    return pa.StringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(data), bitmap)
