"""What a check may find."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from waves.site import Site

Kind = Literal[
    "settings", "java", "redis", "airflow_extra", "pdf", "disk", "rights", "store",
    "no_exports", "stale_exports", "silent_sensors", "set_aside", "collect",
    "run_failed", "run_late", "run_missing", "rule",
    "stopped", "program", "speed_layer", "dead_letters", "airflow", "dag_paused", "triplestore", "bucket",
    "secret", "mail", "outbox", "no_recipients", "feeds", "feed_source", "unchecked",
]  # fmt: skip
Level = Literal["fault", "note"]
"""A note is worth knowing, but nothing that the site relies on is broken."""

_MOST_OF_A_KIND = 5


@dataclass(frozen=True)
class Finding:
    kind: Kind
    problem: str
    remedy: str
    level: Level = "fault"

    @classmethod
    def of(cls, kind: Kind, error: object, remedy: str, level: Level = "fault") -> "Finding":
        """From a message, in which a remedy usually follows the first sentence. `remedy` serves if none does."""
        problem, *rest = re.split(r"(?<=\.) (?=[A-Z])", str(error), maxsplit=1)
        problem = re.sub(r"^(the|a|an) ", lambda article: article[0].capitalize(), problem)
        return cls(kind, problem, rest[0] if rest else remedy, level)


Check = Callable[[Site], Iterable[Finding]]
"""It changes nothing and waits for no run. The first line of its docstring says what it looks at."""


def first_few(findings: Sequence[Finding]) -> Iterator[Finding]:
    """Of findings that are alike, so that a list does not grow with the site."""
    yield from findings[:_MOST_OF_A_KIND]
    if rest := findings[_MOST_OF_A_KIND:]:
        yield replace(rest[0], problem=f"{len(rest):,} more like these.", remedy="Mend those above, and look again.")
