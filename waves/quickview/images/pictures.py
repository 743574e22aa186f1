"""The pictures of a pass: packets in, PNG files out."""

from collections.abc import Iterable
from pathlib import Path
from typing import Protocol

import numpy as np

from waves.quickview.images.canvas import Canvas
from waves.quickview.images.ccd import CcdCamera
from waves.quickview.images.layout import CcdLines, ImageLayout
from waves.quickview.images.msumr import MsuMrRadiometer
from waves.quickview.images.png import write_png
from waves.quickview.status import Channel


class Instrument(Protocol):
    canvases: dict[str, Canvas]
    """By name. Their rows are in step."""

    @property
    def unplaced(self) -> int:
        """Packets of this instrument that could not be drawn."""

    def add(self, channel: int, packet: memoryview) -> None: ...

    def finish(self) -> None: ...

    def composites(self) -> dict[str, tuple[Canvas, Canvas, Canvas]]:
        """The red, green and blue of each colour picture."""


class Pictures:
    def __init__(self, layout: ImageLayout, folder: Path) -> None:
        self._folder = folder
        self._instrument: Instrument = (
            CcdCamera(layout, folder) if isinstance(layout, CcdLines) else MsuMrRadiometer(folder)
        )

    @property
    def unplaced(self) -> int:
        return self._instrument.unplaced

    def add(self, packets: Iterable[tuple[int, memoryview]]) -> None:
        for channel, packet in packets:
            self._instrument.add(channel, packet)

    def channels(self) -> list[Channel]:
        return [
            Channel(name=name, width=each.width, lines=each.lines, first_line=each.first_line, lost_lines=each.lost)
            for name, each in sorted(self._instrument.canvases.items())
        ]

    def finish(self) -> list[str]:
        """Write the files, and return their names."""
        self._instrument.finish()
        pictures = {name: [canvas] for name, canvas in sorted(self._instrument.canvases.items())}
        pictures |= {name: list(planes) for name, planes in self._instrument.composites().items()}
        for name, planes in pictures.items():
            first, end = min(each.first_line for each in planes), max(each.lines for each in planes)
            stacked = map(np.dstack, zip(*(each.bands(first, end) for each in planes), strict=True))
            write_png(self._folder / f"{name}.png", planes[0].width, end - first, stacked, is_colour=len(planes) > 1)
        return [f"{name}.png" for name in pictures]

    def close(self) -> None:
        for canvas in self._instrument.canvases.values():
            canvas.close()
