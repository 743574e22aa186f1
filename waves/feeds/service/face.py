"""The paper's system manager (§3): all that the command and the console can ask. Each change is one transaction."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from threading import Event

from waves import clock
from waves.database import transaction
from waves.errors import InputError
from waves.feeds.acquisition import Wrappers
from waves.feeds.diffusion import Diffusion
from waves.feeds.evaluation import Drawing
from waves.feeds.evaluation.matching.words import fold
from waves.feeds.formats import read_opml, write_opml
from waves.feeds.language import parse_script
from waves.feeds.language.statements import Drop, Statement
from waves.feeds.service import opml, views
from waves.feeds.service.moving import follow_move
from waves.feeds.service.passes import make_pass, run_until
from waves.feeds.service.records import (
    Actor,
    Change,
    Forbidden,
    Imported,
    Page,
    Publication,
    SourceRow,
    SubscriptionRow,
    Unknown,
)
from waves.feeds.service.registry import Registry
from waves.feeds.service.scripts import Edit, Origin
from waves.feeds.service.searches import Search
from waves.feeds.service.settings import FeedsSettings, adjust, adjustments
from waves.feeds.service.site import sources_of, upkeep_of
from waves.feeds.service.state import State, open_state
from waves.files import is_locked
from waves.site import Site

log = logging.getLogger(__name__)


class Feeds:
    def __init__(self, state: State) -> None:
        self._state, self._db = state, state.db

    @property
    def settings(self) -> FeedsSettings:
        return self._state.settings

    @property
    def adjustments(self) -> dict[str, object]:
        """The settings that were made with `configure`."""
        return adjustments(self._db)

    @property
    def diffusion(self) -> Diffusion:
        return self._state.diffusion

    @property
    def is_running(self) -> bool:
        return is_locked(self._state.lock)

    def run_script(self, actor: Actor, text: str, file: Path | None = None, is_trial: bool = False) -> list[Change]:
        """All of it or none. It replaces what the same `file` defined before. A trial only tells what would change."""
        statements = parse_script(text, file)
        try:
            with self._editing() as registry:
                changes = self._apply(registry, actor, statements, file)
                if is_trial:
                    self._db.rollback()
        except InputError as error:
            raise (error.within(file) if file else error) from None
        return changes

    def drop(self, actor: Actor, name: str) -> list[Change]:
        """With its subscriptions."""
        with self._editing() as registry:
            try:
                return self._apply(registry, actor, [Drop(registry.own(actor, name).noun, name)])
            except InputError as error:
                raise type(error)(error.cause) from None

    def share(self, actor: Actor, name: str, is_shared: bool = True) -> None:
        with self._editing() as registry:
            found = registry.own(actor, name)
            if not is_shared and (users := registry.other_users(found)):
                raise InputError(f"{name} is still used by {', '.join(users)}. It stays shared until they stop.")
            registry.definitions[name] = replace(found, is_shared=is_shared)
            registry.save()

    def unsubscribe(self, actor: Actor, number: int) -> None:
        with self._editing() as registry:
            found = next((each for each in registry.subscriptions.values() if each.id == number), None)
            if not found or not (actor.is_admin or found.owner == actor.name):
                raise Unknown(f"there is no subscription {number}. The list of subscriptions has their numbers.")
            del registry.subscriptions[found.key]
            self.diffusion.forget(number)
            registry.save()

    def configure(self, actor: Actor, values: Mapping[str, object]) -> None:
        """The keys are those of `ADJUSTABLE`. None gives one back to the settings' file."""
        if not actor.is_admin:
            raise Forbidden("only an admin can change the settings.")
        with transaction(self._db):
            adjust(self._db, values)
        self._state.reload_settings()

    def import_opml(
        self, actor: Actor, data: bytes, name: str, base: Path | None = None, is_shared: bool = False
    ) -> Imported:
        outlines, base = read_opml(data, name), base or self._state.folder
        with self._editing() as registry:
            directory = self._state.directory(registry)
            script, imported = opml.sources_for(outlines, actor, base, directory, self._state.addresses)
            self._apply(registry, actor, parse_script(script), base=base, is_shared=is_shared)
        return imported

    def export_opml(self, actor: Actor) -> bytes:
        return write_opml(opml.outlines_of(actor, self._state.directory()))

    def publications(self, actor: Actor, search: str = "") -> list[Publication]:
        """Named sources too. Each word of `search` must be part of the statement or of its owner's name."""
        registry, words = Registry(self._db), fold(search).split()
        texts = ((each, fold(f"{each.text_for(actor)} {each.owner}")) for each in registry.visible(actor))
        found = [each for each, text in texts if all(word in text for word in words)]
        return views.listed(found, actor, registry, self._state)

    def publication(self, actor: Actor, name: str) -> Publication:
        registry = Registry(self._db)
        return views.listed([registry.find(actor, name)], actor, registry, self._state)[0]

    def subscriptions(self, actor: Actor) -> list[SubscriptionRow]:
        listed, diffusion = Registry(self._db).subscriptions.values(), self.diffusion
        mine = (each.for_diffusion() for each in listed if actor.is_admin or each.owner == actor.name)
        return [SubscriptionRow(each.id, each.owner, each.statement, diffusion.standing(each)) for each in mine]

    def sources(self, actor: Actor, search: str = "") -> list[SourceRow]:
        """`search` is as in `collection("…")`."""
        directory, wanted = self._state.directory(), search.strip() and Search(search)
        return [row for _, row in directory.entries(actor) if not wanted or directory.finds(wanted, row)]

    def read(self, actor: Actor, name: str, limit: int = 50, before: int | None = None) -> Page:
        return views.page_of(self._state, actor, name, limit, before)

    def drawing(self, actor: Actor) -> Drawing:
        return views.drawing_of(self._state, actor)

    def refresh(self, actor: Actor, name: str) -> None:
        """Poll its sources now, whether or not it has a subscriber, and return when their items are stored.

        A user of the console cannot have a source polled again within the shortest period.
        """
        make_pass(self._state, Registry(self._db).find(actor, name).name, spares_recent=not actor.is_trusted)

    def join_alerts(self) -> bool:
        """Bring the context of the site's alerts up to date. False if no publication gives them any."""
        if not (upkeep := upkeep_of(self._state)):
            raise InputError("only a site has alerts. Give it with --site.")
        # Before the polls too, in case there is no time for them to end.
        if names := upkeep.join():
            make_pass(self._state, " ".join(names))
            upkeep.join()
        return bool(names)

    def run_once(self) -> list[str]:
        """Poll every source in use, and write every output. Gives the failures: any output's, or all sources'."""
        started, failures = clock.now(), make_pass(self._state, None)
        errors = [each.error for each in self._state.acquisition.health() if each.polled_at >= started]
        if errors and all(errors):
            failures.append("No source could be read. The outputs keep what they had. See waves feeds sources.")
            log.warning("%s", failures[-1])
        return failures

    def run(self, stop: Event, on_ready: Callable[[], None] = lambda: None) -> None:
        """Until `stop` is set. It follows the changes that others make meanwhile."""
        run_until(self._state, stop, on_ready)

    @contextmanager
    def _editing(self) -> Iterator[Registry]:
        with transaction(self._db):
            follow_move(self._state)
            yield Registry(self._db)
        if upkeep := upkeep_of(self._state):
            upkeep.follow_edit()

    def _apply(
        self,
        registry: Registry,
        actor: Actor,
        statements: list[Statement],
        file: Path | None = None,
        base: Path | None = None,
        is_shared: bool = False,
    ) -> list[Change]:
        state, diffusion = self._state, self.diffusion
        base = file.absolute().parent.resolve() if file else base or (Path.cwd() if actor.is_trusted else state.folder)
        origin = Origin(actor, state.folder, base, str(base / file.name) if file else None, clock.now(), is_shared)
        edit = Edit(registry, state.addresses, origin)
        edit.apply(statements)
        edit.check_files(state.directory(registry, health=()))
        changes = registry.changes()
        for number in registry.ended():
            diffusion.forget(number)
        registry.save()
        for key, statement in edit.subscribed.items():
            diffusion.add(registry.subscriptions[key].for_diffusion(statement))
        for change in changes:
            if change.action == "dropped" and change.kind != "subscription":
                state.store.drop(change.name)
        return changes + edit.remarks


@contextmanager
def open_feeds(state: Path, site: Site | None = None, wrappers: Wrappers | None = None) -> Iterator[Feeds]:
    """For one thread. `wrappers` are the built-in sources, by an address that begins with `waves:`."""
    with open_state(state, site, {**sources_of(site), **(wrappers or {})}) as opened:
        yield Feeds(opened)
