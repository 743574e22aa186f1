"""Keeps the board in step with the journal. Triage is independent between subjects, so only the changed are read."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from threading import Lock

from waves.serving.board import Board
from waves.serving.journal import Journal, Revision, open_journal
from waves.serving.records import Publication, Work
from waves.serving.triage import Case, triage
from waves.site import Site

# Past this many subjects, one query for all is quicker than one for each.
_MOST_SUBJECTS = 300


@dataclass(frozen=True)
class Boards:
    """The journal at one revision."""

    whole: Board = field(default_factory=Board)
    public: Board = field(default_factory=Board)
    """Without the alerts on customers' meters."""
    works: Sequence[Work] = ()
    publication: Publication | None = None
    revision: Revision | None = None


class BoardKeeper:
    """Threads may share it."""

    def __init__(self) -> None:
        self._boards = Boards()
        self._customers: frozenset[str] = frozenset()
        self._lock = Lock()

    def current(self, site: Site) -> Boards:
        """With every write made before the call. If there was none, it is the same object as last time."""
        with self._lock, open_journal(site) as journal:
            known = self._boards if site.customers is self._customers or site.customers == self._customers else Boards()
            # Taken before the journal is read, so that a write made meanwhile is read again next time.
            revision, publication = journal.revision(), journal.publication()
            if (revision, publication) != (known.revision, known.publication):
                works = journal.works()
                old, new = _changes(journal, known, revision, works)
                whole = known.whole.replacing(old, new)
                shown = [case for case in new if not site.is_personal(case.alert)]
                is_all_public = len(shown) == len(new) and len(known.public.cases) == len(known.whole.cases)
                public = whole if is_all_public else known.public.replacing(old, shown)
                self._boards = Boards(whole, public, works, publication, revision)
            self._customers = site.customers
            return self._boards


def _changes(
    journal: Journal, known: Boards, revision: Revision, works: list[Work]
) -> tuple[Sequence[Case], Sequence[Case]]:
    """The cases that may have changed, as they were and as they are."""
    if known.revision and revision.follows(known.revision):
        subjects = journal.subjects_since(known.revision) | _near(known.whole, set(works) ^ set(known.works))
        if len(subjects) <= _MOST_SUBJECTS:
            old = [case for subject in subjects for case in known.whole.shelf("subject", subject)]
            alerts = [each for subject in subjects for each in journal.alerts_on(subject)]
            return old, triage(alerts, journal.statuses_of(alerts), works)
    return known.whole.cases, triage(journal.alerts(), journal.statuses(), works)


def _near(board: Board, works: set[Work]) -> set[str]:
    """The subjects that these works may explain. A transfer is also explained by work at its source."""
    cases = [case for work in works for sector in work.sectors for case in board.of_sector(sector)]
    return {case.alert.subject for case in (*cases, *board.shelf("kind", "transfer"))} if works else set()
