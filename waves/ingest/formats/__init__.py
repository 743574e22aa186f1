"""Each format gives its tables as sheets of cells. A file's content tells its format, never its name."""

from collections.abc import Iterator
from pathlib import Path

from waves.ingest.formats.delimited import DelimitedSheet
from waves.ingest.formats.workbook import workbook_sheets
from waves.ingest.sheet import Sheet


def open_sheets(path: Path, scratch: Path) -> Iterator[Sheet]:
    with path.open("rb") as file:
        is_zip = file.read(4) == b"PK\x03\x04"
    yield from workbook_sheets(path) if is_zip else [DelimitedSheet(path, scratch)]
