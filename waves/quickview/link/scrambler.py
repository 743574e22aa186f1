"""The pseudo-random sequence that is added to each frame."""

from functools import lru_cache

import numpy as np

from waves.quickview.link.machine import Bytes
from waves.quickview.tables import Scrambler


@lru_cache(maxsize=16)
def sequence_of(scrambler: Scrambler, length: int) -> Bytes:
    degree = scrambler.degree
    # The register holds the next bits, the first of them lowest.
    register = int(f"{scrambler.seed or 2**degree - 1:0{degree}b}"[::-1], 2)
    bits = bytearray(8 * length)
    for position in range(len(bits)):
        bits[position] = register & 1
        register = register >> 1 | ((register & scrambler.polynomial).bit_count() & 1) << (degree - 1)
    return np.packbits(np.frombuffer(bits, np.uint8))
