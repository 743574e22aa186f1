"""Tells why a stream gave little or nothing."""

import logging
from itertools import product
from pathlib import Path

import numpy as np

from waves.errors import InputError
from waves.quickview.counters import Counters
from waves.quickview.link import Assembler, Decoded, Synchroniser, decode_block
from waves.quickview.link.headers import IDLE_CHANNEL
from waves.quickview.profile import Profile, load_profile, shipped_profiles
from waves.quickview.summary import Summary

log = logging.getLogger(__name__)

_SAMPLES, _SAMPLE_BYTES = 8, 2**18
_MANY_MARKERS, _MANY_FRAMES = 2, 16
_INSERT_ZONES, _TRAILERS = range(17), (0, 2, 4, 6)
_CLEAR_GAIN = 1.2
_BYTES_A_CHANCE_MARKER = 2**24
"""Noise spells a marker of 32 bits, in one polarity or the other, 16 times less often than this."""
_OTHER_FILES = {
    b"RIFF": "is a WAV file of the radio signal. Demodulate it first",
    b"\x1f\x8b\x08": "is compressed. Pipe it through gunzip, and give - as the source",
    b"\x28\xb5\x2f\xfd": "is compressed. Pipe it through unzstd, and give - as the source",
    b"PK\x03\x04": "is a ZIP archive. Unpack it first",
    b"\x89PNG": "is a picture. waves quickview simulate makes a downlink of it",
    b"\xff\xd8\xff": "is a picture. waves quickview simulate makes a downlink of it",
}


def diagnose(profile: Profile, summary: Summary, stream: Path) -> None:
    """Raises InputError if the pass is of no use as decoded. Lesser faults are logged."""
    counters = summary.counters
    if not counters.bytes_read:
        raise InputError("is empty. Check that the demodulator was sending.", stream)
    failures = counters.uncorrectable_frames + counters.foreign_frames + counters.stray_markers
    if counters.frames <= failures or (profile.image and not summary.channels):
        samples = _samples(stream)
        if better := _better_profile(profile, samples):
            raise InputError(f"does not fit the profile {profile.name}. Try --profile {better}.", stream)
        if not counters.frames:
            raise InputError(f"{_cause(profile, counters, samples)}.", stream)
        if counters.frames <= failures:
            log.warning("Most frames could not be decoded: the signal is weak, or the profile is not quite right.")
    if counters.cut_frames:
        log.warning("%s ends within a frame, which is left out.", stream)
    if summary.unplaced_packets:
        log.warning(
            "%d packets of the instrument are malformed or out of place, so not drawn.", summary.unplaced_packets
        )
    if "packets" in profile.stages and _lacks_packets(profile, counters) and (zone := _better_zone(profile, stream)):
        log.warning("Packets are being lost. Decode again with insert_zone = %d and trailer = %d in [channels].", *zone)
    elif profile.image and not summary.channels:
        log.warning("No packet holds a picture. Either the instrument was off, or [image] in the profile is wrong.")
    elif "packets" in profile.stages and not counters.packets:
        log.warning("The frames hold no whole packet. Either they are too few, or [channels] in the profile is wrong.")


def _cause(profile: Profile, counters: Counters, samples: list[bytes]) -> str:
    frame = profile.frame
    if length := _frame_length(profile, samples):
        return f"has a marker every {length:,} bytes, not {frame.length:,}. Use a profile with that length in [frame]"
    if counters.foreign_frames > counters.uncorrectable_frames:
        return (
            f"has {counters.foreign_frames:,} frames whose header does not fit the profile {profile.name}. "
            "Check its scrambler, and header and spacecraft in [channels]"
        )
    if counters.uncorrectable_frames:
        return (
            f"has {counters.uncorrectable_frames:,} frames of the right length, but none can be corrected. Either the "
            f"signal is too weak, or the profile {profile.name} has the wrong scrambler or Reed-Solomon code"
        )
    if counters.incomplete_frames:
        return "has frames, but none make a whole packet. Either it is cut short, or [iq] in the profile is wrong"
    for signature, cause in _OTHER_FILES.items():
        if samples[0].startswith(signature):
            return cause
    if counters.cut_frames or counters.bytes_read * frame.bits_per_byte < 8 * frame.length:
        return f"is cut short: it holds no whole frame of {frame.length:,} bytes. Check that it was copied whole"
    if counters.stray_markers * _BYTES_A_CHANCE_MARKER > counters.bytes_read:
        return f"has the marker, but no frame of {frame.length:,} bytes after it. Check the length in [frame]"
    values = np.unique(np.frombuffer(b"".join(samples), np.uint8))
    if len(values) == 1:
        return f"holds only the byte {values[0]:#04x}. The demodulator had no signal"
    if (len(values) == 2) != (frame.bits_per_byte == 1):
        found = "one bit" if len(values) == 2 else "8 bits"
        return f"seems to hold {found} a byte. Use a profile with bits_per_byte = {9 - frame.bits_per_byte} in [frame]"
    return (
        f"has no frames with the marker {frame.marker}, at any bit offset or polarity. It is noise, or it still needs "
        "demodulation and Viterbi decoding, or the profile has the wrong marker"
    )


