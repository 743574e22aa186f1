"""A profile: the layout of one satellite's downlink, and the order of the stages that decode it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ValidationError, model_validator
from pydantic_core import InitErrorDetails

from waves.errors import InputError
from waves.quickview.images.layout import CcdLines, ImageLayout
from waves.quickview.tables import Channels, Code, Frame, Scrambler, Stitching
from waves.site.consistency import Mistake
from waves.site.load import load_table
from waves.site.values import Table
from waves.text import did_you_mean

VERSION = 1
Stage = Literal["synchronise", "descramble", "reed-solomon", "virtual-channels", "iq-stitch", "packets"]

_SHIPPED = Path(__file__).with_name("profiles")
_LARGEST_FILE = 2**20
_ORDERS = re.compile(
    "synchronise"
    "(( descramble)?( reed-solomon)?| reed-solomon descramble)( virtual-channels( packets)?)?"
    "|synchronise( descramble)? virtual-channels iq-stitch( reed-solomon)?"
)
_TABLES: dict[Stage, str] = {
    "descramble": "scrambler",
    "reed-solomon": "reed_solomon",
    "virtual-channels": "channels",
    "iq-stitch": "iq",
}


class Profile(Table):
    version: int = VERSION
    name: str = ""
    description: str = ""
    stages: tuple[Stage, ...]
    frame: Frame
    scrambler: Scrambler = Scrambler()
    reed_solomon: Code = Code()
    channels: Channels = Channels()
    iq: Stitching | None = None
    image: ImageLayout | None = None

    @property
    def frame_code(self) -> Code | None:
        return self.reed_solomon if "reed-solomon" in self.stages and not self.iq else None

    @property
    def packet_code(self) -> Code | None:
        return self.reed_solomon if "reed-solomon" in self.stages and self.iq else None

    @property
    def descrambles_last(self) -> bool:
        return self.stages[1:3] == ("reed-solomon", "descramble")

    @property
    def frame_length(self) -> int:
        """The bytes of a decoded frame, which has neither its marker nor its check symbols."""
        code = self.frame_code
        return code.k * code.interleave if code else self.frame.body_length

    @property
    def zone(self) -> slice:
        """The part of a frame that carries packets."""
        return slice(self.channels.zone_at, self.frame_length - self.channels.trailer - 2 * self.channels.crc)

    @property
    def zone_length(self) -> int:
        return int(self.zone.stop - self.zone.start)

    @property
    def packet_length(self) -> int:
        """The bytes of a stitched packet without its check symbols, or 0 where each packet gives its own length."""
        if code := self.packet_code:
            return code.k * code.interleave
        return self.iq.packet_length if self.iq else 0

    @model_validator(mode="before")
    @classmethod
    def _is_not_newer(cls, content: Any) -> Any:
        if isinstance(content, dict) and isinstance(version := content.get("version"), int) and version > VERSION:
            raise _placed((("version",), "this profile is for a newer WAVES. Upgrade WAVES"))
        return content

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if mistake := next(_mistakes(self), None):
            raise _placed(mistake)
        return self


def shipped_profiles() -> list[str]:
    return sorted(file.stem for file in _SHIPPED.glob("*.toml"))


def load_profile(name_or_path: str | Path) -> Profile:
    """A shipped profile, or one from a file. Raises InputError, with file and line, on its first mistake."""
    name, names = str(name_or_path).lower(), shipped_profiles()
    file = _SHIPPED / f"{name}.toml" if name in names else Path(name_or_path)
    if not file.is_file():
        remedy = f"Give the path of a TOML file, or one of {', '.join(names)}.{did_you_mean(name, names)}"
        raise InputError(f"no such profile. {remedy}", file)
    if file.stat().st_size > _LARGEST_FILE:
        raise InputError("over 1 MB, so it is not a profile. Give the profile's TOML file.", file)
    profile = load_table(file, Profile)
    return profile.model_copy(update={"name": profile.name or file.stem})


def _placed(mistake: Mistake) -> ValidationError:
    path, cause = mistake
    details = InitErrorDetails(type="value_error", loc=path, input=None, ctx={"error": cause})
    return ValidationError.from_exception_data("Profile", [details])


def _mistakes(profile: Profile) -> Iterator[Mistake]:
    """Each check may rely on those before it."""
    stages, channels = profile.stages, profile.channels
    if not _ORDERS.fullmatch(" ".join(stages)):
        yield (
            ("stages",),
            "these stages cannot follow each other. Write synchronise, descramble, reed-solomon, virtual-channels, "
            "packets; or synchronise, descramble, virtual-channels, iq-stitch, reed-solomon. Leave out those that the "
            "link does not have",
        )
    for stage, table in _TABLES.items():
        if getattr(profile, table) != Profile.model_fields[table].default and stage not in stages:
            yield (table,), f'stages has no "{stage}". Add it there, or remove this table'
    if "iq-stitch" in stages and not profile.iq:
        yield ("stages",), '"iq-stitch" needs an [iq] table with packet_length. Add it'
    if profile.scrambler.optional and ("virtual-channels" not in stages or profile.descrambles_last):
        yield ("scrambler", "optional"), 'this needs "virtual-channels" in stages, and "descramble" in second place'
    if "reed-solomon" in stages:
        code, coded = profile.reed_solomon, profile.iq.packet_length if profile.iq else profile.frame.body_length
        if code.n * code.interleave != coded:
            unit = "a packet has" if profile.iq else "after its marker a frame has"
            remedy = "Correct n, interleave or the length" if coded % code.n else f"Set interleave = {coded // code.n}"
            cause = f"n × interleave is {code.n * code.interleave} bytes, but {unit} {coded}. {remedy}"
            yield ("reed_solomon",), cause
    if "virtual-channels" in stages and profile.zone_length < 7:
        yield ("channels",), "the header and trailer leave no room for data. Shorten them, or correct frame.length"
    if profile.iq and (channels.header != "aos" or channels.crc):
        yield ("channels",), 'I/Q stitching takes header = "aos", with no crc. Count a CRC in trailer'
    if (profile.iq or "packets" in stages) and profile.zone_length > 2046:
        yield ("frame", "length"), "a frame's pointer reaches 2046 bytes of data at most. Correct the length"
    if profile.image and not (profile.iq or "packets" in stages):
        yield ("image",), 'pictures come from packets. Add "packets" or "iq-stitch" to stages'
    if isinstance(profile.image, CcdLines) and 0 < profile.packet_length < profile.image.pixels_end:
        cause = f"the pixels end at byte {profile.image.pixels_end} of a packet of {profile.packet_length}"
        yield ("image",), f"{cause}. Correct pixels, pixels_at or bits"
