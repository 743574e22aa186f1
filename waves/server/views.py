"""Gives a route its view of the network, and refuses the sectors and sensors that are not there or not the reader's."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends

from waves.access.rights import Person, Right
from waves.console.network.view import View
from waves.language import Language
from waves.server.guard import Viewer
from waves.server.protocol import Refused
from waves.server.screen import Say
from waves.server.state import Served, State

NEEDS_CUSTOMERS = f'this shows what customers draw, and needs the right "{Right.CUSTOMERS}". Ask an admin.'


@dataclass(frozen=True)
class Views:
    """A view holds a connection, so it must be opened in the route's own thread."""

    served: Served
    person: Person
    say: Language

    @contextmanager
    def whole(self) -> Iterator[View]:
        site, keeper = self.served.site, self.served.rollup
        with keeper.reading(site) as rollup:
            edition, may = (keeper, keeper.edition), self.person.may(Right.CUSTOMERS)
            yield View(site, self.served.boards, rollup, edition, keeper.days_left, self.say, may)

    @contextmanager
    def of_sector(self, name: str) -> Iterator[View]:
        with self.whole() as view:
            if name not in view.site.settings.sectors:
                raise Refused(404, f'site.toml has no sector "{name[:200]}".')
            yield view

    @contextmanager
    def of_sensor(self, name: str) -> Iterator[tuple[View, str]]:
        """With its id, since `name` may be a customer's pseudonym."""
        with self.whole() as view:
            if not view.may_see(name):
                raise Refused(403, NEEDS_CUSTOMERS)
            if (sensor := view.sensor_named(name)) is None:
                raise Refused(404, f'site.toml has no sensor "{name[:200]}".')
            yield view, sensor


async def _views(served: State, person: Viewer, say: Say) -> Views:
    return Views(served, person, say)


Network = Annotated[Views, Depends(_views)]
