"""Which alerts need action, and in what order. Nothing of it is stored, so a word or a work counts at once."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from waves.language import Language
from waves.results import LOSSES, Alert
from waves.serving.dismissals import Dismissals, closed
from waves.serving.explanations import explain
from waves.serving.records import Published, Ruling, Status, Work

GROUPS = ("loss", "water_quality", "pressure", "transfer", "rule", "customer_leak", "sensor_fault")
"""In order of rank. The last two come in hundreds, and are for other crews."""


@dataclass(frozen=True)
class Case:
    """An alert with all that bears on it."""

    published: Published
    status: Status
    ruling: Ruling

    @property
    def id(self) -> str:
        return self.published.id

    @property
    def alert(self) -> Alert:
        return self.published.alert

    @property
    def group(self) -> str:
        return "loss" if self.alert.kind in LOSSES else self.alert.kind

    @property
    def needs_action(self) -> bool:
        return self.alert.ended_at is None and self.published.verdict != "retracted" and not self.ruling.sets_aside

    @property
    def rank(self) -> tuple[int, bool, float, int, str]:
        """Within a group, by the water that can be expected to be saved, and then the newest first."""
        alert = self.alert
        saved = (alert.flow_m3h or 0) * (1 if alert.confidence is None else alert.confidence)
        hides_leaks = "health_fault_sets_aside" in self.published.figures.get("phrases", ())
        return GROUPS.index(self.group), not hides_leaks, -saved, -alert.detected_at, alert.subject

    def sentences(self, say: Language) -> str:
        return " ".join(
            say.evidence(each) for each in (self.alert.evidence, self.published.doubt, self.ruling.why) if each
        )


def triage(alerts: Iterable[Published], statuses: Mapping[str, Status], works: Iterable[Work]) -> list[Case]:
    """In order of detection."""
    planned = sorted((work for work in works if not work.removed_by), key=lambda work: work.period.start)
    dismissals: dict[str, Dismissals] = defaultdict(Dismissals)
    cases = []
    for published in sorted(alerts, key=lambda each: (each.alert.detected_at, each.id)):
        status = statuses.get(published.id, Status())
        stands = published.verdict != "retracted"
        ruling = _rule(published, status, planned, dismissals[published.alert.subject]) if stands else None
        cases.append(Case(published, status, ruling or Ruling(False)))
    return cases


def _rule(published: Published, status: Status, works: list[Work], dismissals: Dismissals) -> Ruling | None:
    by_work = explain(published, status, works)
    if status.status == "dismissed":
        dismissals.add(published, status)
    elif status.author:
        dismissals.contradict(published)
    if by_work and by_work.sets_aside:
        return by_work
    if status.status in ("dismissed", "repaired"):
        return closed(published, status)
    repeat = None if status.author else dismissals.rule(published)
    return by_work or repeat
