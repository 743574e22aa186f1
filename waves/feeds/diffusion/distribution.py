"""Gives each subscription the results that it has not had, when its period has passed.

Results are stored before they come here, and each subscription has a cursor in them. A document is simply written
again after a crash. A message's extent is recorded before it is queued, under a key that the outbox takes once.
"""

import logging
import sqlite3
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from waves.delivery.outbox import Outbox, open_outbox, outbox_path
from waves.errors import InputError, WavesError
from waves.feeds.acquisition import without_secrets
from waves.feeds.acquisition.guard import Reach
from waves.feeds.diffusion import targets
from waves.feeds.diffusion.documents import latest_first, render, url_of, write_file
from waves.feeds.diffusion.letters import MOST_IN_ONE, TOPIC, Letter
from waves.feeds.diffusion.outlets import Outlet, Outlets, Served
from waves.feeds.diffusion.settings import DiffusionSettings
from waves.feeds.diffusion.subscriptions import DOCUMENTS, MESSAGES, Results, Standing, Subscription
from waves.feeds.diffusion.surroundings import PUBLIC, Surroundings
from waves.files import stamp_of
from waves.site import Site
from waves.timeline import DAY, MINUTE, Instant

log = logging.getLogger(__name__)

_PAUSE_AFTER_A_FAILURE = MINUTE


