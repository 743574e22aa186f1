"""Draws a lineage or an impact. Whatever the lake's size, it is a few boxes: the page's tables have the rest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import groupby
from urllib.parse import quote

from waves.console.diagram import Diagram, in_columns, in_one_column
from waves.console.lake.tracing import Branch, Impact, Lineage, Source
from waves.console.lake.wording import Wording

_BOX_WIDTH = 300
_MOST_BOXES = 3
"""Of one role, under one box."""
_TONES = {"alert": "alarm", "day": "water", "export": "calm", "file": "calm"}


@dataclass(frozen=True)
class Box:
    kicker: str
    title: str
    detail: str
    link: str | None
    tone: str = ""
    is_hash: bool = False
    """The detail is."""


@dataclass
class Picture:
    boxes: dict[str, Box] = field(default_factory=dict)
    reached_from: dict[str, list[str]] = field(default_factory=dict)

    def add(self, key: str, box: Box, *origins: str) -> str:
        """A box that is reached twice is drawn once, and comes after both."""
        self.boxes.setdefault(key, box)
        self.reached_from[key] = list(dict.fromkeys([*self.reached_from.pop(key, ()), *origins]))
        return key

    @property
    def diagrams(self) -> dict[str, Diagram]:
        return {"across": in_columns(self.reached_from, _BOX_WIDTH), "down": in_one_column(self.reached_from)}


def lineage_picture(lineage: Lineage, words: Wording) -> Picture:
    picture = Picture()

    def draw(child: str, branches: Sequence[Branch], left_out: Mapping[str, int]) -> None:
        for role, group in groupby(branches, lambda each: each.role):
            parents = list(group)
            shown = parents[: 1 if role == "run" else _MOST_BOXES]
            for branch in shown:
                if branch.days:
                    days = picture.add(f"{child} {role}", _days(branch, words), child)
                    draw(days, branch.parents, branch.left_out)
                else:
                    picture.add(_key(branch.entry), _box(branch.entry, words("role", role), words), child)
            if more := len(parents) - len(shown) + left_out.get(role, 0):
                title = words.say("lake_more", n=more, count=words.say.number(more, 0))
                picture.add(f"{child} more {role}", Box(words("role", role), title, "", f"#{role}", "folded"), child)

    subject = lineage.subject
    draw(picture.add("subject", _box(subject, words("kind", subject.kind), words)), lineage.parents, lineage.left_out)
    return picture


def impact_picture(impact: Impact, words: Wording) -> Picture:
    picture, say = Picture(), words.say
    source = picture.add("subject", _box(impact.subject, words("kind", impact.subject.kind), words))
    for derived in sorted(impact.derived, key=lambda each: each.kind != "day"):
        kicker, link = words("kind", derived.kind), f"#derived-{derived.kind}"
        title = say("lake_objects", n=derived.count, count=say.number(derived.count, 0))
        if derived.kind == "day":
            detail = say("lake_changed_count", n=impact.changed_days) if impact.changed_days else ""
            box = Box(_count(derived.count, words), _period(derived.first, derived.last, words), detail, link, "water")
            source = picture.add("days", box, source)
        elif derived.count == 1:
            picture.add(_key(derived.last), _box(derived.last, kicker, words), source)
        else:
            picture.add(derived.kind, Box(kicker, title, "", link, "folded"), source)
    for alert in impact.alerts[:_MOST_BOXES]:
        picture.boxes.pop(_key(alert.after), None)
        picture.add(_key(alert.after), _box(alert.after, say(f"lake_alert_{alert.change}"), words), source)
    return picture


def _key(entry: Source) -> str:
    return f"version {entry.reference or entry.sha256}"


def _box(entry: Source, kicker: str, words: Wording) -> Box:
    detail = (entry.sha256 or "")[:16]
    if entry.hidden:
        return Box(kicker, words.say("lake_hidden"), detail, None, "folded", is_hash=True)
    link = f"/lake/objects/{quote(entry.reference or '', safe='')}"
    kicker = f"{kicker} · {words.say('lake_version', n=entry.version)}"
    if not detail and entry.created_at:
        detail = words.value(entry.created_at)
    return Box(kicker, entry.name or "", detail, link, _TONES.get(entry.kind, ""), is_hash=bool(entry.sha256))


def _days(branch: Branch, words: Wording) -> Box:
    last = branch.last or branch.entry
    link = f"/lake/lineage/{quote(last.reference or '', safe='')}"
    period = _period(branch.entry, last, words)
    return Box(words("role", branch.role), period, _count(branch.days, words), link, "water")


def _count(days: int, words: Wording) -> str:
    return words.say("lake_days", n=days, count=words.say.number(days, 0))


def _period(first: Source, last: Source, words: Wording) -> str:
    days = (date.fromisoformat((each.name or "").removeprefix("days/")) for each in (first, last))
    return " – ".join(dict.fromkeys(map(words.value, days)))
