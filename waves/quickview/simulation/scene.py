"""Any picture, as the lines that an instrument of a given width would see."""

import warnings
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from waves.errors import InputError
from waves.quickview.images.canvas import Pixels

Fit = Literal["tile", "scale"]


class Scene:
    """A picture repeats across, unless it is scaled or too wide. It repeats downwards for as many `lines` as asked."""

    def __init__(self, picture: Pixels, width: int, fit: Fit = "tile", lines: int | None = None) -> None:
        self._picture = picture
        self.width = width
        self._scale = width / picture.shape[1] if fit == "scale" or picture.shape[1] > width else 1
        self._height = max(1, round(len(picture) * self._scale))
        self.lines = lines or self._height

    def band(self, first: int, count: int) -> Pixels:
        rows = np.arange(first, first + count) % self._height * len(self._picture) // self._height
        columns = (np.arange(self.width) / self._scale).astype(int) % self._picture.shape[1]
        return np.asarray(self._picture[rows].take(columns, axis=1))


def read_picture(file: Path) -> Pixels:
    """In 8 bits of grey."""
    try:
        with (
            warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
            Image.open(file) as read,
        ):
            picture = ImageOps.exif_transpose(read)
            if picture.mode.startswith(("I", "F")):
                deep = np.nan_to_num(np.asarray(picture, np.float32)).clip(0)
                return np.asarray((deep * (255 / (deep.max() or 1))).round(), np.uint8)
            return np.asarray(picture.convert("L"))
    except UnidentifiedImageError:
        raise InputError("is not a picture. Give a PNG, JPEG or TIFF file.", file) from None
    except Image.DecompressionBombError:
        raise InputError("has more than 178 million pixels. Give a smaller one, and use --lines.", file) from None
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(f"cannot be read: {getattr(error, 'strerror', None) or error}.", file) from None
