"""A photo's size, date and place, and its thumbnail."""

import math
import re
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from waves.errors import InputError

THUMBNAIL_PIXELS = 320
# Some of Pillow's other decoders start outside programs.
_DECODERS = ("JPEG", "PNG", "GIF", "TIFF", "WEBP", "BMP", "AVIF")
_ON_ITS_SIDE = (5, 6, 7, 8)


def image_facts(path: Path) -> dict[str, Any]:
    with _opened(path) as image:
        exif = image.getexif()
        width, height = reversed(image.size) if exif.get(ExifTags.Base.Orientation) in _ON_ITS_SIDE else image.size
        facts = {"width": width, "height": height, **_taken(exif), **_place(exif.get_ifd(ExifTags.IFD.GPSInfo))}
        # Only decoding it shows that it is whole.
        image.thumbnail((THUMBNAIL_PIXELS, THUMBNAIL_PIXELS))
        image.load()
    return facts


def write_thumbnail(path: Path, output: BinaryIO) -> None:
    """A JPEG, upright, on white, and with none of the photo's metadata."""
    with _opened(path) as image:
        image.draft("RGB", (2 * THUMBNAIL_PIXELS, 2 * THUMBNAIL_PIXELS))
        small = ImageOps.exif_transpose(image).convert("RGBA")
    small.thumbnail((THUMBNAIL_PIXELS, THUMBNAIL_PIXELS))
    page = Image.new("RGB", small.size, "white")
    page.paste(small, mask=small)
    page.save(output, "JPEG", quality=85)


def _opened(path: Path) -> Image.Image:
    try:
        with warnings.catch_warnings(action="ignore"):
            return Image.open(path, formats=_DECODERS)
    except Image.DecompressionBombError:
        raise InputError(f"the image has more than {2 * (Image.MAX_IMAGE_PIXELS or 0):,} pixels.") from None
    except UnidentifiedImageError:
        raise InputError("the image is damaged or cut short.") from None


def _taken(exif: Image.Exif) -> dict[str, str]:
    details = exif.get_ifd(ExifTags.IFD.Exif)
    stamp = str(details.get(ExifTags.Base.DateTimeOriginal) or exif.get(ExifTags.Base.DateTime))
    offset = re.match(r"[-+]\d\d:\d\d|", str(details.get(ExifTags.Base.OffsetTimeOriginal)))
    parts = re.match(r"([12]\d{3}):(0[1-9]|1[0-2]):([0-3]\d) (\d\d:\d\d:\d\d)", stamp)
    return {"taken_at": parts.expand(r"\1-\2-\3T\4") + offset[0]} if parts and offset else {}


def _place(gps: dict[int, Any]) -> dict[str, float]:
    def degrees(name: str, negative: str) -> float:
        size = sum(float(part) / 60**n for n, part in enumerate(gps[ExifTags.GPS[name]]))
        return round(-size if gps.get(ExifTags.GPS[f"{name}Ref"]) == negative else size, 6)

    with suppress(KeyError, TypeError, ValueError, ZeroDivisionError):
        north, east = degrees("GPSLatitude", "S"), degrees("GPSLongitude", "W")
        # A camera with no fix writes zeros.
        if math.hypot(north, east) > 0 and abs(north) <= 90 and abs(east) <= 180:
            return {"latitude": north, "longitude": east}
    return {}
