"""The last stage: writes the frames, packets and pictures of a pass into its folder."""

from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from waves.errors import InputError
from waves.files import flush, replacing
from waves.quickview.images.canvas import LINES
from waves.quickview.images.msumr import COMPOSITE
from waves.quickview.images.pictures import Pictures
from waves.quickview.link import Assembler, Decoded, Yield
from waves.quickview.profile import Profile
from waves.quickview.status import LOCK, STATUS, Channel, State, StatusWriter
from waves.quickview.summary import Summary

RAW, FRAMES, PACKETS, SUMMARY = "raw.bin", "frames.bin", "packets.bin", "summary.json"
BUSY = "another pass is being written here. Choose another folder."

_LOCK_WAIT_S = 0.5


class Products:
    """Replaces earlier products in `out`, but never touches the raw stream. `summary.json` is written last."""

    def __init__(self, profile: Profile, out: Path) -> None:
        self._profile = profile
        self._out = out
        self._assembler = Assembler(profile)
        self._pictures = Pictures(profile.image, out) if profile.image else None
        self._status = StatusWriter(out, profile.name)
        self._is_locked = self._is_finished = False
        self.counters = self._assembler.counters
        with ExitStack() as stack:
            _claim(out, stack)
            _clear(out)
            self._frames = stack.enter_context((out / FRAMES).open("wb"))
            self._packets = stack.enter_context((out / PACKETS).open("wb"))
            if self._pictures:
                stack.callback(self._pictures.close)
            self._tell("receiving")
            self._stack = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with self._stack, suppress(OSError):
            if not self._is_finished:
                self._tell("failed")

    def add(self, decoded: Decoded) -> None:
        """Blocks must come in order."""
        self._is_locked = decoded.is_locked
        self._write(self._assembler.add(decoded))
        self.refresh()

    def refresh(self) -> None:
        """Keep the status fresh. Call it also while the stream is silent."""
        if self._status.is_due():
            self._tell("receiving")

    def finish(self) -> Summary:
        self._write(self._assembler.finish())
        self._is_locked = False
        self._tell("receiving")
        images, unplaced = (self._pictures.finish(), self._pictures.unplaced) if self._pictures else ([], 0)
        for file in (self._frames, self._packets):
            file.close()
            flush(Path(file.name))
        summary = Summary(self._profile.name, self.counters, self._channels(), images, unplaced)
        with replacing(self._out / SUMMARY) as draft:
            draft.write_text(summary.to_json(), encoding="utf-8")
        self._tell("finished")
        self._is_finished = True
        self._stack.close()
        return summary

    def _write(self, found: Yield) -> None:
        self.counters = found.counters
        self._frames.write(found.frames.ravel().data)
        self._packets.write(found.packets.data)
        if self._pictures:
            self._pictures.add(found.each_packet(with_cut=True))

    def _channels(self) -> list[Channel]:
        return self._pictures.channels() if self._pictures else []

    def _tell(self, state: State) -> None:
        self._status.write(state, self._is_locked, self.counters, self._channels())


def _claim(out: Path, stack: ExitStack) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
        stack.enter_context(FileLock(out / LOCK, timeout=_LOCK_WAIT_S, thread_local=False))
    except Timeout:
        raise InputError(BUSY, out) from None
    except OSError as error:
        raise InputError(f"cannot be the folder of a pass: {error.strerror}.", out) from None


def _clear(out: Path) -> None:
    """Delete only what an earlier decoding made."""
    if (out / STATUS).exists():
        for raster in (out / LINES).glob("*.u8"):
            (out / f"{raster.stem}.png").unlink(missing_ok=True)
            raster.unlink()
        (out / f"{COMPOSITE}.png").unlink(missing_ok=True)
    (out / SUMMARY).unlink(missing_ok=True)
