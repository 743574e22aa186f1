"""Opens the feeds for a request. Nobody is trusted with the machine through the console, not even an admin."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from waves.access.rights import Person, Right
from waves.console.feeds.desk import FeedDesk
from waves.console.menu import menu_of
from waves.feeds.service import Actor, Feeds, Forbidden, Unknown, open_feeds
from waves.server.protocol import Refused
from waves.site import Site


def feeds_of(site: Site) -> AbstractContextManager[Feeds]:
    # To open them is to make their database, which a folder of passes must not get.
    if "feeds" not in menu_of(site):
        raise Refused(404, "this folder holds no feeds.")
    return open_feeds(site.feeds_state, site)


@contextmanager
def desk_of(site: Site, person: Person) -> Iterator[FeedDesk]:
    """Not a dependency, since FastAPI may run one in another thread than its route, which SQLite refuses."""
    try:
        with feeds_of(site) as feeds:
            yield FeedDesk(feeds, Actor(person.name, is_admin=person.may(Right.ADMINISTER)), site)
    except (Unknown, Forbidden) as error:
        raise Refused(404 if isinstance(error, Unknown) else 403, error.cause) from None
