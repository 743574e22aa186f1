"""Describes the filter graph: as a list, as a tree of text, or for Graphviz and Mermaid."""

from collections.abc import Iterator
from dataclasses import dataclass

from waves.filters.definitions import BUILT_IN
from waves.filters.graph import FilterGraph
from waves.filters.language.statements import Measure, Sparql, Statement
from waves.filters.watches import is_check
from waves.query.general.program import General


@dataclass(frozen=True)
class Entry:
    name: str
    kind: str
    reads: tuple[str, ...]
    path: str
    """How a query runs, and with whom it shares work."""
    defined: str


def entries(graph: FilterGraph) -> list[Entry]:
    return [
        Entry(
            name,
            _kind(graph, name, each),
            tuple(dict.fromkeys(word.key for word in each.inputs)),
            _path(graph, name),
            _place(graph, each),
        )
        for name, each in graph.statements.items()
    ]


def _kind(graph: FilterGraph, name: str, statement: Statement) -> str:
    if isinstance(statement, Sparql | Measure):
        return "alert" if is_check(graph.rules[name]) else "query"
    return type(statement).__name__.lower()


def _path(graph: FilterGraph, name: str) -> str:
    if name not in graph.rules:
        return ""
    program = graph.rules[name].plan.program
    if isinstance(program, General):
        return "general"
    common = program.reads & graph.shared.keys()
    others = [other for other, rule in graph.rules.items() if other != name and common & rule.plan.program.reads]
    return "compiled" + (f", shared with {', '.join(others)}" if others else "")


def _place(graph: FilterGraph, statement: Statement) -> str:
    file, line = statement.name.file, statement.name.line
    if file.parent == BUILT_IN:
        return "built in"
    return str(file).removeprefix(f"{graph.site.folder}/") + (f", line {line}" if line else "")


def as_text(graph: FilterGraph) -> str:
    """A tree from each measure. What has several inputs is spelt out under the first, and only named again."""
    listed, seen = entries(graph), set()

    def branches(name: str, margin: str) -> Iterator[str]:
        readers = [entry for entry in listed if name in entry.reads]
        for entry in readers:
            is_last = entry is readers[-1]
            note = "see above" if entry.name in seen else entry.kind
            yield f"{margin}{'└' if is_last else '├'}─ {entry.name} ({note})"
            if entry.name not in seen:
                seen.add(entry.name)
                yield from branches(entry.name, margin + ("   " if is_last else "│  "))

    return "\n".join(line for root in _measures(listed) for line in (root, *branches(root, "")))


def as_dot(graph: FilterGraph) -> str:
    listed = entries(graph)
    lines = [f'"{name}" [shape=cylinder];' for name in _measures(listed)]
    lines += [f'"{each.name}" [label="{each.name}\\n{each.kind}"];' for each in listed]
    lines += [f'"{source}" -> "{each.name}";' for each in listed for source in each.reads]
    lines += [f'"{each.name}" -> "knowledge base" [style=dashed];' for each in listed if each.kind == "feedback"]
    return "\n  ".join(["digraph rules {", "rankdir=LR;", "node [shape=box];", *lines]) + "\n}"


def as_mermaid(graph: FilterGraph) -> str:
    def node(name: str) -> str:
        return "n_" + name.replace("-", "_")

    listed = entries(graph)
    lines = [f'{node(name)}[("{name}")]' for name in _measures(listed)]
    lines += [f'{node(each.name)}["{each.name}<br>{each.kind}"]' for each in listed]
    lines += [f"{node(source)} --> {node(each.name)}" for each in listed for source in each.reads]
    lines += [f'{node(each.name)} -.-> knowledge[("knowledge base")]' for each in listed if each.kind == "feedback"]
    return "\n  ".join(["flowchart LR", *lines])


def _measures(listed: list[Entry]) -> list[str]:
    return sorted({source for entry in listed for source in entry.reads} - {entry.name for entry in listed})
