"""Parses XML into the tree that the same data would have in JSON. Expat opens nothing, and no entity is resolved."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from xml.parsers import expat

from waves.errors import InputError
from waves.files import encoding_of
from waves.ingest.formats.tree import MAX_DEPTH, MAX_VALUE, Branch, Node, Tree, is_scalar, too_deep, too_long

MAX_NAMES = 100_000
_CHUNK = 262_144
_DECLARED = re.compile(rb"\s*<\?xml[^>]*?encoding\s*=\s*[\"']([\w.-]+)")
_CUT = re.compile("no element found|unclosed|partial character")


@dataclass(slots=True)
class _Element:
    line: int
    attributes: list[tuple[str, str]]
    children: dict[str, Branch] = field(default_factory=dict)
    """A list for each name."""
    text: str = ""


class XmlText:
    def __init__(self, path: Path, tree: Tree) -> None:
        self._path, self._tree = path, tree
        self._open = [_Element(1, [])]
        self._lines_before = 0
        self._parser = parser = expat.ParserCreate()
        parser.buffer_text = parser.specified_attributes = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._text
        parser.EntityDeclHandler = parser.SkippedEntityHandler = self._refuse_entity

    def documents(self) -> Branch:
        """A list of the one root element."""
        fed = 0
        with self._path.open(encoding=_encoding(self._path), errors="replace") as file:
            start = file.read(_CHUNK)
            text = start.lstrip()
            self._lines_before = start.count("\n", 0, len(start) - len(text))
            try:
                while text:
                    self._parser.Parse(text.replace("\x1a", " "))
                    fed += len(text.encode())
                    if fed - self._parser.CurrentByteIndex > MAX_VALUE:
                        raise too_long(self._line())
                    # Expat keeps each name that it has seen.
                    if len(self._parser.intern) > MAX_NAMES:
                        cause = f"it has more than {MAX_NAMES:,} names of elements. Export a plain list of readings."
                        raise InputError(cause, line=self._line())
                    text = file.read(_CHUNK)
                self._parser.Parse("", True)
            except expat.ExpatError as error:
                reason = expat.ErrorString(error.code)
                cause = "the XML is cut short" if _CUT.match(reason) else f"not valid XML: {reason}"
                raise InputError(f"{cause}. Export it again.", line=self._lines_before + error.lineno) from None
        return next(iter(self._open[0].children.values()))

    def _start(self, _: str, attributes: dict[str, str]) -> None:
        if len(self._open) > MAX_DEPTH:
            raise too_deep(self._line())
        own = [(_local(key), text) for key, text in attributes.items() if not key.startswith(("xml", "xsi:"))]
        self._open.append(_Element(self._line(), own))

    def _text(self, text: str) -> None:
        element = self._open[-1]
        if element.text or not text.isspace():
            element.text += text if not (element.children and text.isspace()) else ""
            if len(element.text) > MAX_VALUE:
                raise too_long(element.line)

    def _end(self, tag: str) -> None:
        element = self._open.pop()
        siblings = self._open[-1].children
        if (name := _local(tag)) not in siblings:
            siblings[name] = Branch(keyed=False)
        node, weight = self._node(element)
        self._tree.add(siblings[name], ("", element.line, node), weight)

    def _node(self, element: _Element) -> tuple[Node, int]:
        text = element.text.strip()
        if not element.attributes and not element.children:
            return text or None, len(text)
        entries: list[tuple[str, int, Node]] = [(key, element.line, value) for key, value in element.attributes]
        for name, same in element.children.items():
            _, line, first = next(self._tree.entries(same, 0)) if same.length == 1 else ("", element.line, same)
            entries.append((name, line, first))
        if text:
            entries.append(("text" if any(entry[0] == "value" for entry in entries) else "value", element.line, text))
        if all(is_scalar(node) for _, _, node in entries):
            return tuple((key, node) for key, _, node in entries), _weight(entries)
        branch = Branch(keyed=True)
        for entry in entries:
            self._tree.add(branch, entry, _weight(entry[2]) if type(entry[2]) is tuple else _weight([entry]))
        return branch, 0

    def _line(self) -> int:
        return self._lines_before + self._parser.CurrentLineNumber

    def _refuse_entity(self, name: str, *_: object) -> None:
        cause = f'the XML has an entity, "{name[:50]}", and none is ever resolved. Export it with no DOCTYPE.'
        raise InputError(cause, line=self._line())


def _weight(entries: list[tuple[str, int, Node]] | tuple[tuple[str, Node], ...]) -> int:
    return sum(len(entry[-1]) + 10 for entry in entries if type(entry[-1]) is str)


@lru_cache(4096)
def _local(name: str) -> str:
    """Without its prefix, and with the characters that .NET and SQL Server write as _x0020_."""
    return re.sub(r"_x([0-9A-F]{4})_", lambda match: chr(int(match[1], 16)), name.rpartition(":")[2])


def _encoding(path: Path) -> str:
    """A declaration often outlives a change of encoding, so it counts only for bytes that are not Unicode."""
    found = encoding_of(path)
    with path.open("rb") as file:
        declared = _DECLARED.match(file.read(1000))
    if found.startswith("utf") or not declared or (name := declared[1].decode().lower()).startswith("utf"):
        return found
    try:
        is_usable = b"<?xml \\u \xe9".decode(name, "replace").startswith("<?xml \\u ")
    except (LookupError, ValueError, Warning):
        is_usable = False
    if not is_usable:
        raise InputError(f'the encoding "{name[:50]}" is not known. Export it in UTF-8.', line=1)
    return found if "ascii" in name else name
