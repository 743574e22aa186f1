"""What a restore must not take back: messages that went, purges, and the audit log.

A witness is a later state of the site: the one being replaced, or a later backup. Any of its stores may be lost.
"""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from waves.access import audit
from waves.author import author
from waves.care.stores import site_at_any_cost
from waves.database import open_sqlite, transaction
from waves.errors import WavesError, is_disk_full
from waves.recovery.contents import SCHEMAS, copy_database
from waves.recovery.messages import carry_feeds, count_held_back, hold_back, merge_outbox, skip_used_keys
from waves.recovery.purges import purge_again
from waves.recovery.records import Backup
from waves.site import Site

_OUTBOX, _FEEDS = "var/outbox.sqlite", "var/feeds/feeds.sqlite"
_ACCOUNTS, _AUDIT = "var/accounts.sqlite", "var/audit.sqlite"
_MANIFEST, _CATALOG = "var/lake/manifest.sqlite", "var/lake/catalog.sqlite"
_LOGGED = "made_at, author, via, address, action, subject, detail, is_personal"
_MERGE_AUDIT = f"""
    INSERT INTO main.changes ({_LOGGED})
    SELECT {_LOGGED} FROM later.changes EXCEPT SELECT {_LOGGED} FROM main.changes ORDER BY made_at"""
_ACCOUNTS_OF = "SELECT name, role, sees_customers, password_hash FROM {}.accounts"
_NAMES_TOLD = 10


def apply_hindsight(backup: Backup, new: Path, present: Path, *earlier: Path) -> list[str]:
    """Amend the site in `new`. Return what the person who restores it must know."""
    with TemporaryDirectory(dir=new.parent) as scratch:
        stores = _Stores(new, [*earlier, present], Path(scratch))
        site = _site_of(new, present)
        cautions = [*_messages(stores), *_purges(stores, site), *_access(stores), *_customers(site, present)]
    audit.record(site, audit.Change(author(), "command", None, "waves restore", backup.folder.name))
    return cautions + [f"The site was already damaged when it was backed up: {each}." for each in backup.faults]


class _Stores:
    def __init__(self, new: Path, witnesses: list[Path], scratch: Path) -> None:
        self.new, self._witnesses, self._scratch = new, witnesses, scratch

    def has(self, name: str) -> bool:
        return (self.new / name).exists()

    def open(self, name: str) -> closing[sqlite3.Connection]:
        if not self.has(name):
            (self.new / name).touch(0o600)
        return closing(open_sqlite(self.new / name, SCHEMAS[name]))

    def later(self, name: str) -> list[Path]:
        """Copies, in today's format, of the witnesses' that are sound. The latest is last."""
        copies = []
        for number, witness in enumerate(self._witnesses):
            if (witness / name).exists():
                try:
                    copy_database(witness / name, copy := self._scratch / str(number) / name)
                    open_sqlite(copy, SCHEMAS[name]).close()
                    copies.append(copy)
                except (sqlite3.DatabaseError, WavesError) as error:
                    if is_disk_full(error):
                        raise
        return copies

    def current(self, name: str) -> Path:
        """Where `later` puts that of the site being replaced."""
        return self._scratch / str(len(self._witnesses) - 1) / name

    def beside(self, name: str, copies: list[Path]) -> Iterator[sqlite3.Connection]:
        """The restored store, in a transaction, with each copy in turn as `later`."""
        for copy in copies:
            with self.open(name) as db:
                db.execute("ATTACH ? AS later", (str(copy),))
                with transaction(db):
                    yield db


def _site_of(new: Path, present: Path) -> Site:
    """Settings that name a file outside their folder cannot be read in another place."""
    site, mistake = site_at_any_cost(new)
    return replace(site_at_any_cost(present)[0], elsewhere=new / "var") if mistake else site


def _messages(stores: _Stores) -> Iterator[str]:
    outboxes, current = stores.later(_OUTBOX), stores.current(_OUTBOX)
    for db in stores.beside(_OUTBOX, [each for each in outboxes if each != current]):
        merge_outbox(db)
    if stores.has(_OUTBOX):
        with stores.open(_OUTBOX) as db:
            hold_back(db)
        if current not in outboxes:
            yield "The last outbox is lost, so a report or an alert sent since the last backup may be sent once more."
    for db in stores.beside(_OUTBOX, [each for each in outboxes if each == current]):
        merge_outbox(db)
    if stores.has(_OUTBOX):
        with stores.open(_OUTBOX) as db:
            if held := count_held_back(db):
                yield f"Messages that may have gone already are held back: {held}. waves outbox retry sends them."
    if stores.has(_FEEDS):
        for db in stores.beside(_FEEDS, stores.later(_FEEDS)):
            carry_feeds(db)
        for db in stores.beside(_FEEDS, [stores.new / _OUTBOX] if stores.has(_OUTBOX) else []):
            if skip_used_keys(db):
                yield "The feeds' last state is lost, so items that came since the backup may be sent once more."


def _purges(stores: _Stores, site: Site) -> Iterator[str]:
    manifests, catalogs = stores.later(_MANIFEST), stores.later(_CATALOG)
    if stores.has(_CATALOG) or stores.has(_MANIFEST):
        if count := purge_again(site, manifests, catalogs):
            yield f"What was purged since the backup is purged again: {count} in the catalog. The backup still has it."
        if stores.has(_CATALOG) and stores.current(_CATALOG) not in catalogs:
            yield "No later catalog tells what was purged on request since the last backup. Repeat any such purge."


def _access(stores: _Stores) -> Iterator[str]:
    for db in stores.beside(_AUDIT, stores.later(_AUDIT)):
        db.execute(_MERGE_AUDIT)
    if stores.has(_ACCOUNTS):
        with stores.open(_ACCOUNTS) as db:
            db.execute("DELETE FROM sessions")
    for db in stores.beside(_ACCOUNTS, stores.later(_ACCOUNTS)[-1:]):
        then, since = ({tuple(row) for row in db.execute(_ACCOUNTS_OF.format(each))} for each in ("main", "later"))
        if names := {name for name, *_ in then ^ since}:
            yield f"These accounts have changed since the backup, and are as they were then: {_listed(names)}."
        query = "SELECT id FROM main.tokens WHERE digest NOT IN (SELECT digest FROM later.tokens)"
        if tokens := {str(number) for (number,) in db.execute(query)}:
            yield f"These tokens were revoked since the backup, and work again: {_listed(tokens)}. See waves token."


def _customers(site: Site, present: Path) -> Iterator[str]:
    if exposed := site_at_any_cost(present)[0].customers & (site.settings.sensors.keys() - site.customers):
        yield f"These meters were declared customers' since the backup. Declare them again: {_listed(exposed)}."


def _listed(names: Collection[str]) -> str:
    return ", ".join(sorted(names)[:_NAMES_TOLD]) + ", …" * (len(names) > _NAMES_TOLD)
