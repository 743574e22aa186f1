"""Reads users' RDF files. No IRI in one is ever fetched."""

import codecs
import gzip
import re
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import IO, Any

from pyoxigraph import Quad, RdfFormat, parse

from waves.errors import InputError
from waves.files import encoding_of, read_text

_OTHER_EXTENSIONS = {"owl": "rdf", "nquads": "nq", "turtle": "ttl", "json": "jsonld"}


def read_quads(path: Path, base: str | None = None, syntax: RdfFormat | None = None) -> Iterator[Quad]:
    """The extension gives the format, and may be followed by .gz. Blank nodes are never those of another file."""
    extension = path.name.lower().removesuffix(".gz").rpartition(".")[2]
    syntax = syntax or RdfFormat.from_extension(_OTHER_EXTENSIONS.get(extension, extension))
    try:
        with _open(path) as source:
            if syntax is None:
                raise InputError("its name does not tell its format. End it in .trig, .nq, .ttl, .nt or .rdf.", path)
            text = source if _is_utf8(path, syntax) else read_text(path)
            yield from parse(text, syntax, base_iri=base or path.resolve().as_uri(), rename_blank_nodes=True)
    except SyntaxError as error:
        cause = re.sub(r"^Parser error (at|between) line [^:]*: ", "", error.msg)[:200]
        raise InputError(f"not valid {syntax and syntax.name}: {cause}.", path, error.lineno, error.offset) from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot be read: {getattr(error, 'strerror', None) or error}.", path) from None


def line_of(path: Path, *spellings: str) -> int | None:
    """The first line that holds a spelling, the first that any line holds. The parser gives no line for valid quads."""
    for spelling in filter(None, spellings):
        whole = re.compile(re.escape(spelling.encode()) + rb"(?![\w-])")
        with _open(path) as source:
            for number in islice((number for number, line in enumerate(source, 1) if whole.search(line)), 1):
                return number
    return None


def _open(path: Path) -> IO[bytes]:
    source: Any = gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")  # noqa: SIM115
    if source.peek(3).startswith(codecs.BOM_UTF8):
        source.read(3)
    return source  # type: ignore[no-any-return]


def _is_utf8(path: Path, syntax: RdfFormat) -> bool:
    return path.suffix.lower() == ".gz" or syntax == RdfFormat.RDF_XML or encoding_of(path) == "utf-8-sig"
