"""A file to be parsed, as it is handed to the confined process."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from waves.catalog.parsing.formats import Format, format_of
from waves.errors import InputError

if TYPE_CHECKING:
    from collections.abc import Iterator

    from waves.catalog.parsing.tables import Table


@dataclass(frozen=True)
class Source:
    path: Path
    name: str
    scratch: Path

    def unpacked(self) -> tuple["Source", Format]:
        """A gzip file stands for the one that it holds."""
        if (format := format_of(self.path, self.name)).name != "gzip" or format.is_misnamed:
            return self, format
        from waves.ingest.formats.archives import Allowance, gunzip

        path = gunzip(self.path, self.scratch, Allowance(self.path.stat().st_size))
        inner = replace(self, path=path, name=self.name.lower().removesuffix(".gz"))
        return inner, format_of(inner.path, inner.name)

    def tables(self) -> list["Table"]:
        from waves.catalog.parsing.tables import tables_in

        inner, format = self.unpacked()
        if not format.has_tables:
            raise InputError("it holds no table.")
        return tables_in(inner.path, format, self.scratch)

    def text(self, facts: dict[str, Any] | None = None) -> "Iterator[str]":
        from waves.catalog.parsing.documents import text_in

        inner, format = self.unpacked()
        if not (format.is_text or format.family == "document"):
            raise InputError("it holds no text.")
        return text_in(inner.path, format, {} if facts is None else facts)
