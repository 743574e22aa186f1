"""The graph as lines of text, or for Graphviz."""

from collections import defaultdict
from collections.abc import Iterator

from waves.feeds.evaluation import Drawing, Node

_SHAPES = {"source": "cylinder", "publication": "note", "window": "box3d"}


def as_text(drawing: Drawing) -> Iterator[str]:
    """A tree from each source. What has several inputs is spelt out under the first, and only numbered again."""
    readers: dict[str, list[Node]] = defaultdict(list)
    for node in drawing.nodes:
        for each in node.inputs:
            readers[each].append(node)
    numbers: dict[str, int] = {}
    roots = sorted((node for node in drawing.nodes if not node.inputs), key=lambda node: node.label, reverse=True)
    pending = [(node, "", "") for node in roots]
    while pending:
        node, branch, margin = pending.pop()
        if node.id in numbers:
            yield f"{branch}{node.kind} [{numbers[node.id]}], above"
            continue
        mark = f" [{numbers.setdefault(node.id, len(numbers) + 1)}]" if len(node.inputs) > 1 else ""
        count = f"  ({node.held} held)" if node.kind == "window" else f"  ({node.passed} passed)" * bool(node.passed)
        yield f"{branch}{node.kind}{mark} {node.label}".rstrip() + count
        for position, reader in enumerate(reversed(readers[node.id])):
            pending.append((reader, margin + ("├─ " if position else "└─ "), margin + ("│  " if position else "   ")))


def as_dot(drawing: Drawing) -> Iterator[str]:
    yield from ("digraph feeds {", "  rankdir=LR;")
    for node in drawing.nodes:
        label = _quoted(node.label if node.kind in ("source", "publication") else f"{node.kind} {node.label}".rstrip())
        yield f"  {_quoted(node.id)} [label={label}, shape={_SHAPES.get(node.kind, 'box')}];"
        yield from (f"  {_quoted(each)} -> {_quoted(node.id)};" for each in node.inputs)
    yield "}"


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
