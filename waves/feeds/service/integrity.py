"""What must hold of the definitions as a whole: each name is defined, none reads itself, and none is too large."""

from collections.abc import Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter

from waves.feeds.service.definitions import Definition
from waves.feeds.service.records import Actor
from waves.text import few_names

MOST_DEPTH = 150
MOST_OPERATORS = 100_000


def flaws(definitions: Mapping[str, Definition]) -> Iterator[tuple[list[str], str]]:
    """Each with the definitions that take part in it."""
    try:
        order = list(TopologicalSorter({name: each.shape.names for name, each in definitions.items()}).static_order())
    except CycleError as error:
        cycle = error.args[1][::-1]
        yield cycle, f"a publication cannot read itself: {' reads '.join(cycle)}."
        return
    depths: dict[str, int] = {}
    sizes: dict[str, int] = {}
    for name in order:
        shape = definitions[name].shape
        depths[name] = shape.depth + max((depths[each] for each in shape.names), default=0)
        sizes[name] = shape.size + sum(sizes[each] for each in shape.names)
        if depths[name] > MOST_DEPTH or sizes[name] > MOST_OPERATORS:
            limits = f"at most {MOST_OPERATORS:,} operators, {MOST_DEPTH} deep"
            yield (
                [name, *read_by([name], definitions)],
                f"with all that it reads, a publication has {limits}. Simplify it.",
            )


def read_by(names: Iterable[str], definitions: Mapping[str, Definition]) -> set[str]:
    """These, and all that they read, however indirectly."""
    found, pending = set(), list(names)
    while pending:
        if (name := pending.pop()) not in found and name in definitions:
            found.add(name)
            pending += definitions[name].shape.names
    return found


def spoken(readers: Iterable[Definition], actor: Actor) -> str:
    """Names a few, but none that is private to someone else."""
    names = sorted({each.name if each.is_visible_to(actor) else f"a publication of {each.owner}" for each in readers})
    return few_names(names, 5)
