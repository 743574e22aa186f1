"""The filter graph, as one person may see it."""

from threading import Lock

from pydantic import BaseModel, Field

from waves.access.rights import Person, Right
from waves.console.assessment import published_day
from waves.console.rulebook import BatchDay, Filter, Rulebook, RuleMistake, read_rulebook
from waves.filters.definitions import file_stamps
from waves.serving.journal import open_journal
from waves.site import Site


class Rules(BaseModel):
    measures: list[str] = Field(description="The streams of readings that the site has.")
    filters: list[Filter] = Field(description="Each after what it reads.")
    mistakes: list[RuleMistake] = Field(description="The statements that do not run.")
    warnings: list[str]
    last_day: BatchDay | None = Field(description="What the filters gave on the last published day.")


class RulebookKeeper:
    """Keeps the rulebook until an edit or a publication, since a large site's takes seconds. Threads may share it."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._kept: tuple[Site, object, Rulebook] | None = None

    def rules(self, site: Site, person: Person) -> Rules:
        book = self._current(site)
        return Rules(
            measures=book.measures,
            filters=book.filters if person.may(Right.CUSTOMERS) else book.discreet,
            mistakes=book.mistakes,
            warnings=book.warnings,
            last_day=book.last_day,
        )

    def _current(self, site: Site) -> Rulebook:
        with open_journal(site) as journal:
            publication = journal.publication()
        version = file_stamps(site.folder), publication
        with self._lock:
            if self._kept is None or self._kept[0] is not site or self._kept[1] != version:
                self._kept = site, version, read_rulebook(site, published_day(site, publication))
            return self._kept[2]
