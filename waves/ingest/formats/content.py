"""Tells a file's format by its first bytes."""

import re
from pathlib import Path
from typing import Literal

from waves.errors import InputError
from waves.ingest.formats.archives import zip_names
from waves.ingest.formats.json_lines import is_json_lines
from waves.ingest.formats.json_text import SPACE

Content = Literal["csv", "xlsx", "json", "jsonl", "xml", "parquet", "gzip", "zip"]

_SAMPLE = 2_000_000
_UNPACK, _CONVERT = "Unpack it into the inbox, or deliver it as zip or gzip.", "Export the readings as CSV or XLSX."
_NOT_READ = {
    rb"7z\xbc\xaf": ("a 7z archive", _UNPACK),
    rb"Rar!\x1a": ("a RAR archive", _UNPACK),
    rb"BZh[1-9]1AY&SY": ("a bzip2 file", _UNPACK),
    rb"\xfd7zXZ": ("an xz file", _UNPACK),
    rb"\x28\xb5\x2f\xfd": ("a Zstandard file", _UNPACK),
    rb".{257}ustar(\x00| {2}\x00)": ("a tar archive", _UNPACK),
    rb"\xd0\xcf\x11\xe0": ("an XLS workbook or a protected one", "Save it as XLSX, with no password."),
    rb"SQLite format 3\x00": ("a SQLite database", _CONVERT),
    rb".{4}Standard (Jet|ACE) DB": ("an Access database", _CONVERT),
    rb"ARROW1\x00": ("an Arrow file", _CONVERT),
    rb"Obj\x01": ("an Avro file", _CONVERT),
    rb"\x89HDF|CDF[\x01\x02]": ("an HDF or NetCDF file", _CONVERT),
    rb"PARE[\x00-\x1f]": ("an encrypted Parquet file", "Deliver it unencrypted."),
}
_NO_TABLE = {rb"%PDF-": "a PDF document", rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "an image", rb"\{\\rtf": "a document"}
_HTML = r"<(!doctype\s+html|(html|head|body|meta|script|div|h1|p|br|title)[\s/>]|table[^>]*>\s*<(tr|thead|tbody)[\s>])"
_PROLOGUE = re.compile(r"(\s*(<\?.*?\?>|<!--.*?-->))*+\s*", re.DOTALL)


class NoTableError(InputError):
    """The file was never an export, so an archive is not refused for holding it."""


def content_of(path: Path) -> Content:
    with path.open("rb") as file:
        start = file.read(_SAMPLE)
    if start.startswith(b"\x1f\x8b"):
        return "gzip"
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06", b"PK\x07\x08")):
        return _zip_content(zip_names(path))
    if re.match(rb"PAR1([\x00-\x08\x15]|$)", start):
        return "parquet"
    for magic, (name, remedy) in _NOT_READ.items():
        if re.match(magic, start, re.DOTALL):
            raise InputError(f"this is {name}, which WAVES does not read. {remedy}")
    for magic, name in _NO_TABLE.items():
        if re.match(magic, start):
            raise NoTableError(f"this is {name}, not a table. {_CONVERT}")
    is_wide = start.startswith((b"\xff\xfe", b"\xfe\xff")) or start[1:4:2] == b"\0\0"
    return _text_content(start.decode("utf-16" if is_wide else "utf-8", "replace").lstrip("\ufeff").lstrip())


def _zip_content(names: set[str]) -> Content:
    if "xl/workbook.xml" in names:
        return "xlsx"
    if "xl/workbook.bin" in names or {"mimetype", "content.xml"} <= names:
        raise InputError("this is an XLSB or OpenDocument file, which WAVES does not read. Save it as XLSX.")
    if "[Content_Types].xml" in names:
        raise NoTableError(f"this is an Office document, but no workbook that can be read. {_CONVERT}")
    return "zip"


def _text_content(text: str) -> Content:
    if not text:
        raise NoTableError("the file is empty. Export it again.", line=1)
    if re.match(_HTML, _PROLOGUE.sub("", text[:10_000], count=1), re.IGNORECASE):
        cause = "this is an HTML page, not an export. The portal may have been down: fetch it again."
        raise NoTableError(cause, line=1)
    # CSV may begin with "<DATE>,<TIME>", "<Export>" or "[Data]".
    if re.match(r"<[?!]|<\w[^<>]*+(>[ \r\n]*(<|$)|$)", text) or (text[0] == "<" and re.search(r"</\w|/>", text)):
        return "xml"
    text = SPACE.sub("", text, count=1) if text.startswith(("/", "#", "`")) else text
    if text and re.match(r"""\{\s*["'}]|\[\s*([\[{"\]]|null|$)|\[[-\d.]+,|\{\s*$""", text):
        return "jsonl" if is_json_lines(text.replace("\r", "\n")) else "json"
    if re.search(r"[\x00-\x08]", text[:1000].partition("\n")[0]) or len(re.findall(r"[\x01-\x08]", text[:1000])) > 2:
        raise NoTableError(f"this is not text, nor a format that WAVES knows. {_CONVERT}", line=1)
    return "csv"
