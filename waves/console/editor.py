"""The editor: what it is asked to try, what it answers, and examples to start from."""

import math
from dataclasses import dataclass
from datetime import date, datetime
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from waves.adhoc.drafts import Draft, try_draft
from waves.adhoc.trials import Gives
from waves.errors import InputError
from waves.query.syntax.limits import MAX_CHARACTERS
from waves.resources import ONTOLOGY
from waves.site import Site
from waves.timeline import FIRST_DAY, LAST_DAY

MOST_DAYS = 31
MOST_ROWS = 500
_MOST_COLUMNS = 50
_LONGEST_CELL = 500

Day = Annotated[date, Field(ge=FIRST_DAY, le=LAST_DAY)]
Cell = bool | int | float | str | None


class TrialAsked(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: str = Field(
        max_length=MAX_CHARACTERS, description="Statements, of which the last is tried, or one continuous query."
    )
    first: Day
    last: Day | None = Field(None, description=f"By default `first`. A trial covers at most {MOST_DAYS} days.")
    results: bool = Field(False, description="Each window's figures, in place of the alerts.")

    def draft(self, sees_customers: bool) -> Draft:
        last = self.last or self.first
        if last < self.first:
            raise InputError("the last day is before the first. Swap them.")
        if (last - self.first).days >= MOST_DAYS:
            raise InputError(f"a trial covers at most {MOST_DAYS} days. For more, use waves rules try.")
        return Draft(self.text, (self.first, last), self.results, sees_customers)


class TrialAnswer(BaseModel):
    name: str
    gives: Gives
    header: list[str]
    rows: list[list[Cell]] = Field(description=f"The first {MOST_ROWS}. Times are in ISO 8601.")
    total: int
    warnings: list[str]
    file: str = Field(description="Where in the site's folder the text goes, to become a rule.")
    customers_hidden: bool = Field(description="The site has customers' meters, and the trial did not see them.")


def answer_trial(site: Site, draft: Draft) -> TrialAnswer:
    tried = try_draft(site, draft, MOST_ROWS)
    trial = tried.trial
    if len(trial.header) > _MOST_COLUMNS:
        raise InputError(f"the answer has more than {_MOST_COLUMNS} columns. Select fewer variables.")
    return TrialAnswer(
        name=trial.name,
        gives=trial.gives,
        header=trial.header,
        rows=[list(map(_cell, row)) for row in trial.rows],
        total=trial.total,
        warnings=tried.warnings,
        file=tried.file,
        customers_hidden=bool(site.customers) and not draft.sees_customers,
    )


def _cell(value: object) -> Cell:
    if isinstance(value, datetime):
        return value.isoformat()
    if value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    text = str(value)
    return text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}…"


@dataclass(frozen=True)
class Example:
    name: str
    text: str


def examples(site: Site, day: date) -> list[Example]:
    """One on observations is bounded to `day`."""
    span = site.calendar.span(day)
    bounds = {"$start": span.start, "$end": span.end}
    found = []
    for file in sorted((ONTOLOGY / "examples").iterdir()):
        text = file.read_text(encoding="utf-8")
        for name, at in bounds.items():
            text = text.replace(name, site.calendar.local(at).isoformat())
        found.append(Example(file.stem.partition("-")[2], text))
    return found
