"""Where to look for a loss."""

from pydantic import BaseModel

from waves.language import Language
from waves.locate.location import Candidate
from waves.locate.stored import stored_location
from waves.serving.triage import Case
from waves.site import Site


class SearchArea(BaseModel):
    reason: str
    """What was found, or why no pipe is named."""
    begin_at: str | None = None
    pipes: list[Candidate] = []
    """The one at which to begin, and then the others, likeliest first."""

    @property
    def names(self) -> list[str]:
        return [each.pipe for each in self.pipes] or ([self.begin_at] if self.begin_at else [])


def search_area(site: Site, case: Case, say: Language) -> SearchArea | None:
    """None for what is not a loss. The journal's pipe holds, since a run's fuller answer may have been deleted."""
    if case.group != "loss":
        return None
    pipe, found = case.published.pipe, stored_location(site, case.alert) if site.settings.network else None
    if found and found.pipe == pipe:
        return SearchArea(reason=say.evidence(found.reason), begin_at=pipe, pipes=list(found.pipes))
    if pipe:
        return SearchArea(reason=say("begin_at", pipe=pipe), begin_at=pipe)
    is_awaited = site.settings.network and case.published.verdict == "provisional"
    return SearchArea(reason=say("alert_pipe_awaited" if is_awaited else "alert_no_pipe"))
