"""A pass from its source to its folder, as an operator runs it: recorded, decoded, watched and explained."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from waves.errors import InputError, WavesError
from waves.files import is_locked
from waves.interrupts import on_interrupt
from waves.progress import progress
from waves.quickview.counters import Counters
from waves.quickview.decode import decode, paced
from waves.quickview.diagnosis import diagnose
from waves.quickview.products import BUSY, FRAMES, PACKETS, RAW
from waves.quickview.profile import Profile
from waves.quickview.recording import Recording
from waves.quickview.status import LOCK
from waves.quickview.summary import Summary

log = logging.getLogger(__name__)

Decoder = Callable[[Iterable[bytes], Profile, Path, Callable[[Counters], None]], Summary]

_CHUNK_BYTES = 4 * 2**20
_PACED_CHUNKS_A_SECOND = 10
_TELL_EVERY_S = 10
_LONG_FILE_BYTES = 10**8


@dataclass(frozen=True)
class Reception:
    summary: Summary
    raw: Path
    is_cut_short: bool
    """Whether the operator stopped it before all that is stored was decoded."""
    failure: WavesError | None


def receive(
    source: str, profile: Profile, out: Path, rate_mbit_s: float | None = None, decoder: Decoder = decode
) -> Reception:
    """Raises InputError, with the likely cause, if nothing could be decoded."""
    recording = Recording(source, out / RAW)
    _check_folder(recording, out)
    interrupts = 0

    def interrupt(_: int) -> None:
        nonlocal interrupts
        interrupts += 1
        recording.stop()

    with on_interrupt(interrupt), recording, _watching(recording) as watch:
        if rate_mbit_s:
            bytes_a_second = rate_mbit_s * 1e6 / profile.frame.bits_per_byte
            size = int(min(_CHUNK_BYTES, 1 + bytes_a_second / _PACED_CHUNKS_A_SECOND))
            chunks = paced(recording.chunks(size), bytes_a_second)
        else:
            chunks = recording.chunks(_CHUNK_BYTES)
        try:
            summary = decoder(takewhile(lambda _: interrupts < 2, chunks), profile, out, watch)
        except Exception as error:
            if recording.is_live and not interrupts:
                log.error("Decoding has failed: %s\nThe stream goes on into %s until it ends.", error, recording.path)
                recording.wait()
            raise
    is_cut_short = bool(interrupts) and summary.counters.bytes_read < recording.path.stat().st_size
    if is_cut_short:
        log.warning("Stopped after %s bytes of %s.", f"{summary.counters.bytes_read:,}", recording.path)
    elif summary.counters.frames or not recording.failure:
        diagnose(profile, summary, recording.path)
    return Reception(summary, recording.path, is_cut_short, recording.failure)


def _check_folder(recording: Recording, out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise InputError("is a file. Give --out a folder.", out)
    if is_locked(out / LOCK):
        raise InputError(BUSY, out)
    if recording.is_live:
        return
    for product in (out / FRAMES, out / PACKETS):
        if product.exists() and product.samefile(recording.path):
            raise InputError("would be overwritten by its own products. Choose another folder.", recording.path)
    if (raw := out / RAW).exists() and raw.stat().st_size and not raw.samefile(recording.path):
        raise InputError("holds another pass. Choose another folder.", out)


@contextmanager
def _watching(recording: Recording) -> Iterator[Callable[[Counters], None]]:
    if recording.is_live:
        log.info("Recording into %s. Ctrl-C ends the pass.", recording.path)
        yield _Commentary()
    elif (size := recording.path.stat().st_size) < _LONG_FILE_BYTES:
        yield _Commentary()
    else:
        with progress(f"Decoding {recording.path}", size) as advance:
            yield lambda counters: advance(counters.bytes_read)


class _Commentary:
    """A line now and then, while there is time to turn the antenna or check the profile."""

    def __init__(self) -> None:
        self._told = time.monotonic()
        self._frames = self._bytes = 0

    def __call__(self, counters: Counters) -> None:
        if time.monotonic() - self._told < _TELL_EVERY_S:
            return
        state = "Locked" if counters.frames > self._frames else "No good frame"
        log.info(
            "%s. %.1f MB, %d frames, %d uncorrectable, %d missing, %d symbols corrected",
            state if counters.bytes_read > self._bytes else "No data",
            counters.bytes_read / 1e6,
            counters.frames,
            counters.uncorrectable_frames,
            counters.missing_frames,
            counters.corrected_symbols,
        )
        self._told, self._frames, self._bytes = time.monotonic(), counters.frames, counters.bytes_read
