"""`status.json`, which tells another process how a pass is going."""

import json
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from waves import clock
from waves.errors import InputError
from waves.files import is_locked
from waves.quickview.counters import Counters
from waves.timeline import Instant

FORMAT = 1
"""Of the whole folder: the status, the summary and the lines."""
STATUS, LOCK = "status.json", ".lock"

_EVERY_S = 0.25
_MOMENTS = 240

State = Literal["receiving", "finished", "failed"]


class Channel(BaseModel):
    name: str = Field(pattern=r"^[\w-]+$")
    width: int = Field(ge=1)
    lines: int = Field(ge=0)
    """Counted from the start of the pass, as in the window."""
    first_line: int
    """Where the channel's PNG begins."""
    lost_lines: int
    """Those of the PNG that have a gap."""


class Moment(BaseModel):
    """Totals since the start."""

    seconds: float
    is_locked: bool
    bytes_read: int
    frames: int
    corrected_symbols: int
    lost_frames: int


class Status(BaseModel):
    format: int = FORMAT
    profile: str
    state: State
    started_at: Instant
    updated_at: Instant
    is_locked: bool
    counters: Counters
    channels: list[Channel]
    history: list[Moment]
    """Covers the whole pass, more thinly as it lengthens."""


def read_status(folder: Path) -> Status:
    """A pass whose writer was killed has `failed`."""
    file = folder / STATUS
    was_running = is_locked(folder / LOCK)
    try:
        content = json.loads(file.read_bytes())
        if content["format"] > FORMAT:
            raise InputError("was written by a newer WAVES. Upgrade WAVES.", file)
        status = Status.model_validate(content)
    except (FileNotFoundError, NotADirectoryError):
        raise InputError("holds no pass. Make one with waves quickview decode.", folder) from None
    except (ValueError, KeyError, TypeError):
        raise InputError("is damaged. Decode the pass again.", file) from None
    if status.state == "receiving" and not was_running and not is_locked(folder / LOCK):
        status.state = "failed"
    return status


class StatusWriter:
    def __init__(self, folder: Path, profile: str) -> None:
        self._file = folder / STATUS
        self._profile = profile
        self._started_at = clock.now()
        self._start = time.monotonic()
        self._written = -_EVERY_S
        self._history: list[Moment] = []
        self._history_step_s = _EVERY_S

    def is_due(self) -> bool:
        return time.monotonic() - self._start - self._written >= _EVERY_S

    def write(self, state: State, is_locked: bool, counters: Counters, channels: Sequence[Channel]) -> None:
        self._written = time.monotonic() - self._start
        moment = Moment(
            seconds=round(self._written, 2),
            is_locked=is_locked,
            bytes_read=counters.bytes_read,
            frames=counters.frames,
            corrected_symbols=counters.corrected_symbols,
            # An uncorrectable frame within a channel shows as a gap in its counter too.
            lost_frames=max(counters.missing_frames, counters.uncorrectable_frames),
        )
        status = Status(
            profile=self._profile,
            state=state,
            started_at=self._started_at,
            updated_at=clock.now(),
            is_locked=is_locked,
            counters=counters,
            channels=list(channels),
            history=[*self._history, moment],
        )
        self._remember(moment)
        # Not forced to disk, which would hold up the pass four times a second.
        draft = self._file.with_name(f".{STATUS}.draft")
        draft.write_text(status.model_dump_json(), encoding="utf-8")
        draft.replace(self._file)

    def _remember(self, moment: Moment) -> None:
        if not self._history or moment.seconds - self._history[-1].seconds >= self._history_step_s:
            self._history.append(moment)
        if len(self._history) == _MOMENTS:
            self._history = self._history[::2]
            self._history_step_s *= 2
