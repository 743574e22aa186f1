"""Where a command's result goes, and in which form: what `--out` and `--format` ask for."""

import gzip
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO, Literal, cast
from zoneinfo import ZoneInfo

import typer

from waves.errors import InputError
from waves.files import replacing
from waves.forms import Form

if TYPE_CHECKING:
    import pyarrow as pa

TableFormat = Literal["csv", "tsv", "xlsx", "json", "jsonl", "xml", "parquet"]
Out = Annotated[
    Path | None, typer.Option("--out", metavar="FILE", help="Its extension chooses the format, and .gz compresses.")
]
TableOrFile = Annotated[
    Literal["table", TableFormat] | None, typer.Option("--format", help="[default: that of --out, or table]")
]
OutFormat = Annotated[TableFormat | None, typer.Option("--format", help="[default: that of --out, or the input's]")]

_NEVER_WRITTEN = dict.fromkeys((".zip", ".bz2", ".xz", ".zst"), ".gz") | dict.fromkeys((".xls", ".ods"), ".xlsx")


@dataclass(frozen=True)
class Destination:
    """A file, or else standard output."""

    path: Path | None = None
    format: str | None = None

    @classmethod
    def of(cls, path: Path | None, format: str | None, inputs: Iterable[Path] = ()) -> "Destination":
        """Call it before the work, so that a mistake is refused at once."""
        if path and format == "table":
            raise InputError("a table is for the terminal. Remove --format, or --out.")
        if path and path.is_dir():
            raise InputError("is a folder. Give --out the name of a file.", path)
        if path and path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
            raise InputError("--out would overwrite this input. Name another file.", path)
        if path and (suffix := path.suffix.lower()) in _NEVER_WRITTEN:
            raise InputError(f"WAVES does not write {suffix}. End --out in {_NEVER_WRITTEN[suffix]}.", path)
        return cls(path, format)

    @property
    def extension(self) -> str:
        return Path(self.path.name.lower().removesuffix(".gz")).suffix[1:] if self.path else ""

    def form(self, default: Form) -> Form:
        """--format gives the plain form. An extension keeps what it can of the default's dialect."""
        from waves.adapter import FORMS

        if self.format:
            return FORMS[self.format]
        named = FORMS.get(self.extension, default)
        if not named.format == default.format == "csv":
            return named
        if (named.separator == "\t") == (default.separator == "\t"):
            return default
        is_taken = named.separator == default.decimal_mark
        return replace(default, separator=";" if is_taken else named.separator)

    def write(self, rows: "pa.RecordBatchReader", default: Form, zone: ZoneInfo) -> None:
        from waves.adapter import write_table

        form = self.form(default)
        if form.format in ("xlsx", "parquet") and not self.path and sys.stdout.isatty():
            raise InputError(f"a terminal cannot show {form.format}. Add --out FILE.{form.format}, or --format csv.")
        if not self.path and sys.stdout.isatty():
            form = replace(form, encoding="utf-8")
        with self.open() as output:
            write_table(rows, form, output, zone)

    @contextmanager
    def open(self, compress: bool = True) -> Iterator[BinaryIO]:
        """A file appears whole, and only if the block succeeds."""
        if self.path is None:
            sys.stdout.flush()
            yield sys.stdout.buffer
            # A closed pipe must show here, where typer ends quietly, and not as Python exits.
            sys.stdout.buffer.flush()
            return
        with ExitStack() as stack:
            try:
                # A pipe or a device is written to, never replaced.
                is_special = self.path.exists() and not self.path.is_file()
                draft = self.path if is_special else stack.enter_context(replacing(self.path.resolve()))
                output: BinaryIO = stack.enter_context(draft.open("wb"))
            except OSError as error:
                raise InputError(f"cannot be written: {error.strerror}. Give --out another file.", self.path) from None
            if compress and self.path.suffix.lower() == ".gz":
                output = cast(BinaryIO, stack.enter_context(gzip.GzipFile("", "wb", 6, output, mtime=0)))
            yield output
