"""Reed-Solomon coding of rows of interleaved codewords: byte j of a row belongs to codeword j mod the interleave."""

import numpy as np
from numpy.typing import NDArray

from waves.quickview.link.blocks import UNCORRECTABLE
from waves.quickview.link.field import Tables, tables_of
from waves.quickview.link.machine import (
    LANES,
    Bytes,
    Vector,
    aligned,
    kernel,
    load,
    ones_in,
    spread,
    store,
    unequal_lanes,
    xor,
    zeros,
)
from waves.quickview.tables import Code

Verdicts = NDArray[np.int16]

_ENTRY = 32 * LANES
# A map outgrows the first-level cache, so a batch of codewords goes through one tile of it at a time.
_TILE, _BATCH = 16, 128


def correct(code: Code, rows: Bytes, threads: int | None = 1) -> Verdicts:
    """Correct in place, and give the symbols changed in each row. An UNCORRECTABLE row is left as it was."""
    _check(rows, code.n * code.interleave)
    tables, verdicts = tables_of(code), np.empty(len(rows), np.int16)

    def work(share: slice) -> None:
        syndromes = _room(tables, max(1, _BATCH // code.interleave))
        polynomials = np.empty((5, code.checks + 1), np.uint16)
        errors = np.empty((code.interleave * code.correctable, 2), np.uint16)
        _correct(tables, rows[share], verdicts[share], syndromes, polynomials, np.empty(2 * LANES, np.uint8), errors)

    spread(work, rows, threads)
    return verdicts


def encode(code: Code, data: Bytes) -> Bytes:
    """The rows, each followed by its check symbols."""
    data = np.array(data, order="C")
    _check(data, code.k * code.interleave)
    tables = tables_of(code)
    parity = _room(tables, len(data))
    _apply(tables.parity, data, code.interleave, parity)
    return np.hstack([data, parity[:, :, : code.checks].transpose(0, 2, 1).reshape(-1, code.checks * code.interleave)])


def _check(rows: Bytes, length: int) -> None:
    if rows.shape[1:] != (length,) or rows.dtype != np.uint8 or not rows.flags.c_contiguous:
        raise ValueError(f"expected contiguous rows of {length} bytes, not {rows.dtype} in the shape {rows.shape}")


def _room(tables: Tables, rows: int) -> Bytes:
    return aligned(np.empty((rows, tables.interleave, len(tables.syndromes) * LANES), np.uint8))


@kernel
def _image(table: Bytes, entry: int, symbol: int) -> Vector:
    at = entry * _ENTRY
    return xor(load(table, at + (symbol & 15) * LANES), load(table, at + (16 + (symbol >> 4)) * LANES))


@kernel
def _apply(table: Bytes, rows: Bytes, interleave: int, results: Bytes) -> None:
    """Put each codeword through a map."""
    vectors, symbols = table.shape[:2]
    for vector in range(vectors):
        for first in range(0, symbols, _TILE):
            entry, count = vector * symbols + first, min(_TILE, symbols - first)
            for row in range(len(rows)):
                for codeword in range(interleave):
                    at = ((row * interleave + codeword) * vectors + vector) * LANES
                    total = load(results, at) if first else zeros()
                    tile = rows[row, first * interleave + codeword :]
                    for each in range(count):
                        total = xor(total, _image(table, entry + each, tile[np.uint64(each * interleave)]))
                    store(results, at, total)


@kernel
def _correct(
    tables: Tables,
    rows: Bytes,
    verdicts: Verdicts,
    syndromes: Bytes,
    polynomials: NDArray[np.uint16],
    values: Bytes,
    errors: NDArray[np.uint16],
) -> None:
    for row in range(len(rows)):
        place = row % len(syndromes)
        if place == 0:
            _apply(tables.syndromes, rows[row : row + len(syndromes)], tables.interleave, syndromes)
        count = 0
        for codeword in range(tables.interleave):
            if _is_zero(syndromes[place, codeword]):
                continue
            degree = _find_polynomials(tables, syndromes[place, codeword], polynomials)
            if degree < 0 or _find_errors(tables, polynomials, degree, codeword, values, errors[count:]) != degree:
                count = UNCORRECTABLE
                break
            count += degree
        for error in range(count):
            rows[row, errors[error, 0]] ^= errors[error, 1]
        verdicts[row] = count


@kernel
def _is_zero(syndromes: Bytes) -> bool:
    unequal = 0
    for at in range(0, len(syndromes), LANES):
        unequal |= unequal_lanes(load(syndromes, at), zeros())
    return unequal == 0


@kernel
def _find_polynomials(tables: Tables, syndromes: Bytes, polynomials: NDArray[np.uint16]) -> int:
    """Berlekamp and Massey. Leaves the locator and the evaluator in the first two rows, and gives the degree or -1."""
    exp, log, checks = tables.exp, tables.log, tables.checks
    locator, evaluator, logs, earlier = polynomials[0], polynomials[1], polynomials[2], polynomials[3]
    backwards = polynomials[4]
    for each in range(checks):
        backwards[checks - 1 - each] = log[syndromes[each]]
        locator[each] = 0
    locator[0], logs[0], earlier[0] = 1, 0, 0
    degree, earlier_degree, earlier_step, earlier_discrepancy = 0, 0, -1, 0
    for step in range(checks):
        discrepancy = _dot(exp, logs, backwards[checks - 1 - step :], degree + 1)
        if discrepancy == 0:
            continue
        new_degree = max(degree, step + 1 - degree)
        if 2 * new_degree > checks:
            return -1
        factor, shifted = (log[discrepancy] + 255 - earlier_discrepancy) % 255, locator[step - earlier_step :]
        for each in range(earlier_degree + 1):
            shifted[each] ^= exp[np.uint64(factor + earlier[each])]
        if new_degree > degree:
            logs, earlier = earlier, logs
            degree, earlier_degree, earlier_step, earlier_discrepancy = new_degree, degree, step, log[discrepancy]
        for each in range(degree + 1):
            logs[each] = log[locator[each]]
    for power in range(degree):
        evaluator[power] = _dot(exp, logs, backwards[checks - 1 - power :], power + 1)
    return degree


@kernel
def _dot(exp: Bytes, left: NDArray[np.uint16], right: NDArray[np.uint16], count: int) -> int:
    total = 0
    for each in range(count):
        total ^= exp[left[each] + right[each]]
    return total


@kernel
def _find_errors(
    tables: Tables,
    polynomials: NDArray[np.uint16],
    degree: int,
    codeword: int,
    values: Bytes,
    errors: NDArray[np.uint16],
) -> int:
    """Chien's search and Forney's formula, on 32 positions at once. Gives the number of roots."""
    exp, log, count = tables.exp, tables.log, 0
    for vector in range(len(tables.values)):
        entry = vector * tables.values.shape[1]
        even = _sum(tables.values, entry, polynomials[0], 0, degree + 1, 2)
        odd = _sum(tables.values, entry, polynomials[0], 1, degree + 1, 2)
        roots = ~unequal_lanes(even, odd) & ((1 << min(LANES, tables.n - vector * LANES)) - 1)
        if roots:
            store(values, 0, _sum(tables.values, entry, polynomials[1], 0, degree, 1))
            store(values, LANES, odd)
        while roots:
            lane = ones_in((roots & -roots) - 1)
            roots &= roots - 1
            position = vector * LANES + lane
            size = np.int64(log[values[lane]]) + 765 - log[values[LANES + lane]] + tables.scale[position]
            errors[count, 0] = position * tables.interleave + codeword
            errors[count, 1] = tables.to_wire[exp[size % 255]]
            count += 1
    return count


@kernel
def _sum(table: Bytes, entry: int, coefficients: NDArray[np.uint16], start: int, stop: int, step: int) -> Vector:
    total = zeros()
    while start < stop:
        total = xor(total, _image(table, entry + start, coefficients[np.uint64(start)]))
        start += step
    return total
