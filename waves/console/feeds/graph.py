"""The operator graph, and the settings that it runs with."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from waves.console.diagram import Diagram, in_columns, in_one_column
from waves.console.feeds.desk import FeedDesk
from waves.feeds.evaluation import MOST_THREADS, Drawing, Node, Strategy
from waves.timeline import spell_duration

MOST_DRAWN = 150
_LINE = 24


class Tuning(BaseModel):
    """One that is left out stays as it is."""

    model_config = ConfigDict(extra="forbid")

    strategy: Strategy | None = Field(
        None, description="Which operator runs next: that with the fullest queue, or that with the oldest item."
    )
    threads: int | None = Field(None, ge=1, le=MOST_THREADS)
    refresh: Literal["adaptive", "fixed"] | None = None
    period: str | None = Field(None, max_length=40, description='As "15 min".')
    budget: float | None = Field(
        None, gt=0, allow_inf_nan=False, description="Requests an hour, for all sources together."
    )
    parallel: int | None = Field(None, ge=1, le=128, description="Sources that are read at once.")
    allow_private: bool | None = Field(None, description="Whether the console's users may name private addresses.")


@dataclass(frozen=True)
class Picture:
    nodes: dict[str, Node]
    """The drawn ones."""
    lines: dict[str, list[str]]
    """Each one's label, cut to fit its box."""
    left_out: int
    across: Diagram
    down: Diagram


def tuning_of(desk: FeedDesk) -> Tuning:
    settings = desk.feeds.settings
    values = {name: getattr(settings, name) for name in Tuning.model_fields}
    return Tuning.model_validate(values | {"period": spell_duration(settings.period)})


def tune(desk: FeedDesk, wanted: Tuning) -> None:
    """A form sends every field. Only those that differ are to hide the settings' file."""
    current = tuning_of(desk)
    changed = {name: value for name, value in wanted if value not in (None, getattr(current, name))}
    desk.feeds.configure(desk.actor, changed)


def drawing_of(desk: FeedDesk, publication: str | None) -> Drawing:
    drawing = desk.feeds.drawing(desk.actor)
    if publication:
        name = desk.feeds.publication(desk.actor, publication).name
        return replace(drawing, nodes=tuple(node for node in drawing.nodes if name in node.publications))
    return drawing


def picture_of(nodes: Sequence[Node]) -> Picture:
    drawn = _first_branches(nodes)
    shown = {node.id: node for node in nodes if node.id in drawn}
    reads = {name: [each for each in dict.fromkeys(node.inputs) if each in drawn] for name, node in shown.items()}
    lines = {name: _lines_of(node) for name, node in shown.items()}
    return Picture(shown, lines, len(nodes) - len(shown), in_columns(reads, 204), in_one_column(reads))


def _first_branches(nodes: Sequence[Node]) -> set[str]:
    """One publication after another, each from its end back to its sources, until the page is full."""
    inputs, drawn = {node.id: node.inputs for node in nodes}, set[str]()
    waiting = [node.id for node in reversed(nodes) if node.kind == "publication"]
    while waiting and len(drawn) < MOST_DRAWN:
        if (name := waiting.pop()) in inputs and name not in drawn:
            drawn.add(name)
            waiting += reversed(inputs[name])
    return drawn


def _lines_of(node: Node) -> list[str]:
    if node.kind != "source":
        lines = textwrap.wrap(node.label[: 3 * _LINE], _LINE)
        return lines if len(lines) <= 2 else [lines[0], f"{lines[1][: _LINE - 1]}…"]
    # Addresses differ at their two ends.
    host, slash, path = re.sub(r"^\w+://(www\.)?", "", node.label).partition("/")
    path = slash + path
    return [each if len(each) <= _LINE else f"…{each[1 - _LINE :]}" for each in (host, path) if each]
