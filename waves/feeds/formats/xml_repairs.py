"""Mends the faults that publishers' XML has, as text, each line staying where it was."""

import re
from collections.abc import Callable
from html.entities import html5

from waves.feeds.formats.markup import writable

# Each pattern may end with the text, so that what is never closed is not searched for again and again.
_COMMENT = r"<!--.*?(?:-->|\Z)"
VERBATIM = rf"<!\[CDATA\[.*?(?:\]\]>|\Z)|{_COMMENT}"
_FAULT = re.compile(rf"{VERBATIM}|&(?:(#\d{{1,7}}|#[xX][0-9a-fA-F]{{1,6}}|\w{{1,32}});)?|<(?![A-Za-z_/!?])|\]\]>", re.S)
_PROSE = re.compile(
    rf"{VERBATIM}|(<(title|description|content:encoded|summary|content)(?:\s[^<>]*+)?(?<!/)>)(.*?)(</\2\s*>|\Z)", re.S
)
ITEM = re.compile(r"<(?:item|entry|outline)[\s>]", re.I)
_OUTLINE_VALUE = re.compile(r"""(\s[\w:]++=")((?:(?!\w=").)*?)("(?=\s++[\w:]++\s*=\s*["']|\s*+/?>\s*+(?:<|\Z)))""")
_NAME = r"[^\W\d][\w:.-]*+"
_ATTRIBUTE = re.compile(rf"""({_NAME})(?:\s*+=\s*+("[^"]*+"|'[^']*+'|(?:[^\s"'<>/]|/(?!>))++))?""")
_TAG = re.compile(
    rf"{VERBATIM}|<(?P<end>/?)(?P<name>{_NAME})(?P<rest>(?:\s*+{_ATTRIBUTE.pattern})*+\s*+)(?P<empty>/?)>|<(?!\?)", re.S
)
_VOID = "br", "hr", "img"
_DEEPEST = 256
_PLAIN_ENTITY = re.compile(r"""<!ENTITY\s++(\w{1,32})\s++(["'])((?:[^"'<&%\n]|&#\w{1,7};){0,200}+)\2""")
_MOST_EXPANSIONS = 10_000


def repairs(root: str) -> tuple[Callable[[str], str], ...]:
    """The mildest first. Each is applied to what the one before has made."""
    return _escape_strays, _escape_attributes if root == "opml" else _quote_prose, _balance_tags


def with_entities(body: str, prolog: str) -> str:
    """Only short ones that name no other entity and no file, and only so often: they cannot make a bomb."""
    if not (values := {name: value for name, _, value in _PLAIN_ENTITY.findall(prolog)}):
        return body
    references = re.compile(rf"{VERBATIM}|&({'|'.join(values)});", re.S)
    return references.sub(lambda found: values.get(found[1], found[0]), body, count=_MOST_EXPANSIONS)


def _escape_strays(body: str) -> str:
    def escaped(fault: re.Match[str]) -> str:
        if fault[0].startswith("<"):
            return "&lt;" if fault[0] == "<" else fault[0]
        if fault[0] == "]]>":
            return "]]&gt;"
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
        if not found[4] or "<" not in found[3] or "<![CDATA[" in found[3] or ITEM.search(found[3]):
            return found[0]
        return f"{found[1]}<![CDATA[{found[3]}]]>{found[4]}"

    return _PROSE.sub(quoted, body)


def _escape_attributes(body: str) -> str:
    """Readers export titles with their quotes and tags unescaped."""
    return _OUTLINE_VALUE.sub(lambda at: at[1] + at[2].replace('"', "&quot;").replace("<", "&lt;") + at[3], body)


def _balance_tags(body: str) -> str:
    """libxml2 recovers by taking any end tag for the innermost element's, and so spills an item's fields out of it."""
    opened: list[str] = []

    def balanced(tag: re.Match[str]) -> str:
        if not (name := tag["name"]):
            return "&lt;" if tag[0] == "<" else tag[0]
        if not tag["end"]:
            is_empty = bool(tag["empty"]) or name.lower() in _VOID
            opened.extend([] if is_empty else [name])
            return f"<{name}{_ATTRIBUTE.sub(_quoted, tag['rest'])}{'/' * is_empty}>"
        inner = [each.lower() for each in reversed(opened[-_DEEPEST:])]
        depth = inner.index(name.lower()) + 1 if name.lower() in inner else 0
        return "".join(f"</{opened.pop()}>" for _ in range(depth))

    return _TAG.sub(balanced, body)


def _quoted(attribute: re.Match[str]) -> str:
    value = (attribute[2] or "").replace("<", "&lt;")
    return f" {attribute[1]}={value}" if value.startswith(("'", '"')) else f' {attribute[1]}="{value}"'
