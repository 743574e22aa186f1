"""The `[image]` table of a profile: how packets hold pictures."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator


class MsuMr(BaseModel):
    """The compressed pictures of Meteor-M's radiometer. Their layout is fixed."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    kind: Literal["msu-mr"]


class CcdLines(BaseModel):
    """Each packet is one CCD's part of a line: a marker, the line's number, and packed samples."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    kind: Literal["ccd-lines"]
    channels: tuple[Annotated[int, Field(ge=0, le=62)], ...] = Field(min_length=1)
    """The virtual channel of each CCD, from left to right."""
    marker: str = Field(pattern=r"^([0-9A-Fa-f]{2})*$")
    counter_bytes: int = Field(3, ge=2, le=4)
    pixels_at: int = Field(ge=0)
    pixels: int = Field(ge=1, le=65_536)
    bits: int = Field(8, ge=8, le=16)

    @property
    def marker_bytes(self) -> bytes:
        return bytes.fromhex(self.marker)

    @property
    def pixels_end(self) -> int:
        return self.pixels_at + (self.pixels * self.bits + 7) // 8

    @property
    def width(self) -> int:
        return self.pixels * len(self.channels)

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if len(set(self.channels)) < len(self.channels):
            raise ValueError("each CCD needs a virtual channel of its own")
        if self.pixels_at < (header := len(self.marker_bytes) + self.counter_bytes):
            raise ValueError(f"pixels_at must be at least {header}, to leave room for the marker and the counter")
        return self


ImageLayout = Annotated[MsuMr | CcdLines, Field(discriminator="kind")]
