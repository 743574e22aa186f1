"""Packs objects whose attributes are arrays, with one row a sensor or sector, into a table of state, and back."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from waves.arrays import Flags


def pack(parts: Mapping[str, Any]) -> dict[str, pa.Array]:
    return {
        f"{prefix}.{name}": pa.FixedSizeListArray.from_arrays(_flat(array), array.shape[1])
        if array.ndim == 2
        else _flat(array)
        for prefix, part in parts.items()
        for name, array in vars(part).items()
    }


def _flat(array: np.ndarray) -> pa.Array:
    return pa.array(array.ravel(), pa.string() if array.dtype == object else None)


def unpack(parts: Mapping[str, Any], state: pa.Table, rows: np.ndarray) -> None:
    """Fill some rows of new objects."""
    for prefix, part in parts.items():
        for name, array in vars(part).items():
            column = state[f"{prefix}.{name}"].combine_chunks()
            values = (column.flatten() if array.ndim == 2 else column).to_numpy(zero_copy_only=False)
            array[rows] = values.reshape(len(rows), *array.shape[1:])


def clear(parts: Mapping[str, Any], rows: Flags) -> None:
    for part in parts.values():
        for name, blank in vars(type(part)(1)).items():
            getattr(part, name)[rows] = blank[0]
