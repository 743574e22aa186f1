"""A picture's way from the instrument to the ground."""

from collections.abc import Iterator

import numpy as np

from waves.errors import InputError
from waves.quickview.images import msumr
from waves.quickview.images.canvas import Pixels
from waves.quickview.images.layout import CcdLines
from waves.quickview.link import Transmitter, symbol_errors
from waves.quickview.link.machine import Bytes
from waves.quickview.profile import Profile
from waves.quickview.simulation.air import Air, Faults
from waves.quickview.simulation.instruments import ccd_packets, line_packets, msumr_packets
from waves.quickview.simulation.scene import Fit, Scene

_BAND_LINES = 2 * msumr.TILE_LINES
_CHANNEL = 5
_LONGEST_LINE = 2**16


def downlink(
    picture: Pixels, profile: Profile, faults: Faults, *, fit: Fit = "tile", lines: int | None = None, seed: int = 0
) -> Iterator[bytes]:
    """The stream, piece by piece. The same seed gives the same bytes."""
    _check(profile, faults)
    scene = Scene(picture, _width(profile, picture), fit, lines)
    random = np.random.default_rng(seed)
    transmitter = Transmitter(profile, symbol_errors(profile, faults.symbol_errors, random))
    firsts = range(0, scene.lines, _BAND_LINES)
    air = Air(faults, len(firsts), profile.frame.bits_per_byte, random)
    for first in firsts:
        frames = _send(scene.band(first, min(_BAND_LINES, scene.lines - first)), first, profile, transmitter)
        yield air.carry(np.concatenate([frames, transmitter.finish()]) if first == firsts[-1] else frames)
    yield air.finish()


def _check(profile: Profile, faults: Faults) -> None:
    if not profile.iq and "packets" not in profile.stages:
        raise InputError(f'the profile {profile.name} has no packets to carry a picture. Add "packets" to its stages.')
    if isinstance(profile.image, CcdLines) != bool(profile.iq):
        raise InputError(f'simulate needs "iq-stitch" and an image of "ccd-lines" together, unlike {profile.name}.')
    if faults.symbol_errors > (most := profile.reed_solomon.n if "reed-solomon" in profile.stages else 0):
        raise InputError(f"the profile {profile.name} has codewords of {most} symbols. Lower --symbol-errors.")


def _width(profile: Profile, picture: Pixels) -> int:
    if isinstance(profile.image, CcdLines):
        return profile.image.width
    return msumr.ACROSS * msumr.TILE_WIDTH if profile.image else min(len(picture[0]), _LONGEST_LINE)


def _send(band: Pixels, first: int, profile: Profile, transmitter: Transmitter) -> Bytes:
    if not isinstance(layout := profile.image, CcdLines):
        return transmitter.send(_CHANNEL, b"".join((msumr_packets if layout else line_packets)(band, first)))
    packets = ccd_packets(band, first, layout, profile.packet_length)
    by_ccd = [transmitter.send(channel, packets[:, ccd]) for ccd, channel in enumerate(layout.channels)]
    by_line = np.hstack([frames.reshape(len(band), -1) for frames in by_ccd])
    return by_line.reshape(-1, profile.frame.length)
