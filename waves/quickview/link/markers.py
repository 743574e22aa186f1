"""The kernels that find frames in a stream of bits. Positions are in bits, and the stream has PADDING after its end.

A frame is judged by what follows it, and only once all that could change the judgement has arrived. So the result does
not depend on how the stream is cut.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from waves.quickview.link.blocks import DOUBTFUL, FLYWHEEL, INVERTED, LAST, SLIPPED
from waves.quickview.link.machine import Bytes, kernel, ones_in

PADDING = 16
SEARCHING, FOUND, LOCKED, BRIDGING, COASTING, CUT = range(6)
LOCK = np.dtype([(name, np.int64) for name in ("mode", "position", "inverted", "unmarked", "strays")])
"""`position` is where the next frame or search starts, and `unmarked` the frames still to take with no marker."""


class Pattern(NamedTuple):
    marker: int
    bits: int
    tolerance: int
    period: int
    flywheel: int
    slip: int


@kernel
def _word(stream: Bytes, position: int) -> int:
    at, word = stream[position >> 3 :], 0
    for each in range(8):
        word = word << 8 | np.int64(at[each])  # type: ignore[assignment]
    return int(word << (position & 7) | np.int64(at[8]) >> (8 - (position & 7)))


@kernel
def _differences(word: int, pattern: Pattern) -> int:
    return ones_in((word ^ pattern.marker) & (-1 << (64 - pattern.bits)))


@kernel
def _errors(stream: Bytes, end: int, position: int, inverted: int, pattern: Pattern) -> int:
    if position + pattern.bits > end:
        return pattern.bits
    return _differences(_word(stream, position) ^ -inverted, pattern)


@kernel
def _candidate(stream: Bytes, end: int, start: int, stop: int, pattern: Pattern) -> tuple[int, int, int]:
    """The first marker that is exact, or close and confirmed by the next: its position or -1, polarity and errors."""
    stop, tolerance = min(stop, end - pattern.bits + 1), pattern.tolerance
    for base in range(start & -8, stop, 8):
        word, following, is_close = _word(stream, base), np.int64(stream[(base >> 3) + 8]), False
        for shift in range(8):
            errors = _differences(int(word << shift | following >> (8 - shift)), pattern)
            is_close |= (errors <= tolerance) | (errors >= pattern.bits - tolerance)
        if not is_close:
            continue
        for position in range(max(base, start), min(base + 8, stop)):
            for inverted in range(2):
                errors = _errors(stream, end, position, inverted, pattern)
                confirming = _errors(stream, end, position + pattern.period, inverted, pattern)
                if errors == 0 or max(errors, confirming) <= tolerance:
                    return position, inverted, errors
    return -1, 0, 0


@kernel
def _search(stream: Bytes, end: int, start: int, stop: int, pattern: Pattern) -> tuple[int, int]:
    position, inverted, errors = _candidate(stream, end, start, stop, pattern)
    # Data that repeats in each frame can resemble the marker, but less than the marker does.
    rival, stop = position, position + pattern.period
    while errors and rival >= 0:
        rival, polarity, rival_errors = _candidate(stream, end, rival + 1, stop, pattern)
        if rival >= 0 and rival_errors < errors and rival + pattern.slip < stop:
            position, inverted, errors = rival, polarity, rival_errors
    return position, inverted


@kernel
def _nearby(stream: Bytes, end: int, expected: int, inverted: int, pattern: Pattern) -> int:
    """The position of the nearest marker within a slip, or -1."""
    for attempt in range(2 * pattern.slip + 1):
        position = expected + (attempt + 1) // 2 * (1 if attempt % 2 else -1)
        if _errors(stream, end, position, inverted, pattern) <= pattern.tolerance:
            return position
    return -1


@kernel
def _recover(stream: Bytes, end: int, lock: Any, pattern: Pattern) -> int:
    """The next marker is not in its place. Move the lock on, and give the frame's marks, or -1 if it is none."""
    start, period, tolerance = lock.position, pattern.period, pattern.tolerance
    was_locked, expected = lock.mode == LOCKED, start + period
    lock.mode, lock.position = LOCKED, expected
    position = _nearby(stream, end, expected, lock.inverted, pattern)
    if position >= 0:
        lock.position = position
        return SLIPPED
    for skipped in range(1, pattern.flywheel + 1):
        if _errors(stream, end, expected + skipped * period, lock.inverted, pattern) <= tolerance:
            lock.mode, lock.unmarked = BRIDGING, skipped
            return 0
    position = _nearby(stream, end, expected, 1 - lock.inverted, pattern)
    if position >= 0:
        lock.position, lock.inverted = position, 1 - lock.inverted
        return SLIPPED
    position, inverted = _search(stream, end, start + pattern.bits, expected + pattern.flywheel * period, pattern)
    if position >= 0:
        lock.mode, lock.position, lock.inverted = FOUND, position, inverted
    elif was_locked and pattern.flywheel:
        lock.mode, lock.unmarked = COASTING, pattern.flywheel
    else:
        lock.mode = SEARCHING
    if 0 <= position < expected:
        return LAST | SLIPPED if was_locked else -1
    return LAST if was_locked else DOUBTFUL


@kernel
def _extract(stream: Bytes, position: int, inverted: int, frame: Bytes) -> None:
    high, low = stream[position >> 3 :], stream[(position >> 3) + 1 :]
    factor, flip = np.uint16(1 << (position & 7)), np.uint8(-inverted)
    for each in range(len(frame)):
        # Processors multiply 16 bits in vectors, but cannot shift bytes.
        frame[each] = np.uint8(np.uint16((high[each] << 8 | low[each]) * factor) >> 8) ^ flip


@kernel
def find_frames(
    stream: Bytes, end: int, is_final: bool, pattern: Pattern, locks: NDArray[np.void], frames: Bytes, marks: Bytes
) -> int:
    """Fill `frames` and `marks` as far as the stream allows, and give their number."""
    lock, period, count = locks[0], pattern.period, 0
    reach = 0 if is_final else 2 * period + pattern.bits
    while count < len(frames):
        if lock.mode == SEARCHING:
            position, lock.inverted = _search(stream, end, lock.position, end - reach, pattern)
            if position < 0:
                lock.position = max(lock.position, end - reach)
                break
            lock.mode, lock.position = FOUND, position
        start, inverted, mark = lock.position, lock.inverted, 0
        if start + period > end:
            if is_final and lock.mode != COASTING and start + 8 <= end:
                lock.mode = CUT
            break
        if lock.unmarked:
            mark = FLYWHEEL if lock.mode == BRIDGING else FLYWHEEL | DOUBTFUL
            if _errors(stream, end, start, 1 - inverted, pattern) <= pattern.tolerance:
                # Either the marker alone is inverted, or the frame with it.
                mark |= SLIPPED
            lock.position += period
            lock.unmarked -= 1
            if lock.unmarked == 0:
                lock.mode = LOCKED if lock.mode == BRIDGING else SEARCHING
        elif _errors(stream, end, start + period, inverted, pattern) <= pattern.tolerance or (
            is_final and start + period + pattern.bits > end
        ):
            lock.mode, lock.position = LOCKED, start + period
        elif is_final or start + (pattern.flywheel + 1) * period + reach <= end:
            mark = _recover(stream, end, lock, pattern)
        else:
            break
        if mark < 0:
            lock.strays += 1
            continue
        _extract(stream, start + pattern.bits, inverted, frames[count])
        marks[count] = mark | INVERTED * inverted
        count += 1
    return count
