"""The tables of a Reed-Solomon code.

Syndromes, check symbols and the values of a polynomial are all linear in the bits of their input, in either basis. So
each is a *map*: for every input symbol and each of its two nibbles, 16 vectors of which one is added to the result. A
map has the shape (vectors in the result, input symbols, 32, LANES).
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from waves.quickview.link.machine import LANES, Bytes, Integers, aligned
from waves.quickview.tables import Code, field_powers

LOG_OF_ZERO = 512
"""Any sum of two logarithms that includes this one falls in the zeros at the end of `exp`."""

_NIBBLES = np.r_[np.arange(16), np.arange(16) << 4]


class Tables(NamedTuple):
    n: int
    checks: int
    interleave: int
    exp: Bytes
    log: NDArray[np.uint16]
    to_wire: Bytes
    syndromes: Bytes
    """From a codeword as sent."""
    parity: Bytes
    """From the data as sent to the check symbols as sent."""
    values: Bytes
    """From a polynomial's coefficients to its value at the inverse of each position's locator."""
    scale: Bytes
    """The logarithm of each position's factor in Forney's formula."""


@lru_cache(maxsize=16)
def tables_of(code: Code) -> Tables:
    exp, log = np.zeros(2 * LOG_OF_ZERO + 1, np.uint8), np.full(256, LOG_OF_ZERO, np.uint16)
    exp[:510] = field_powers(code.polynomial) * 2
    log[exp[:255]] = np.arange(255)
    to_wire = _dual_basis(exp, log) if code.basis == "dual" else np.arange(256, dtype=np.uint8)
    sent_nibbles = log[np.argsort(to_wire)[_NIBBLES]]
    locators = code.root_step * np.arange(code.n)[::-1]

    def products(logarithms: Integers, nibbles: NDArray[np.uint16]) -> Bytes:
        return np.asarray(exp[logarithms[:, None, :] + nibbles[:, None]])

    return Tables(
        code.n,
        code.checks,
        code.interleave,
        exp,
        log,
        to_wire,
        syndromes=_as_map(products(np.outer(locators, code.roots) % 255, sent_nibbles)),
        parity=_as_map(to_wire[products(log[_remainders(code, exp, log)].astype(np.int64), sent_nibbles)]),
        values=_as_map(products(np.outer(np.arange(code.correctable + 1), -locators) % 255, log[_NIBBLES])),
        scale=(-locators * code.roots[0] % 255).astype(np.uint8),
    )


def _as_map(products: Bytes) -> Bytes:
    padded = np.pad(products, ((0, 0), (0, 0), (0, -products.shape[2] % LANES)))
    return aligned(padded.reshape(len(products), 32, -1, LANES).transpose(2, 0, 1, 3))


def _dual_basis(exp: Bytes, log: NDArray[np.uint16]) -> Bytes:
    """CCSDS sends a symbol z as the traces of z times the first 8 powers of x^117."""
    logarithms = log[1:, None].astype(np.int64) + 117 * np.arange(8)
    traces = np.bitwise_xor.reduce([exp[(logarithms << doubling) % 255] for doubling in range(8)])
    return np.insert(np.packbits(traces), 0, 0)


def _remainders(code: Code, exp: Bytes, log: NDArray[np.uint16]) -> Bytes:
    """For each data symbol, the check symbols of the message that has a 1 there and nothing else."""
    generator = np.ones(1, np.uint8)
    for root in code.roots:
        generator = np.pad(generator, (0, 1)) ^ np.pad(exp[log[generator] + root * code.root_step % 255], (1, 0))
    remainders = np.tile(generator[1:], (code.k, 1))
    for position in range(code.k - 1, 0, -1):
        after = remainders[position]
        remainders[position - 1] = exp[log[generator[1:]] + log[after[0]]]
        remainders[position - 1, :-1] ^= after[1:]
    return remainders
