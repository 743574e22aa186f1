"""The text of a document, a piece at a time, so that a caller can stop when it has enough."""

import logging
import re
import zipfile
from collections.abc import Iterator
from html.parser import HTMLParser
from pathlib import Path
from typing import IO, Any
from xml.parsers import expat

from waves.catalog.parsing.formats import Format
from waves.errors import InputError
from waves.files import encoding_of
from waves.ingest.formats.archives import Allowance

_CHUNK = 2**18
_PARTS = re.compile(r"content\.xml|word/(document|footnotes|header\d*|footer\d*)\.xml|ppt/slides/slide\d+\.xml")
_BREAKS = {"p": "\n", "h": "\n", "br": "\n", "line-break": "\n", "tab": "\t", "s": " "}
_UNSHOWN = {"instrText", "delText", "posOffset", "tracked-changes", "binary-data"}
_INLINE = {"a", "abbr", "b", "code", "em", "font", "i", "small", "span", "strong", "sub", "sup", "u"}


def text_in(path: Path, format: Format, facts: dict[str, Any]) -> Iterator[str]:
    """What the document says of itself, such as its title, goes into `facts`."""
    if format.name == "pdf":
        return _pdf(path, facts)
    if format.name == "html":
        return _html(path)
    return plain_text(path) if format.is_text else _office(path)


def plain_text(path: Path) -> Iterator[str]:
    with path.open(encoding=encoding_of(path), errors="replace") as file:
        while text := file.read(_CHUNK):
            yield text


def _pdf(path: Path, facts: dict[str, Any]) -> Iterator[str]:
    from pypdf import PdfReader
    from pypdf.errors import DependencyError

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    with path.open("rb") as file:
        try:
            reader = PdfReader(file)
            # Many are encrypted only to forbid printing, and open with no password.
            is_locked = reader.is_encrypted and not reader.decrypt("")
        except DependencyError:
            is_locked = True
        if is_locked:
            raise InputError("the PDF is encrypted. Add a copy with no password to make its text searchable.")
        facts["pages"] = len(reader.pages)
        if reader.metadata and (title := reader.metadata.title):
            facts["title"] = str(title)[:200].encode(errors="replace").decode()
        for page in reader.pages:
            yield page.extract_text().encode(errors="replace").decode() + "\n"


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._is_code = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._is_code = tag in ("script", "style")
        self.pieces.append("" if tag in _INLINE else " " if tag in ("td", "th") else "\n")

    def handle_endtag(self, tag: str) -> None:
        self._is_code = False
        self.pieces.append("" if tag in (*_INLINE, "td", "th") else "\n")

    def handle_data(self, data: str) -> None:
        self.pieces.append("" if self._is_code else re.sub(r"\s+", " ", data))


def _html(path: Path) -> Iterator[str]:
    page = _Page()
    for text in plain_text(path):
        page.feed(text)
    page.close()
    yield "".join(f"{line.strip()}\n" for line in "".join(page.pieces).split("\n") if line.strip())


def _office(path: Path) -> Iterator[str]:
    with zipfile.ZipFile(path) as archive:
        parts = [each for each in archive.infolist() if _PARTS.fullmatch(each.filename)]
        Allowance(path.stat().st_size).spend(sum(part.file_size for part in parts), len(parts))
        for part in sorted(parts, key=lambda each: (len(each.filename), each.filename)):
            with archive.open(part) as file:
                yield from _paragraphs(file)


def _paragraphs(file: IO[bytes]) -> Iterator[str]:
    """Word and OpenDocument agree on enough names for one reader."""
    pieces: list[str] = []
    hiding: list[str] = []

    def start(tag: str, _: object) -> None:
        if tag.rpartition(":")[2] in _UNSHOWN:
            hiding.append(tag)

    def end(tag: str) -> None:
        if hiding[-1:] == [tag]:
            hiding.pop()
        pieces.append(_BREAKS.get(tag.rpartition(":")[2], ""))

    def refuse(*_: object) -> None:
        raise InputError("the document declares an XML entity, and none is ever resolved.")

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler, parser.EntityDeclHandler = start, end, refuse
    parser.CharacterDataHandler = lambda text: pieces.append("" if hiding else text)
    while chunk := file.read(_CHUNK):
        parser.Parse(chunk)
        yield "".join(pieces)
        pieces.clear()
    parser.Parse(b"", True)
