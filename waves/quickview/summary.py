"""What a pass came to. It holds no time or path, so that every way of decoding a stream gives the same."""

import json
from dataclasses import asdict, dataclass

from waves.quickview.counters import Counters
from waves.quickview.status import FORMAT, Channel


@dataclass(frozen=True)
class Summary:
    profile: str
    counters: Counters
    channels: list[Channel]
    images: list[str]
    unplaced_packets: int

    def to_json(self) -> str:
        content = {
            "format": FORMAT,
            "profile": self.profile,
            **asdict(self.counters),
            "unplaced_packets": self.unplaced_packets,
            "images": self.images,
            "channels": [channel.model_dump() for channel in self.channels],
        }
        return json.dumps(content, indent=2) + "\n"

    def describe(self) -> str:
        counters = self.counters
        lost_packets = f", {counters.uncorrectable_packets:,} uncorrectable" if counters.uncorrectable_packets else ""
        lines = [
            f"Frames: {counters.frames:,} good, {counters.uncorrectable_frames:,} uncorrectable, "
            f"{counters.missing_frames:,} missing.",
            f"Corrected symbols: {counters.corrected_symbols:,}. Bit slips: {counters.slips:,}. "
            f"Losses of lock: {counters.lock_losses:,}.",
            f"Packets: {counters.packets:,} good{lost_packets}.",
        ]
        lines += (
            f"{each.name}.png: {each.width:,} × {each.lines - each.first_line:,}, gaps in {each.lost_lines:,} lines."
            for each in self.channels
        )
        return "\n".join(lines)
