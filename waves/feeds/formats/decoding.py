"""Bytes to text. Feeds often state a wrong encoding, so a statement counts only if the bytes bear it out."""

import codecs
import json
import re
from contextlib import suppress

from waves.feeds.formats.document import FormatError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (b"<\0", "utf-16-le"),
    (b"\0<", "utf-16-be"),
    (b"{\0", "utf-16-le"),
    (b"[\0", "utf-16-le"),
)
_DECLARED = re.compile(rb"""<\?xml[^>]*?encoding\s*=\s*["']([\w.:-]+)""")
_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""", re.I)
# Publishers name the standard and use Microsoft's extension of it, as browsers know.
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932", "euc_kr": "cp949", "iso8859-9": "cp1254"}
_NATIONAL = re.compile(r"iso8859-(?!1$)|cp(?!1252)\d|koi8|gb|big5|euc|shift_jis|iso2022|tis|mac")
_PASSAGE, _DOUBLED = re.compile(r'[^<>"]+'), re.compile("[a-z]Ã|Ã.[a-z]|â€")
_STRAY_BYTES = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(0x80, 0x100)}
_WESTERN_BYTES = {byte: byte for byte in range(0x100)}
_WESTERN_BYTES |= {ord(sign): code - 0xDC00 for code, sign in _STRAY_BYTES.items() if sign != "\ufffd"}


def decode(data: bytes, content_type: str | None = None) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data.decode(encoding, "replace")
    data = data.removeprefix(codecs.BOM_UTF8)
    stated = _national_encodings(data, content_type)
    # Other encodings are almost never valid UTF-8 by chance, but for those that keep to seven bits.
    for encoding in stated if data.isascii() else ["utf-8", *stated]:
        with suppress(UnicodeDecodeError):
            return _undoubled(data.decode(encoding))
    if stated:
        return data.decode(stated[0], "replace")
    # Byte by byte, since a page in UTF-8 may quote a title from a database in Windows-1252.
    return data.decode("utf-8", "surrogateescape").translate(_STRAY_BYTES)


def parse_json(text: str) -> object:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        cause = f"is not valid JSON ({error.msg}). Check the address, or tell its publisher."
        raise FormatError(cause, line=error.lineno, column=error.colno) from None
    except (RecursionError, ValueError):
        raise FormatError("is nested too deeply, or has too long a number. Check the address.") from None


def _undoubled(text: str) -> str:
    """UTF-8 that was encoded twice reads "Ã©" for "é". Sound text does not decode a second time."""
    if "Ã" not in text and "â€" not in text:
        return text
    # An aggregator's feed has it in some titles only. There it takes more evidence: "IRÃ…" would decode too.
    return _decoded_again(text) or _PASSAGE.sub(
        lambda found: (_DOUBLED.search(found[0]) and _decoded_again(found[0])) or found[0], text
    )


def _decoded_again(text: str) -> str | None:
    with suppress(UnicodeError):
        return codecs.charmap_encode(text, "strict", _WESTERN_BYTES)[0].decode()
    return None


def _national_encodings(data: bytes, content_type: str | None) -> list[str]:
    """The document's word comes before the server's, which is often a default. UTF-8 and Latin-1 need no stating."""
    labels = [label.decode() for label in _DECLARED.findall(data[:1024])] + _CHARSET.findall(content_type or "")
    names = []
    for label in labels:
        with suppress(LookupError):
            names.append(codecs.lookup(label.lower().replace("windows-", "cp")).name)
    return [_SUPERSETS.get(name, name) for name in names if _NATIONAL.match(name)]
