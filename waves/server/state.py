"""What the routes share."""

import asyncio
import logging
from dataclasses import dataclass, field
from threading import Event, Lock, Semaphore
from typing import Annotated

from fastapi import Depends, Request

from waves.access.attempts import Attempts
from waves.access.rights import Person
from waves.care.rounds import Rounds
from waves.console.activity import SpeedWatch
from waves.console.alerts import board_for
from waves.console.lake.desk import Desk
from waves.console.lake.verification import Verifier
from waves.console.network.warming import warm
from waves.console.rules import RulebookKeeper
from waves.errors import InputError
from waves.rollup import Keeper
from waves.server.snapshots import Snapshots
from waves.server.timing import RequestMetrics
from waves.serving.board import Board
from waves.serving.boards import BoardKeeper, Boards
from waves.serving.embedded import EmbeddedStore
from waves.serving.owner import Owner
from waves.site import Site
from waves.site.console import Console
from waves.site.load import edits_of, load_site

log = logging.getLogger(__name__)

MOST_STREAMS = 64


@dataclass(kw_only=True)
class Hosted:
    """Enough for the routes that need no water network: accounts, feeds and satellite passes."""

    site: Site
    """As its settings last stood without a mistake."""
    stopping: Event = field(default_factory=Event)
    console: Console = field(default_factory=Console)
    """Where the server listens, which a change to the settings does not move."""
    attempts: Attempts = field(default_factory=Attempts)
    requests: RequestMetrics = field(default_factory=RequestMetrics)


@dataclass(kw_only=True)
class Served(Hosted):
    owner: Owner
    store: EmbeddedStore
    snapshots: Snapshots
    trouble: str | None = "the triplestore is being loaded."
    """Why the store is not in step with the journal."""
    rounds: Rounds = field(default_factory=Rounds)
    keeper: BoardKeeper = field(default_factory=BoardKeeper)
    streams: Semaphore = field(default_factory=lambda: Semaphore(MOST_STREAMS))
    """One for each page that follows the alerts."""
    rulebook: RulebookKeeper = field(default_factory=RulebookKeeper)
    speed: SpeedWatch = field(default_factory=SpeedWatch)
    trials: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(2))
    """A place for each trial of a rule that may run at once."""
    rollup: Keeper = field(default_factory=lambda: Keeper(then=warm))
    desk: Desk = field(default_factory=Desk)
    verifier: Verifier = field(default_factory=Verifier)
    errands: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(3))
    """A place for each of the lake's files that may be parsed at once."""
    _edits: object = None
    _reading: Lock = field(default_factory=Lock)

    def read_settings(self) -> object:
        """Take in any edit, in turn, so that a slower reader cannot put older ones back. Return the edits' stamp."""
        with self._reading:
            if (edits := edits_of(self.site.folder)) != self._edits:
                self._edits = edits
                try:
                    self.site = load_site(self.site.folder)
                except InputError as error:
                    log.warning("%s The settings from before stay in use.", error)
            return edits

    @property
    def boards(self) -> Boards:
        """Each use looks at the journal, so take it once in a request, and not in an `async` route."""
        return self.keeper.current(self.site)

    @property
    def board(self) -> Board:
        """With the alerts on customers' meters."""
        return self.boards.whole

    def board_for(self, person: Person) -> Board:
        return board_for(self.boards, person)


async def _served(request: Request) -> Served:
    served: Served = request.app.state.served
    return served


State = Annotated[Served, Depends(_served)]
Host = Annotated[Hosted, Depends(_served)]
