"""Tells a file's format. Its first bytes decide, and its name only where they leave a choice."""

import codecs
import mimetypes
import re
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Literal

Family = Literal["table", "records", "document", "image", "model", "archive", "other"]

ANY_BYTES = "application/octet-stream"
_OFFICE, _OPEN = "application/vnd.openxmlformats-officedocument.", "application/vnd.oasis.opendocument."
_KNOWN: dict[str, tuple[Family, str]] = {
    "csv": ("table", "text/csv"),
    "xlsx": ("table", _OFFICE + "spreadsheetml.sheet"),
    "xls": ("table", "application/vnd.ms-excel"),
    "ods": ("table", _OPEN + "spreadsheet"),
    "parquet": ("table", "application/vnd.apache.parquet"),
    "json": ("records", "application/json"),
    "jsonl": ("records", "application/jsonl"),
    "xml": ("records", "application/xml"),
    "text": ("document", "text/plain"),
    "markdown": ("document", "text/markdown"),
    "html": ("document", "text/html"),
    "pdf": ("document", "application/pdf"),
    "docx": ("document", _OFFICE + "wordprocessingml.document"),
    "pptx": ("document", _OFFICE + "presentationml.presentation"),
    "odt": ("document", _OPEN + "text"),
    "odp": ("document", _OPEN + "presentation"),
    "epanet": ("model", "text/plain"),
    "zip": ("archive", "application/zip"),
    "gzip": ("archive", "application/gzip"),
    **{name: ("image", f"image/{name}") for name in ("jpeg", "png", "gif", "tiff", "webp", "bmp", "avif")},
}
_TEXTUAL = {"csv", "json", "jsonl", "xml", "text", "markdown", "html", "epanet"}
_EXTENSIONS = {"jpg": "jpeg", "tif": "tiff", "htm": "html", "md": "markdown", "tsv": "csv", "ndjson": "jsonl"}
_EXTENSIONS |= {"gz": "gzip", "geojson": "json", "txt": "text"}
_MAGIC = {
    rb"\s*%PDF-": "pdf",
    rb"\xff\xd8\xff": "jpeg",
    rb"\x89PNG": "png",
    rb"GIF8[79]a": "gif",
    rb"II\*\0|MM\0\*": "tiff",
    rb"RIFF.{4}WEBP": "webp",
    rb"BM.{4}\0{4}": "bmp",
    rb".{4}ftypavif": "avif",
    rb"PAR1[\0-\x15]": "parquet",
    rb"\x1f\x8b": "gzip",
    rb"PK(\x03\x04|\x05\x06)": "zip",
}
_MEMBERS = {"xl/workbook.xml": "xlsx", "word/document.xml": "docx", "ppt/presentation.xml": "pptx"}
_HTML = re.compile(r"(<\?.*?\?>\s*|<!--.*?-->\s*)*+<(!doctype\s+html|html|head|body)[\s>]", re.I | re.S)
_START = 65_536


@dataclass(frozen=True)
class Format:
    name: str
    family: Family
    media_type: str
    is_misnamed: bool = False
    """Its name claims this format, and its bytes are not of it."""

    @property
    def is_text(self) -> bool:
        return self.name in _TEXTUAL

    @property
    def has_tables(self) -> bool:
        return self.family in ("table", "records")

    @property
    def structure(self) -> str:
        structures = {"table": "structured", "records": "semi-structured", "model": "semi-structured"}
        return structures.get(self.family, "unstructured")


def format_named(name: str) -> Format:
    if name in _KNOWN:
        return Format(name, *_KNOWN[name])
    return Format(name, "other", mimetypes.types_map.get(f".{name}", ANY_BYTES))


def format_of_type(media_type: str | None) -> Format:
    plain = (media_type or "").partition(";")[0]
    is_text = plain.startswith("text/") or plain in ("application/toml", "application/sparql-query")
    return format_named(next((name for name in _KNOWN if _KNOWN[name][1] == plain), "text" if is_text else "binary"))


def format_of(path: Path, name: str) -> Format:
    """It reads only the start of the file, or the directory of a zip."""
    extension = PurePosixPath(name.lower()).suffix[1:]
    claimed = _EXTENSIONS.get(extension, extension)
    with path.open("rb") as file:
        start = file.read(_START)
    found = next((each for magic, each in _MAGIC.items() if re.match(magic, start, re.S)), None)
    if found == "zip":
        found = _zipped(path, claimed)
    elif start.startswith(b"\xd0\xcf\x11\xe0") and claimed == "xls":
        found = claimed
    elif not found and (text := _as_text(start)) is not None:
        found = _textual(text.lstrip(), claimed)
    if found:
        return format_named(found)
    if claimed in _KNOWN:
        return Format(claimed, "other", ANY_BYTES, is_misnamed=True)
    return format_named(claimed if re.fullmatch(r"[a-z0-9]{1,8}", claimed) else "binary")


def _zipped(path: Path, claimed: str) -> str:
    with suppress(zipfile.BadZipFile, ValueError, NotImplementedError, OSError), zipfile.ZipFile(path) as archive:
        names = set(archive.namelist())
        if {"mimetype", "content.xml"} <= names:
            return claimed if claimed in ("ods", "odp") else "odt"
        return next((each for member, each in _MEMBERS.items() if member in names), "zip")
    return "zip"


def _as_text(start: bytes) -> str | None:
    is_wide = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or start[1:8:2] == bytes(4)
    text = start.decode("utf-16" if is_wide else "utf-8-sig", "replace")
    return None if len(re.findall(r"[\0-\x08]", text.rstrip("\0"))) > max(2, len(text) // 200) else text


def _textual(text: str, claimed: str) -> str | None:
    if _HTML.match(text) or claimed == "html":
        return "html"
    if claimed in ("csv", "markdown", "jsonl"):
        return claimed
    if claimed in ("json", "xml") or text.startswith("<?xml"):
        return "xml" if text.startswith("<") else claimed
    if claimed in _KNOWN and claimed not in (*_TEXTUAL, "xls"):
        return None
    if claimed == "inp" and re.search(r"(?im)^\s*\[(title|junctions|pipes)\]", text):
        return "epanet"
    if re.match(r'\{\s*"|\[\s*\{', text):
        return "json"
    return "csv" if claimed in ("text", "dat", "xls", "") and _is_delimited(text) else "text"


def _is_delimited(text: str) -> bool:
    """Prose has commas too, but not as many on each line, and spaces after them."""
    lines = [line for line in text.splitlines()[:100] if line.strip()]
    counts = ([len(re.findall(mark, line)) for line in lines] for mark in ("\t", ";", r"\|", ",(?! )"))
    return len(lines) > 2 and any(each[0] and each.count(each[0]) >= 0.9 * len(each) for each in counts)