class Diffusion:
    def __init__(
        self,
        db: sqlite3.Connection,
        state: Path,
        settings: DiffusionSettings,
        site: Site | None = None,
        reach: Reach = PUBLIC,
    ) -> None:
        self._outlets = Outlets(db)
        self._around = Surroundings(state, settings, site, reach)

    def add(self, subscription: Subscription) -> None:
        """Check a new or changed subscription, and record it. Call it inside a transaction."""
        try:
            targets.check(subscription, self._around)
            file = targets.file_of(subscription, self._around.state) if subscription.kind == "file" else None
            self._outlets.open(subscription.id, file, subscription.kind in MESSAGES)
        except InputError as error:
            at = subscription.statement.at
            raise InputError(str(error), line=at.line, column=at.column) from None

    def relocate(self, subscription: Subscription) -> None:
        """After its script or the state has moved. A file that has come along is simply written again."""
        if subscription.kind == "file" and (outlet := self._outlets.of(subscription.id)):
            self._outlets.update(outlet, file=str(targets.file_of(subscription, self._around.state)), made_from=None)

    def forget(self, subscription: int) -> None:
        """Its URL ends. Its file stays, and so do its messages in the outbox."""
        self._outlets.close(subscription)

    def deliver(
        self, subscriptions: Iterable[Subscription], results: Results, now: Instant, force: bool = False
    ) -> list[str]:
        """Call it outside a transaction. One that fails holds back no other. Return the failures."""

        @cache
        def last_of(publication: str) -> int:
            return next((number for number, _ in results.latest(publication, 1)), 0)

        outlets, failures = self._outlets.all(), []
        for subscription in subscriptions:
            outlet, name = outlets.get(subscription.id), subscription.statement.publication
            if not outlet or not (force or now >= (outlet.failed_at or 0) + _PAUSE_AFTER_A_FAILURE):
                continue
            # A clock that was set back must not silence it for as long.
            is_due = force or not 0 <= now - (outlet.delivered_at or now + 1) < self._period(subscription)
            is_behind = is_due and subscription.kind != "reader" and last_of(name) != outlet.cursor
            try:
                if subscription.kind in DOCUMENTS:
                    self._publish(subscription, outlet, results, now, is_behind or force)
                elif outlet.promised > outlet.cursor or (is_behind and last_of(name) > outlet.cursor):
                    self._post(subscription, outlet, results, now)
            except (WavesError, OSError) as error:
                failures.append(self._fail(subscription, outlet, error, now, force))
        return failures

    def standing(self, subscription: Subscription) -> Standing:
        if not (outlet := self._outlets.of(subscription.id)):
            return Standing(subscription.target, self._period(subscription), None, 0, None, None)
        where = url_of(subscription, outlet, self._around) if subscription.kind == "url" else outlet.file
        return Standing(
            where or without_secrets(subscription.target),
            self._period(subscription),
            outlet.delivered_at,
            outlet.items,
            outlet.error or self._unsent(outlet),
            outlet.secret if subscription.kind == "webhook" else None,
        )

    def failures(self) -> list[str]:
        """Of the outputs that could not be made. A message that waits in the outbox has been."""
        return [outlet.error for outlet in self._outlets.all().values() if outlet.error]

    def owed(self) -> dict[int, int]:
        """For each subscription that is sent messages, the number of the last result that it has had."""
        return {number: outlet.cursor for number, outlet in self._outlets.all().items() if outlet.takes_messages}

    def document(self, token: str) -> Served | None:
        return self._outlets.served(token)

    def _unsent(self, outlet: Outlet) -> str | None:
        if not (outlet.takes_messages and outbox_path(self._around.outbox_folder).exists()):
            return None
        with open_outbox(self._around.outbox_folder) as outbox:
            last = outbox.last_under(f"{TOPIC} {outlet.token} ")
        return f"message {last.id} is not sent: {last.error}" if last and last.error else None

    def _period(self, subscription: Subscription) -> int:
        return subscription.statement.every or getattr(self._around.settings.outputs, f"{subscription.kind}_every", 0)

    def _publish(self, wish: Subscription, outlet: Outlet, results: Results, now: Instant, is_behind: bool) -> None:
        """A missing file, an edited stylesheet and a new format do not wait for the period."""
        around, most = self._around, self._around.settings.outputs.items
        stylesheet = targets.stylesheet_file(wish, around.state)
        made_from = f"{targets.format_of(wish)} {most} {stylesheet and stamp_of(stylesheet)}"
        is_missing = outlet.file and not stamp_of(Path(outlet.file))
        if not (is_behind or is_missing or outlet.error or made_from != outlet.made_from):
            return
        latest = results.latest(wish.statement.publication, most)
        document = render(wish, latest_first(latest), around, None if outlet.file else url_of(wish, outlet, around))
        if outlet.file:
            write_file(Path(outlet.file), document.content)
        else:
            self._outlets.serve(outlet, document.content_type, document.content, now)
        # An empty document starts no period, so the first items do not wait behind it.
        self._succeed(outlet, now if latest else None, latest[0][0] if latest else 0, len(latest), made_from=made_from)

    def _post(self, wish: Subscription, outlet: Outlet, results: Results, now: Instant) -> None:
        targets.require_a_server(wish, self._around)
        cursor, promised, items = outlet.cursor, outlet.promised, outlet.items
        with open_outbox(self._around.outbox_folder) as outbox:
            while batch := results.after(wish.statement.publication, cursor, MOST_IN_ONE[wish.kind]):
                if promised > cursor:
                    batch = [each for each in batch if each[0] <= promised]
                else:
                    self._check_allowance(wish, outbox, now)
                    self._outlets.update(outlet, promised=(promised := batch[-1][0]))
                if batch:
                    envelope, body = Letter(wish, latest_first(batch), self._around).sealed(outlet.secret)
                    with outbox.transaction():
                        outbox.add([f"{TOPIC} {outlet.token} {cursor}"], envelope, body)
                cursor, items = promised, items + len(batch)
                self._succeed(outlet, now, cursor, items)

    def _check_allowance(self, wish: Subscription, outbox: Outbox, now: Instant) -> None:
        if wish.kind == "sms" and (sms := self._around.settings.sms):
            sent = outbox.queued_times(targets.recipient_of(wish), TOPIC, now - DAY)
            if len(sent) >= sms.most_a_day:
                raise WavesError("this number has had its most_a_day. The new items will go in its next message.")

    def _succeed(self, outlet: Outlet, at: Instant | None, cursor: int, items: int, **more: object) -> None:
        self._outlets.update(outlet, delivered_at=at, cursor=cursor, items=items, failed_at=None, error=None, **more)

    def _fail(self, wish: Subscription, outlet: Outlet, error: Exception, now: Instant, tell_again: bool) -> str:
        cause = str(error)
        if isinstance(error, OSError):
            cause = f"{outlet.file or 'the outbox'} cannot be written: {error.strerror or error}."
        self._outlets.update(outlet, failed_at=now, error=cause)
        failure = f"The {wish.kind.upper()} output of {wish.statement.publication} waits: {cause}"
        if tell_again or cause != outlet.error:
            log.warning("%s", failure)
        return failure
