"""The keys of `[[sources]]`, which say of some exports what detection cannot."""

import codecs
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, StrictInt, field_validator, model_validator

from waves.site.values import Name, Names, Table, Zone, as_list

Column = Annotated[StrictInt, Field(ge=1)] | Name
"""A heading, or a place counted from 1."""
Columns = Annotated[tuple[Column, ...], BeforeValidator(as_list)]


class Source(Table):
    files: Annotated[Names, Field(min_length=1)]
    sheet: Name | None = None
    ignore: bool = False

    header: Annotated[int, Field(ge=0)] | None = None
    time: Columns = ()
    sensor: Columns = ()
    value: Column | None = None
    quality: Column | None = None
    columns: dict[Name, Name] = {}
    tag: Name | None = None
    unit: Column | None = None

    time_format: Name | None = None
    timezone: Zone | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    decimal: Literal[".", ","] | None = None
    separator: Annotated[str, Field(pattern=r"^[\t !#-/:-@\\^_|~]$")] | None = None
    encoding: str | None = None
    missing: Names = ()
    flags: dict[Literal["good", "estimated", "suspect"], Names] = {}

    def covers(self, file: str) -> bool:
        """A pattern is for the end of a file's path, in any case."""
        parts = PurePosixPath(file.lower()).parts
        ends = ["/".join(parts[n:]) for n in range(len(parts))]
        return any(end == each.lower() or fnmatchcase(end, each.lower()) for each in self.files for end in ends)

    @field_validator("encoding")
    @classmethod
    def _is_an_encoding(cls, name: str) -> str:
        try:
            b"ab\0\0".decode(name, "replace")
            return codecs.lookup(name).name.replace("utf-8-sig", "utf-8").replace("utf-8", "utf-8-sig")
        except (LookupError, ValueError):
            raise ValueError(f'"{name}" is not an encoding. Use one such as "utf-8", "cp1250" or "mac-roman"') from None

    @field_validator("time_format")
    @classmethod
    def _is_a_time_format(cls, text: str) -> str:
        codes = re.findall("%(.?)", text.replace("%%", ""))
        if not {"y", "Y"} & set(codes) or len(set(codes)) < len(codes) or not set(codes) <= set("YymdjHIMSfpzbBaA"):
            raise ValueError(f'"{text}" is not a format with a year. Write it as strptime does: "%d/%m/%Y %H:%M"')
        return text

    @model_validator(mode="after")
    def _has_one_shape(self) -> Self:
        if sum(map(bool, (self.sensor, self.tag, self.columns))) > 1 or (self.columns and self.value):
            raise ValueError("give one of sensor (a column of names), tag (one sensor) and columns (one for each)")
        return self


def combined(sources: Sequence[Source]) -> list[Source]:
    """One for each entry that names a column of readings. The others add their keys to all of these."""
    tables = [each for each in sources if each.value or each.columns]
    shared = {key: getattr(each, key) for each in sources if each not in tables for key in each.model_fields_set}
    return [
        each.model_copy(update=shared | {key: getattr(each, key) for key in each.model_fields_set if each in tables})
        for each in tables or sources[:1]
    ]