def _samples(stream: Path) -> list[bytes]:
    """From all along the pass, since it begins and ends in noise."""
    step = max(_SAMPLE_BYTES, stream.stat().st_size // _SAMPLES)
    samples = []
    with stream.open("rb") as file:
        while sample := file.read(_SAMPLE_BYTES):
            samples.append(sample)
            file.seek(step * len(samples))
    return samples


def _better_profile(profile: Profile, samples: list[bytes]) -> str | None:
    frames = {name: _fitting_frames(load_profile(name), samples) for name in shipped_profiles()}
    best = max(frames, key=frames.__getitem__)
    return best if frames[best] > 2 * _fitting_frames(profile, samples) else None


def _fitting_frames(profile: Profile, samples: list[bytes]) -> int:
    counters = _assembled(profile, _decoded(profile, samples))
    return counters.frames + counters.incomplete_frames


def _lacks_packets(profile: Profile, counters: Counters) -> bool:
    frames = counters.frames - counters.frames_by_channel.get(IDLE_CHANNEL, 0)
    return frames >= _MANY_FRAMES and counters.packet_bytes * _CLEAR_GAIN < frames * profile.zone_length


def _better_zone(profile: Profile, stream: Path) -> tuple[int, int] | None:
    """No code objects to a wrong insert zone or trailer. Only the packets tell, by not adding up."""
    decoded = _decoded(profile, _samples(stream))

    def packet_bytes(zone: tuple[int, int]) -> int:
        channels = profile.channels.model_copy(update={"insert_zone": zone[0], "trailer": zone[1]})
        trial = profile.model_copy(update={"channels": channels})
        return _assembled(trial, decoded).packet_bytes if trial.zone_length > 0 else 0

    best = max(product(_INSERT_ZONES, _TRAILERS), key=packet_bytes)
    least = max(_CLEAR_GAIN * _assembled(profile, decoded).packet_bytes, _MANY_FRAMES * profile.zone_length / 2)
    return best if packet_bytes(best) > least else None


def _decoded(profile: Profile, samples: list[bytes]) -> list[Decoded]:
    synchroniser = Synchroniser(profile)
    return [decode_block(profile, block) for block in [*synchroniser.feed(b"".join(samples)), *synchroniser.finish()]]


def _assembled(profile: Profile, decoded: list[Decoded]) -> Counters:
    assembler = Assembler(profile)
    for block in decoded:
        assembler.add(block)
    return assembler.finish().counters


def _frame_length(profile: Profile, samples: list[bytes]) -> int | None:
    """The usual distance between exact markers, if it is not the profile's."""
    marker = np.unpackbits(np.frombuffer(profile.frame.marker_bytes, np.uint8))
    stream = np.frombuffer(b"".join(samples), np.uint8)
    bits = (np.unpackbits(stream) if profile.frame.bits_per_byte == 8 else stream & 1).tobytes()
    distances = [
        len(between) + len(marker) for each in (marker, marker ^ 1) for between in bits.split(each.tobytes())[1:-1]
    ]
    lengths, counts = np.unique(distances, return_counts=True)
    if counts.max(initial=0) < _MANY_MARKERS:
        return None
    length, rest = divmod(int(lengths[counts.argmax()]), 8)
    return None if rest or length == profile.frame.length else length
