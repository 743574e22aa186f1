"""Satellite passes, as their folders tell of them. Nothing here decodes, so it needs no kernel."""

import os
from contextlib import suppress
from datetime import datetime
from itertools import pairwise
from pathlib import Path

from pydantic import BaseModel, Field

from waves import clock
from waves.errors import InputError, NotFound
from waves.quickview.counters import Counters
from waves.quickview.status import STATUS, Channel, Moment, State, Status, read_status
from waves.site import Site
from waves.timeline import SECOND

_PRODUCTS = ("*.png", "summary.json", "packets.bin", "frames.bin", "raw.bin")
_RECENT_S = 2


class PassRow(BaseModel):
    name: str
    profile: str
    state: State
    started_at: datetime
    frames: int
    lost_frames: int = Field(description="Uncorrectable, or missing from a channel's count.")


class Stretch(BaseModel):
    """What happened between two moments of a pass."""

    start_s: float
    end_s: float
    is_locked: bool
    bytes_read: int
    corrected_symbols: int
    lost_frames: int


class Pass(PassRow):
    is_locked: bool = Field(description="Whether frames are being found now.")
    seconds: float
    rate_mbit_s: float = Field(description="Of the input, over the last seconds; once it has ended, over all of it.")
    counters: Counters
    channels: list[Channel]
    stretches: list[Stretch]
    files: dict[str, int] = Field(description="The products and their sizes in bytes, once it has ended.")


def pass_folders(site: Site) -> dict[str, Path]:
    """By name, the latest first. The served folder may itself be a pass."""
    found = []
    for folder in (site.passes, *site.passes.glob("*")):
        with suppress(OSError, UnicodeError):
            # The status of a pass under way changes all the time, and its lock does not.
            marks = [each.stat().st_mtime_ns for each in (folder / STATUS, *folder.glob(".lock"))]
            found.append((min(marks), folder.name.encode().decode(), folder))
    return {name: folder for _, name, folder in sorted(found, reverse=True)}


def folder_of(site: Site, name: str) -> Path:
    if not (folder := pass_folders(site).get(name)):
        raise NotFound(f'there is no pass "{name[:80]}".')
    return folder


def passes_of(site: Site, limit: int) -> list[PassRow]:
    """One whose status cannot be read is left out. Asking for it by name tells why."""
    rows = []
    for name, folder in list(pass_folders(site).items())[:limit]:
        with suppress(InputError, OSError):
            rows.append(_row(site, name, read_status(folder)))
    return sorted(rows, key=lambda row: row.started_at, reverse=True)


def pass_named(site: Site, name: str) -> Pass:
    folder = folder_of(site, name)
    status = read_status(folder)
    is_live, last = status.state == "receiving", status.history[-1]
    start = Moment(seconds=0, is_locked=False, bytes_read=0, frames=0, corrected_symbols=0, lost_frames=0)
    since = [start, *(each for each in status.history if is_live and each.seconds <= last.seconds - _RECENT_S)][-1]
    is_flowing = last.bytes_read > since.bytes_read and clock.now() - status.updated_at < 2 * _RECENT_S * SECOND
    rate = (last.bytes_read - since.bytes_read) * 8e-6 / max(last.seconds - since.seconds, 0.01)
    return Pass(
        **dict(_row(site, name, status)),
        is_locked=is_live and is_flowing and status.is_locked,
        seconds=last.seconds,
        rate_mbit_s=rate if is_flowing or not is_live else 0,
        counters=status.counters,
        channels=status.channels,
        stretches=[_stretch(*pair) for pair in pairwise([start, *status.history])],
        files={} if is_live else {file.name: file.stat().st_size for file in products_in(folder)},
    )


def products_in(folder: Path) -> list[Path]:
    found = (file for pattern in _PRODUCTS for file in sorted(folder.glob(pattern)))
    return [file for file in found if file.is_file() and not file.is_symlink() and os.fsencode(file.name).isascii()]


def _row(site: Site, name: str, status: Status) -> PassRow:
    return PassRow(
        name=name,
        profile=status.profile,
        state=status.state,
        started_at=site.calendar.local(status.started_at),
        frames=status.counters.frames,
        lost_frames=status.history[-1].lost_frames,
    )


def _stretch(before: Moment, after: Moment) -> Stretch:
    return Stretch(
        start_s=before.seconds,
        end_s=after.seconds,
        is_locked=after.frames > before.frames or after.is_locked,
        bytes_read=after.bytes_read - before.bytes_read,
        corrected_symbols=after.corrected_symbols - before.corrected_symbols,
        lost_frames=after.lost_frames - before.lost_frames,
    )
