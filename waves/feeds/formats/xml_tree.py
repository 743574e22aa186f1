"""Parses the XML that publishers really write. No entity is expanded, and nothing is fetched."""

import re
from html.entities import html5

from lxml import etree

from waves.feeds.formats.document import FormatError
from waves.feeds.formats.markup import writable

Element = etree._Element

# Each pattern may end with the text, so that what is never closed is not searched for again and again.
_COMMENT = r"<!--.*?(?:-->|\Z)"
_VERBATIM = rf"<!\[CDATA\[.*?(?:\]\]>|\Z)|{_COMMENT}"
_DOCTYPE = r"<!DOCTYPE[^\[>]*+(?:\[.*?(?:\]\s*+>|\Z))?"
_FAULT = re.compile(rf"{_VERBATIM}|&(?:(#\d{{1,7}}|#[xX][0-9a-fA-F]{{1,6}}|\w{{1,32}});)?|<(?![A-Za-z_/!?])", re.S)
_PROSE = re.compile(
    rf"{_VERBATIM}|(<(title|description|content:encoded|summary|content)(?:\s[^<>]*+)?(?<!/)>)(.*?)(</\2\s*>|\Z)", re.S
)
# After these, libxml2 reads no further.
_LOSSES = "ERR_CDATA_NOT_FINISHED", "ERR_COMMENT_NOT_FINISHED", "ERR_RESOURCE_LIMIT"
_ITEM = re.compile(r"<(?:item|entry|outline)[\s>]")
_OUTLINE_VALUE = re.compile(r"""(\s[\w:]++=")((?:(?!\w=").)*?)("(?=\s++[\w:]++\s*=\s*["']|\s*+/?>\s*+(?:<|\Z)))""")


def parse_xml(text: str, roots: str) -> Element | None:
    """The first element whose name matches `roots`, whatever a server has printed around it. None if there is none."""
    opening = re.compile(rf"{_VERBATIM}|{_DOCTYPE}|<((?:\w++:)?(?:{roots}))(?=[\s>/])", re.S | re.I)
    if (start := next((found for found in opening.finditer(text) if found[1]), None)) is None:
        return None
    end = max((closing.end() for closing in re.finditer(rf"</{start[1]}\s*+>", text)), default=None)
    body = writable(text[start.start() : end])
    for repair in (str, _escape_strays, _escape_attributes if start[1] == "opml" else _quote_prose):
        try:
            return etree.fromstring((body := repair(body)).encode(), _parser(recover=False))
        except etree.XMLSyntaxError:
            if end is None:
                cause = f"ends before </{start[1]}>, so it was cut short. Fetch or save it again."
                raise FormatError(cause, line=text.count("\n") + 1) from None
    return _recover(body, first_line=text.count("\n", 0, start.start()))


def attribute_of(element: Element, name: str) -> str:
    """In any namespace and any case."""
    keys = (key for key in element.attrib if key.rpartition("}")[2].rpartition(":")[2].lower() == name)
    return element.get(next(keys, name), "").strip()


def _parser(recover: bool) -> "etree.XMLParser[Element]":
    return etree.XMLParser(recover=recover, resolve_entities=False, remove_comments=True, remove_pis=True)


def _recover(body: str, first_line: int) -> Element:
    """Refuses the document if recovery would lose an item."""
    parser = _parser(recover=True)
    root: Element | None = etree.fromstring(body.encode(), parser)
    written = len(_ITEM.findall(re.sub(_VERBATIM, "", body, flags=re.S)))
    losses = [each for each in parser.error_log if each.type_name in _LOSSES]
    if root is not None and not losses and sum(1 for _ in root.iter("{*}item", "{*}entry", "{*}outline")) >= written:
        return root
    fault = (losses or parser.error_log.filter_from_fatals() or parser.error_log)[0]
    cause = f"is XML too broken to read ({fault.message.splitlines()[0]}). Correct it, or tell its publisher."
    raise FormatError(cause, line=first_line + fault.line)


def _escape_strays(body: str) -> str:
    def escaped(fault: re.Match[str]) -> str:
        if fault[0].startswith("<"):
            return "&lt;" if fault[0] == "<" else fault[0]
        name = fault[1] or ""
        if name.startswith("#"):
            code = _code(name)
            return f"&#{code};" if code <= 0x10FFFF and writable(chr(code)) else ""
        if characters := html5.get(f"{name};"):
            return "".join(f"&#{ord(each)};" for each in characters)
        return f"&amp;{fault[0][1:]}"

    return _FAULT.sub(escaped, _join_surrogates(body))


def _join_surrogates(body: str) -> str:
    """Java and JavaScript write an emoji as two references, neither of which is a character."""

    def joined(pair: re.Match[str]) -> str:
        high, low = _code(pair[1]) - 0xD800, _code(pair[2]) - 0xDC00
        return f"&#{0x10000 + (high << 10) + low};" if 0 <= high < 1024 and 0 <= low < 1024 else pair[0]

    return re.sub(r"&(#5[56]\d{3}|#xd[89ab][\da-f]{2});&(#5[67]\d{3}|#xd[c-f][\da-f]{2});", joined, body, flags=re.I)


def _code(reference: str) -> int:
    return int(reference[2:], 16) if reference[1] in "xX" else int(reference[1:])


def _quote_prose(body: str) -> str:
    """HTML that was pasted in unescaped, such as a lone <br>, becomes the element's text."""

    def quoted(found: re.Match[str]) -> str:
        if not found[4] or "<" not in found[3] or "<![CDATA[" in found[3] or _ITEM.search(found[3]):
            return found[0]
        return f"{found[1]}<![CDATA[{found[3]}]]>{found[4]}"

    return _PROSE.sub(quoted, body)


def _escape_attributes(body: str) -> str:
    """Readers export titles with their quotes and tags unescaped."""
    return _OUTLINE_VALUE.sub(lambda at: at[1] + at[2].replace('"', "&quot;").replace("<", "&lt;") + at[3], body)
