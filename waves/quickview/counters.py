"""What has been counted since the start of a pass."""

from dataclasses import dataclass, field


@dataclass
class Counters:
    bytes_read: int = 0
    frames: int = 0
    """The good ones, which are passed on. No other count of lost frames overlaps this one."""
    corrected_symbols: int = 0
    uncorrectable_frames: int = 0
    missing_frames: int = 0
    """Gaps in the channels' counters, whatever their cause."""
    foreign_frames: int = 0
    """Their header has another version or spacecraft than the profile."""
    incomplete_frames: int = 0
    """They belong to a stitched packet that did not arrive whole."""
    cut_frames: int = 0
    """1 if the input ended within a frame."""
    packets: int = 0
    packet_bytes: int = 0
    uncorrectable_packets: int = 0
    stray_markers: int = 0
    """Exact markers with no other at a frame's distance, and no frame that a code could vouch for."""
    flywheel_frames: int = 0
    inverted_frames: int = 0
    slips: int = 0
    lock_losses: int = 0
    frames_by_channel: dict[int, int] = field(default_factory=dict)
