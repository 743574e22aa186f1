"""Finds the lists of records in any JSON or XML, under the document's own names."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from waves.errors import InputError
from waves.files import encoding_of, unique_name
from waves.ingest.formats.json_text import JsonText
from waves.ingest.formats.tree import Node, Tree, is_object, is_scalar, length_of
from waves.ingest.formats.xml_text import XmlText

Record = dict[str, str | None]
Records = Callable[[], Iterator[Record]]

_MOST_LISTS = 20


def lists_in(path: Path, format: str, scratch: Path) -> list[tuple[str, Records]]:
    """Each with its path in the document. What stands outside them, if anything does, is one more record."""
    if format == "jsonl":
        return [("", partial(_lines, path))]
    tree = Tree((scratch / unique_name()).open("w+b"))
    if format == "xml":
        root = XmlText(path, tree).documents()
    else:
        with path.open(encoding=encoding_of(path), errors="replace") as file:
            root = JsonText(file.read, tree).documents()
    document = next(tree.entries(root, 1))[2] if root.length == 1 else root
    # A list of one, in XML, looks like an element inside another.
    while (
        is_object(document) and length_of(document) == 1 and not is_scalar(only := next(tree.entries(document, 1))[2])
    ):
        document = only
    if not is_object(document):
        return [("", partial(_records, tree, [document] if is_scalar(document) else document))]
    lists: dict[str, Node] = {}
    rest = _flat(_plain(tree, document, lists))
    found: list[tuple[str, Records]] = [(name, partial(_records, tree, node)) for name, node in lists.items()]
    return [*found, ("document" if found else "", partial(iter, [rest]))] if rest or not found else found


def _lines(path: Path) -> Iterator[Record]:
    with path.open(encoding=encoding_of(path), errors="replace") as file:
        for number, line in enumerate(file, 1):
            try:
                yield from [_flat(json.loads(line))] if line.strip() else []
            except ValueError:
                raise InputError("not valid JSON.", line=number) from None


def _records(tree: Tree, items: Node) -> Iterator[Record]:
    return (_flat(_plain(tree, node)) for _, _, node in tree.entries(items, 1))


def _plain(tree: Tree, node: Node, lists: dict[str, Node] | None = None, place: str = "") -> Any:
    """As Python's dicts and lists. Given `lists`, those of records are put there instead."""
    if is_scalar(node):
        return node
    if not is_object(node):
        return [_plain(tree, child) for _, _, child in tree.entries(node, 1)]
    fields = {}
    for key, _, child in tree.entries(node, 1):
        if lists is not None and len(lists) < _MOST_LISTS and _holds_records(tree, child):
            lists[place + key] = child
        else:
            fields[key] = _plain(tree, child, lists, f"{place}{key}.")
    return fields


def _holds_records(tree: Tree, node: Node) -> bool:
    is_list = not is_scalar(node) and not is_object(node) and length_of(node) > 0
    return is_list and is_object(next(tree.entries(node, 1))[2])


def _flat(value: Any, name: str = "") -> Record:
    """Nested fields get dotted names. A list stays in its cell, as JSON."""
    if isinstance(value, dict):
        inner = (_flat(child, f"{name}.{key}" if name else key) for key, child in value.items())
        return {key: cell for fields in inner for key, cell in fields.items()}
    text = value if isinstance(value, str | None) else json.dumps(value, ensure_ascii=False, default=str)
    # JSON can escape half of a pair of surrogates, which is not text.
    return {(name or "value").encode(errors="replace").decode(): text and text.encode(errors="replace").decode()}
