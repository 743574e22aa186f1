"""Each format gives its tables as sheets of cells. A file's content tells its format, never its name."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from waves.errors import InputError
from waves.ingest.formats.archives import Allowance, check_nesting, gunzip, spend_on_workbook, unzip
from waves.ingest.formats.content import NoTableError, content_of
from waves.ingest.formats.delimited import DelimitedSheet
from waves.ingest.formats.documents import document_sheets
from waves.ingest.formats.parquet import ParquetSheet
from waves.ingest.formats.workbook import workbook_sheets
from waves.ingest.sheet import Sheet


def open_sheets(path: Path, scratch: Path) -> Iterator[Sheet]:
    """A sheet can be read for as long as `scratch` lasts."""
    return iter(_sheets(path, scratch, Allowance(path.stat().st_size), 0))


def _sheets(path: Path, scratch: Path, allowance: Allowance, depth: int) -> Iterable[Sheet]:
    match content := content_of(path):
        case "csv":
            return [DelimitedSheet(path, scratch)]
        case "xlsx":
            if depth:
                spend_on_workbook(path, allowance)
            return workbook_sheets(path)
        case "parquet":
            return [ParquetSheet(path, allowance)]
        case "gzip":
            check_nesting(depth)
            return _sheets(gunzip(path, scratch, allowance), scratch, allowance, depth + 1)
        case "zip":
            check_nesting(depth)
            return _members(path, scratch, allowance, depth + 1)
        case _:
            if sheets := document_sheets(path, scratch, content):
                return sheets
            cause = f"the {'XML' if content == 'xml' else 'JSON'} holds no readings"
            raise NoTableError(f"{cause}. Export a list of records, each with a sensor, a time and a value.", line=1)


def _members(path: Path, scratch: Path, allowance: Allowance, depth: int) -> Iterator[Sheet]:
    """A damaged export refuses its archive, which would otherwise be taken for whole."""
    is_empty, cause = True, "the archive holds no export. Deliver it again."
    for name, member in unzip(path, scratch, allowance):
        try:
            for sheet in _sheets(member, scratch, allowance, depth):
                sheet.name, is_empty = f"{name}/{sheet.name}".removesuffix("/"), False
                yield sheet
        except NoTableError as error:
            cause = f'in "{name}", {error.cause}'
        except InputError as error:
            raise InputError(f'in "{name}", {error.cause}', line=error.line) from None
    if is_empty:
        raise NoTableError(cause)
