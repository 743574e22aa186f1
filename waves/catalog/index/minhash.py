"""Sketches of sets: their Jaccard similarity, and the buckets in which like ones meet."""

import zlib
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

Sketch = NDArray[np.uint32]
"""The sorted hashes of a set's members, or the smallest of them, which are a fair sample of a large set."""

HASH = np.dtype("<u4")
_LARGEST = 1024
# Sets with a similarity of s share a bucket with the probability 1 − (1 − s⁴)²⁰: 94% at 0.6, 99.6% at 0.7, 3% at 0.2.
_BANDS, _ROWS = 20, 4


def _mixed(numbers: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's finaliser. Buckets are stored, so they cannot depend on a library's random generator."""
    numbers = (numbers ^ (numbers >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    numbers = (numbers ^ (numbers >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return numbers ^ (numbers >> np.uint64(31))


_FACTORS = _mixed(np.arange(1, _BANDS * _ROWS + 1, dtype=np.uint64)) | np.uint64(1)


def sketch_of(members: Iterable[str], salt: str) -> Sketch:
    """Sketches with different salts have nothing in common."""
    start = zlib.crc32(salt.encode())
    hashes = _mixed(np.array([zlib.crc32(each.encode(), start) for each in members], np.uint64))
    return np.array(sorted(set(hashes.astype(HASH).tolist()))[:_LARGEST], HASH)


def buckets_of(sketch: Sketch) -> list[int]:
    signature = (_mixed(sketch.astype(np.uint64))[:, None] * _FACTORS).min(axis=0)
    bands = _mixed(signature).reshape(_BANDS, _ROWS).sum(axis=1, dtype=np.uint64)
    # SQLite stores 47 bits in six bytes.
    return (bands >> np.uint64(17)).tolist()  # type: ignore[no-any-return]


def jaccard(one: Sketch, other: Sketch) -> float:
    """Exact for sets of fewer than 1,024 members. Larger ones are compared on the hashes that both sketches cover."""
    if full := [each[-1] for each in (one, other) if len(each) == _LARGEST]:
        one, other = one[one <= min(full)], other[other <= min(full)]
    shared = int(np.count_nonzero(one.searchsorted(other) != one.searchsorted(other, "right")))
    return shared / (len(one) + len(other) - shared)
