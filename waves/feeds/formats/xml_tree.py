"""Parses the XML that publishers really write. The parser sees no DTD, so nothing is fetched."""

import re

from lxml import etree

from waves.feeds.formats.document import FormatError
from waves.feeds.formats.markup import writable
from waves.feeds.formats.xml_repairs import ITEM, VERBATIM, repairs, with_entities

Element = etree._Element
XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"

_DOCTYPE = r"<!DOCTYPE[^\[>]*+(?:\[.*?(?:\]\s*+>|\Z))?"
# After these, libxml2 reads no further.
_LOSSES = "ERR_CDATA_NOT_FINISHED", "ERR_COMMENT_NOT_FINISHED", "ERR_RESOURCE_LIMIT"


def parse_xml(text: str, roots: str) -> Element | None:
    """The first element whose name matches `roots`, whatever a server has printed around it. None if there is none."""
    opening = re.compile(rf"{VERBATIM}|{_DOCTYPE}|<((?:\w++:)?(?:{roots}))(?=[\s>/])", re.S | re.I)
    if (start := next((found for found in opening.finditer(text) if found[1]), None)) is None:
        return None
    end = max((closing.end() for closing in re.finditer(rf"</{start[1]}\s*+>", text)), default=None)
    body = writable(with_entities(text[start.start() : end], text[: start.start()]))
    for repair in (str, *repairs(start[1])):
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
    written = len(ITEM.findall(re.sub(VERBATIM, "", body, flags=re.S)))
    losses = [each for each in parser.error_log if each.type_name in _LOSSES]
    names = () if root is None else (str(each.tag).rpartition("}")[2] for each in root.iter("*"))
    if root is not None and not losses and sum(bool(ITEM.match(f"<{name}>")) for name in names) >= written:
        return root
    fault = (losses or parser.error_log.filter_from_fatals() or parser.error_log)[0]
    cause = f"is XML too broken to read ({fault.message.splitlines()[0]}). Correct it, or tell its publisher."
    raise FormatError(cause, line=first_line + fault.line)
