"""Draws a lineage or an impact. Whatever the lake's size, it is a few boxes: the page's tables have the rest."""

from dataclasses import dataclass, field
from datetime import date
from urllib.parse import quote

from waves.console.diagram import Diagram, in_columns, in_one_column
from waves.console.lake.sources import Sources
from waves.console.lake.tracing import Branch, Impact, Source
from waves.console.lake.wording import Wording

_BOX_WIDTH = 300
_MOST_BOXES = 3
"""Of one role."""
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
        self.boxes[key], self.reached_from[key] = box, list(dict.fromkeys(origins))
        return key

    @property
    def diagrams(self) -> dict[str, Diagram]:
        return {"across": in_columns(self.reached_from, _BOX_WIDTH), "down": in_one_column(self.reached_from)}


def lineage_picture(subject: Source, sources: Sources, words: Wording) -> Picture:
    """The subject's own sources hang from it, and the others from the days that they went into."""
    picture = Picture()
    root = picture.add("subject", _box(subject, words("kind", subject.kind), words))
    for role, uses in sources.by_role.items():
        own = [use for use in uses if use.is_direct]
        shown = (own or uses)[: 1 if role == "run" else _MOST_BOXES]
        for use in shown:
            if use.branch.days:
                picture.add(role, _days(use.branch, words), root)
            else:
                box = _box(use.branch.entry, words("role", role), words)
                picture.add(_key(use.branch.entry), box, *([root] if use.is_direct else use.through))
        rest = [use for use in uses if use not in shown]
        if more := len(rest) + sources.left_out[role]:
            title = words.say("lake_more_below", n=more, count=words.say.number(more, 0))
            days = [each for use in rest or shown for each in use.through]
            picture.add(f"more {role}", Box(words("role", role), title, "", f"#{role}", "folded"), *days or [root])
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
        picture.add(_key(alert.after), _box(alert.after, say(f"lake_alert_{alert.change}"), words), source)
    return picture


def _key(entry: Source) -> str:
    return f"version {entry.reference or entry.sha256}"


def _box(entry: Source, kicker: str, words: Wording) -> Box:
    detail = (entry.sha256 or "")[:16]
    if entry.hidden:
        return Box(kicker, words.say("lake_hidden"), detail, None, "folded", is_hash=True)
    link = f"/lake/objects/{quote(entry.reference or '', safe='')}"
    if entry.kind == "run":
        return Box(kicker, words.value(entry.created_at), (entry.name or "")[:13], link, is_hash=True)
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
