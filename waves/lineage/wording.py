"""Writes a lineage and an impact for a terminal."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from waves.lineage.model import AlertChange, Branch, DayChange, Derived, Entry, Figure, Impact, Lineage
from waves.timeline import Calendar

_Tree = tuple[str, Sequence["_Tree"]]

_ROLES = {"previous": "day before", "equivalent": "same network as", "live": "live readings"}
_NOT_KEPT = {
    "day": "the day as it then stood, which has been computed again since",
    "readings": "which exports gave the readings (those listed covered the day when it was computed)",
    "rule": "the text of the rules",
    "settings": "the settings' files",
    "model": "the network model",
    "run": "the run",
}
_DAYS_IN_DETAIL = 10


@dataclass(frozen=True)
class Wording:
    calendar: Calendar

    def lineage(self, lineage: Lineage) -> Iterator[str]:
        yield self._entry(lineage.subject)
        branches = self._branches(lineage, set())
        yield from _drawn(branches) if branches else ["It was made from nothing else in the catalog."]
        subject = lineage.subject
        if subject.properties.get("verdict") == "retracted" and subject.version != 1:
            yield f"It was retracted on these sources. Those that raised it are in the lineage of {subject.name}@1."
        if lineage.co_parents:
            more = f", and {lineage.more_co_parents:,} more" if lineage.more_co_parents else ""
            yield f"Used together with: {_names(lineage.co_parents)}{more}."

    def impact(self, impact: Impact) -> Iterator[str]:
        yield self._entry(impact.subject)
        for title, entries in (("Corrects", impact.corrects), ("Corrected by", impact.corrected_by)):
            yield from [f"{title}: {_names(entries)}."] if entries else ()
        yield "\nDerived from it:" if impact.derived else "\nNothing derives from it."
        yield from (f"  {_derived(each)}" for each in impact.derived)
        if impact.changed_days or impact.same_days:
            yield from self._changes(impact)
        if waiting := impact.waiting:
            days = waiting.first if waiting.days == 1 else f"{waiting.first} to {waiting.last}"
            yield f"\nWaiting for a run: {_count(waiting.days, 'day')}, {days}."
        if impact.awaits_publication:
            yield "\nThe alerts of these days have yet to be published. The next run does it."
        if impact.has_newer_file:
            yield "\nIts file has changed in the inbox. The next run takes it in, as does waves import."

    def _changes(self, impact: Impact) -> Iterator[str]:
        yield f"\nDays: {impact.changed_days:,} changed, {impact.same_days:,} computed again to the same result."
        for day in impact.days[:_DAYS_IN_DETAIL]:
            yield from self._day(day)
        if rest := [str(day.day) for day in impact.days[_DAYS_IN_DETAIL:]]:
            more = impact.changed_days - len(impact.days)
            yield f"  Also {', '.join(rest)}" + (f", and {more:,} more." if more else ".")
        yield f"\nAlerts: {impact.changed_alerts:,} changed, {impact.same_alerts:,} found again as they were."
        for alert in impact.alerts:
            yield from self._alert(alert)
        if more := impact.changed_alerts - len(impact.alerts):
            yield f"  And {more:,} more."
        if impact.together_with:
            yield f"\nThe same computation also took in: {_names(impact.together_with)}."
        if impact.outdated_reports:
            yield f"\nWritten before the change: {_names(impact.outdated_reports)}. See waves report --day."

    def _day(self, change: DayChange) -> Iterator[str]:
        what = [*change.rules, *(["alerts"] if change.has_other_alerts else [])]
        yield f"  {change.after.reference}  {', '.join(what)}"
        yield from (f"      {self._figure(each)}" for each in change.figures)
        yield from [f"      and {_count(change.more_figures, 'more figure')}"] if change.more_figures else ()

    def _alert(self, change: AlertChange) -> Iterator[str]:
        yield f"  {change.change:<9}  {self._entry(change.after)}"
        yield from (f"      {self._figure(each)}" for each in change.figures)

    def _figure(self, figure: Figure) -> str:
        before, after = (self._value(figure.name, each) for each in (figure.before, figure.after))
        return f"{f'{figure.sector} ' if figure.sector else ''}{figure.name}: {before} → {after}"

    def _value(self, name: str, value: Any) -> str:
        if value is None:
            return "none"
        if name == "evidence":
            figures = {key: each for key, each in json.loads(value).items() if key != "phrases"}
            return ", ".join(f"{key} {self._value(key, each)}" for key, each in figures.items())
        return f"{self.calendar.local(int(value)):%Y-%m-%d %H:%M}" if name.endswith("_at") else str(value)

    def _branches(self, child: Lineage | Branch, told: set[str | None]) -> list[_Tree]:
        """What is `told` already is not told again under each run of days, apart from their files."""
        parents = [each for each in child.parents if each.role == "readings" or each.entry.reference not in told]
        gaps = [each for each in child.not_kept if each not in told]
        told.update(filter(None, (each.entry.reference for each in parents if not each.days)), gaps)
        built_in = [each for each in parents if each.entry.properties.get("is_built_in")]
        trees: list[_Tree] = []
        for each in parents:
            if len(built_in) < 2 or each not in built_in:
                trees.append((self._branch(each), self._branches(each, told)))
            elif each is built_in[0]:
                trees.append((f"built-in rules: {_names([rule.entry for rule in built_in]).replace('rules/', '')}", ()))
        trees += ((f"{_ROLES.get(role, role)}: {count:,} more", ()) for role, count in child.left_out.items())
        return trees + [(f"not kept: {_NOT_KEPT[each]}", ()) for each in gaps]

    def _branch(self, branch: Branch) -> str:
        what = self._entry(branch.entry)
        if branch.last:
            what = f"{branch.entry.reference} to {branch.last.reference}  {branch.days:,} days"
        return f"{_ROLES.get(branch.role, branch.role)}: {what}" + "  (holds its readings)" * branch.holds_subject

    def _entry(self, entry: Entry) -> str:
        sha256 = entry.sha256 and f"sha256:{entry.sha256}"
        if entry.hidden:
            return "  ".join(filter(None, (f"a hidden {entry.kind}", sha256)))
        notes = [] if entry.is_purged else self._about(entry.kind, entry.properties)
        notes += ["purged"] * entry.is_purged + ["not the latest"] * (not entry.is_latest)
        shown = sha256 if entry.kind not in ("rule", "report") else None
        return "  ".join(filter(None, (entry.reference, ", ".join(filter(None, notes)), shown)))

    def _about(self, kind: str, facts: Mapping[str, Any]) -> list[Any]:
        match kind:
            case "alert":
                place = facts["sensor"] or facts["sector"]
                return [
                    facts["kind"].replace("_", " ")
                    + (f" {'at' if facts['sensor'] else 'in'} {place}" if place else ""),
                    facts["flow_m3h"] and f"{facts['flow_m3h']:.3g} m3/h",
                    f"detected {self._value('_at', facts['detected_at'])}",
                    facts["raised_layer"] == "speed" and "raised by the speed layer",
                    facts["verdict"],
                ]
            case "rule":
                return [f"built into WAVES {facts['release']}" if facts["is_built_in"] else f"in {facts['file']}"]
            case "run":
                return [self._value("_at", facts["started_at"]), f"by {facts['author']}", facts["outcome"]]
            case "export":
                return [facts.get("is_set_aside") and "set aside"]
        return []


def _drawn(trees: Sequence[_Tree], margin: str = "") -> Iterator[str]:
    for place, (line, below) in enumerate(trees, 1):
        is_last = place == len(trees)
        yield f"{margin}{'└─' if is_last else '├─'} {line}"
        yield from _drawn(below, margin + ("   " if is_last else "│  "))


def _derived(derived: Derived) -> str:
    if derived.kind == "day" and derived.count > 1:
        return f"{_count(derived.count, 'day')}: {derived.first.reference} to {derived.last.reference}"
    more = derived.count - len(derived.entries)
    return f"{_count(derived.count, derived.kind)}: {_names(derived.entries)}" + (
        f", and {more:,} more" if more else ""
    )


def _names(entries: Sequence[Entry]) -> str:
    return ", ".join(each.reference or f"a hidden {each.kind}" for each in entries)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
