"""The tables of a profile, one a stage. Their defaults are those of CCSDS 131.0-B and 732.0-B."""

from math import gcd
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from waves.site.values import Table


def _as_hexadecimal(value: Any) -> str:
    digits = "".join(value.split()).upper().removeprefix("0X") if isinstance(value, str) else ""
    if len(digits) not in range(4, 17, 2) or digits.strip("0123456789ABCDEF"):
        raise ValueError('write the marker in quotes, as 2 to 8 bytes in hexadecimal, such as "1ACFFC1D"')
    return digits


def field_powers(polynomial: int) -> list[int]:
    """The first 255 powers of x in GF(256). They all differ if the polynomial is primitive."""
    powers = [1]
    while len(powers) < 255:
        doubled = powers[-1] << 1
        powers.append(doubled ^ polynomial if doubled & 0x100 else doubled)
    return powers


class Frame(Table):
    length: int = Field(ge=8, le=65_536)
    """In bytes, from the start of one marker to the start of the next."""
    marker: Annotated[str, BeforeValidator(_as_hexadecimal)] = "1ACFFC1D"
    marker_errors: int | None = Field(default=None, ge=0)
    flywheel: int = Field(default=4, ge=0, le=32)
    slip_bits: int = Field(default=8, ge=0, le=16)
    bits_per_byte: Literal[1, 8] = 8

    @property
    def marker_bytes(self) -> bytes:
        return bytes.fromhex(self.marker)

    @property
    def body_length(self) -> int:
        return self.length - len(self.marker_bytes)

    @property
    def tolerance(self) -> int:
        return len(self.marker_bytes) * 8 // 10 if self.marker_errors is None else self.marker_errors

    @model_validator(mode="after")
    def _can_be_found(self) -> Self:
        if self.body_length < 4:
            raise ValueError(f"length counts the marker, so it must be at least {len(self.marker_bytes) + 4}")
        if self.tolerance > (most := len(self.marker_bytes) * 8 // 5):
            raise ValueError(f"noise would pass for this marker. Set marker_errors to {most} or less")
        return self


class Scrambler(Table):
    polynomial: int = Field(default=0x1A9, ge=3, lt=2**33)
    seed: int | None = Field(default=None, ge=1)
    """The first bits of the sequence, as many as the polynomial's degree. All ones if unset."""
    optional: bool = False

    @property
    def degree(self) -> int:
        return self.polynomial.bit_length() - 1

    @model_validator(mode="after")
    def _is_a_register(self) -> Self:
        if self.polynomial % 2 == 0:
            raise ValueError("the polynomial needs its constant term, as in 0x1A9 for x^8 + x^7 + x^5 + x^3 + 1")
        if self.seed and self.seed.bit_length() > self.degree:
            raise ValueError(f"the seed must fit in {self.degree} bits, the degree of the polynomial")
        return self


class Code(Table):
    """A Reed-Solomon code over bytes, which is shortened if `n` is below 255."""

    n: int = Field(default=255, ge=3, le=255)
    k: int = Field(default=223, ge=1)
    interleave: int = Field(default=1, ge=1, le=255)
    basis: Literal["dual", "conventional"] = "dual"
    polynomial: int = Field(default=0x187, ge=0x100, le=0x1FF)
    first_root: int | None = Field(default=None, ge=0, le=254)
    root_step: int = Field(default=11, ge=1, le=254)

    @property
    def checks(self) -> int:
        return self.n - self.k

    @property
    def correctable(self) -> int:
        return self.checks // 2

    @property
    def roots(self) -> range:
        first = 128 - self.correctable if self.first_root is None else self.first_root
        return range(first, first + self.checks)

    @model_validator(mode="after")
    def _exists(self) -> Self:
        if not 2 <= self.checks <= 128:
            raise ValueError(f"n − k is the number of check symbols. It must be from 2 to 128, not {self.checks}")
        if len(set(field_powers(self.polynomial))) < 255:
            raise ValueError(f"the polynomial {self.polynomial:#x} is not primitive. Most codes use 0x187 or 0x11D")
        if gcd(self.root_step, 255) > 1:
            raise ValueError("root_step must not be a multiple of 3, 5 or 17. Most codes use 11 or 1")
        if self.basis == "dual" and self.polynomial != 0x187:
            raise ValueError('the dual basis belongs to the polynomial 0x187. Set basis = "conventional"')
        return self


class Channels(Table):
    header: Literal["aos", "tm"] = "aos"
    spacecraft: int | None = Field(default=None, ge=0, le=1023)
    insert_zone: int = Field(default=0, ge=0)
    header_checks: int = Field(default=0, ge=0, le=32)
    trailer: int = Field(default=0, ge=0)
    crc: bool = False

    @property
    def header_length(self) -> int:
        return 6 + self.insert_zone + self.header_checks

    @property
    def pointer_at(self) -> int:
        return self.header_length if self.header == "aos" else 4

    @property
    def zone_at(self) -> int:
        return self.header_length + (2 if self.header == "aos" else 0)

    @property
    def header_code(self) -> Code | None:
        if not self.header_checks:
            return None
        return Code(n=self.header_length, k=self.header_length - self.header_checks, basis="conventional")

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.header == "aos" and (self.spacecraft or 0) > 255:
            raise ValueError("an AOS header has 8 bits for the spacecraft. Give a number below 256")
        if self.header_checks == 1 or (self.header_checks and self.header_length > 255):
            raise ValueError("header_checks must be 2 or more, and the header with them 255 bytes at most")
        return self


class Stitching(Table):
    packet_length: int = Field(ge=2, le=65_536, multiple_of=2)
    """With its check symbols. The I and Q branches carry half each."""
