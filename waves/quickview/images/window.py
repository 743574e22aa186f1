"""The moving window: some lines of a picture, during the pass or after it."""

import io
from pathlib import Path

import numpy as np
from PIL import Image

from waves.errors import InputError
from waves.quickview.images.canvas import Pixels, raster_path, read_lines
from waves.quickview.status import read_status

_LARGEST_SIDE = 4096
_DARKEST = 32
_NARROWEST_RANGE = 16


def window(folder: Path, channel: str, lines: int, width: int, end: int | None = None, stretch: bool = False) -> bytes:
    """A PNG of the `lines` before `end` (by default the latest), reduced in proportion to at most `width` pixels.

    What lies before the first line is black, so that a window keeps its size from the start of a pass.
    """
    found = next((each for each in read_status(folder).channels if each.name == channel), None)
    if found is None:
        raise InputError(f'has no channel "{channel}".', folder)
    if lines < 1 or width < 1:
        raise InputError("a window needs at least one line and one column.")
    end = found.lines if end is None else max(0, min(end, found.lines))
    scale = min(1, min(width, _LARGEST_SIDE) / found.width, _LARGEST_SIDE / lines)
    height = max(1, round(lines * scale))
    # Lines are picked on a grid fixed to the picture, or it would shimmer as it moves.
    last = end * height // lines
    picked = [row * lines // height for row in range(last - height, last)]
    picture = np.zeros((height, max(1, round(found.width * scale))), np.uint8)
    try:
        with raster_path(folder, found.name).open("rb") as file:
            for row, line in enumerate(picked):
                if line >= 0:
                    whole = Image.fromarray(read_lines(file.fileno(), found.width, line, 1))
                    picture[row] = np.asarray(whole.resize((picture.shape[1], 1), Image.Resampling.BOX))
    except FileNotFoundError:
        raise InputError("its lines have been deleted. Decode the pass again.", folder) from None
    png = io.BytesIO()
    Image.fromarray(_stretched(picture) if stretch else picture).save(png, "PNG", compress_level=1)
    return png.getvalue()


def _stretched(picture: Pixels) -> Pixels:
    """Spread the greys, so that a night pass shows too. Only gaps stay black."""
    if not picture.any():
        return picture
    low, high = np.percentile(picture[picture > 0], (1, 99))
    greys = np.interp(np.arange(256), (low, max(high, low + _NARROWEST_RANGE)), (_DARKEST, 255)).astype(np.uint8)
    greys[0] = 0
    return greys[picture]
