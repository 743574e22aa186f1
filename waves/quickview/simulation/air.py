"""What the way down does to the bits."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from waves.quickview.link.machine import Bytes


@dataclass(frozen=True)
class Faults:
    noise: float = 0
    """The share of bits that are flipped."""
    symbol_errors: int = 0
    """In each codeword."""
    slips: int = 0
    dropouts: int = 0
    dropout_frames: int = 20
    lead_bits: int = 0
    """Noise before the first frame."""
    is_inverted: bool = False


class Air:
    """Takes a pass in `batches` of frames, over which the slips and drop-outs are spread at random."""

    def __init__(self, faults: Faults, batches: int, bits_per_byte: int, random: np.random.Generator) -> None:
        self._faults = faults
        self._random = random
        self._bits_per_byte = bits_per_byte
        self._slips = Counter(random.integers(batches, size=faults.slips).tolist())
        self._dropouts = Counter(random.integers(batches, size=faults.dropouts).tolist())
        self._batch = 0
        self._still_lost = 0
        self._held = self._noise(faults.lead_bits)

    def carry(self, frames: Bytes) -> bytes:
        bits = np.unpackbits(frames)
        if len(bits):
            self._drop_out(bits, 8 * frames.shape[1] * self._faults.dropout_frames)
            flipped = self._random.binomial(len(bits), self._faults.noise)
            bits[self._random.choice(len(bits), flipped, replace=False, shuffle=False)] ^= 1
            for _ in range(self._slips.pop(self._batch, 0)):
                place = self._random.integers(len(bits))
                bits = np.delete(bits, place) if self._random.random() < 0.5 else np.insert(bits, place, bits[place])
            self._batch += 1
        bits = np.concatenate([self._held, bits ^ np.uint8(self._faults.is_inverted)])
        whole = len(bits) - len(bits) % self._bits_per_byte
        self._held = bits[whole:]
        return self._bytes(bits[:whole])

    def finish(self) -> bytes:
        return self._bytes(self._held)

    def _drop_out(self, bits: Bytes, length: int) -> None:
        starts = self._random.integers(len(bits), size=self._dropouts.pop(self._batch, 0)).tolist()
        spans = [(0, self._still_lost), *((start, start + length) for start in starts)]
        for start, end in spans:
            bits[start:end] = self._noise(len(bits[start:end]))
        self._still_lost = max(0, max(end for _, end in spans) - len(bits))

    def _noise(self, bits: int) -> Bytes:
        return self._random.integers(2, size=bits, dtype=np.uint8)

    def _bytes(self, bits: Bytes) -> bytes:
        return (np.packbits(bits) if self._bits_per_byte == 8 else bits).tobytes()
