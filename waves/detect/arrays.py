"""State held as NumPy arrays with one row a series, and its stored form as an Arrow table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


def to_columns(part: Any, prefix: str) -> dict[str, pa.Array]:
    """The array attributes of an object. A matrix becomes a column of lists."""
    return {
        f"{prefix}.{name}": pa.FixedSizeListArray.from_arrays(array.ravel(), array.shape[1])
        if array.ndim == 2
        else pa.array(array)
        for name, array in vars(part).items()
    }


def restore(part: Any, prefix: str, state: pa.Table, rows: list[int]) -> None:
    """Fill some rows of a new object's arrays from a table that `to_columns` gave."""
    for name, array in vars(part).items():
        column = state[f"{prefix}.{name}"].combine_chunks()
        array[rows] = (column.flatten() if array.ndim == 2 else column).to_numpy().reshape(len(rows), *array.shape[1:])


def forget(parts: Mapping[str, Any], series: Flags) -> None:
    """Put some series back as they were before their first reading."""
    for part in parts.values():
        for name, blank in vars(type(part)(1)).items():
            getattr(part, name)[series] = blank[0]
