"""Lists a lineage by role, with each source once: the picture's content in full."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from waves.console.lake.tracing import Branch, Lineage


@dataclass
class Use:
    branch: Branch
    is_direct: bool
    through: list[str] = field(default_factory=list)
    """The roles of the runs of days that it went into."""


@dataclass(frozen=True)
class Sources:
    by_role: dict[str, list[Use]]
    left_out: Counter[str]
    """At least so many."""
    not_kept: list[str]


def sources_of(lineage: Lineage) -> Sources:
    uses: dict[str, dict[str | None, Use]] = defaultdict(dict)
    left_out, not_kept = Counter(lineage.left_out), {*lineage.not_kept}

    def note(branch: Branch, is_direct: bool = False) -> Use:
        return uses[branch.role].setdefault(branch.entry.reference or branch.entry.sha256, Use(branch, is_direct))

    for branch in lineage.parents:
        note(branch, is_direct=True)
    for days in lineage.parents:
        left_out |= Counter(days.left_out)
        not_kept.update(days.not_kept)
        for branch in days.parents:
            note(branch).through.append(days.role)
    first = ("evidence", "baseline", "day", "previous", "readings", "live")
    roles = sorted(uses, key=lambda role: (*first, role).index(role))
    return Sources({role: list(uses[role].values()) for role in roles}, left_out, sorted(not_kept))
