"""The journal: what cannot be recomputed from the lake."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import fields, replace
from datetime import date
from typing import NamedTuple

from waves import clock
from waves.author import author
from waves.database import open_sqlite, transaction
from waves.filters.feedback import Change, Exclusion
from waves.lake.days import ALERT_COLUMNS
from waves.results import Alert
from waves.serving.records import Publication, Published, Status, Work, standing
from waves.site import Site
from waves.timeline import ALWAYS, Instant, Span

_ABOUT_ALERT = [field.name for field in fields(Published)][2:]
_COLUMNS = ["id", *ALERT_COLUMNS, *_ABOUT_ALERT]
_WORD = ", ".join(field.name for field in fields(Status))


class Revision(NamedTuple):
    """How far each table has come. Saving an alert replaces its row, and so gives it a higher rowid than any other."""

    layout: int
    """Changes at a migration or a vacuum, which may number the rows anew."""
    alerts: int
    statuses: int
    works: int

    def follows(self, other: "Revision") -> bool:
        return self.layout == other.layout and self.alerts >= other.alerts and self.statuses >= other.statuses


class Journal:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def transaction(self) -> AbstractContextManager[None]:
        """The speed layer waits while one is open, so keep it short."""
        return transaction(self._connection)

    def alerts(self) -> list[Published]:
        return self._alerts("ORDER BY detected_at, id")

    def alerts_on(self, subject: str, since: Instant = ALWAYS) -> list[Published]:
        return self._alerts("WHERE subject = ? AND seen_until >= ?", subject, since)

    def alerts_about(self, subjects: Iterable[str]) -> list[Published]:
        clause = "WHERE subject IN (SELECT value FROM json_each(?)) ORDER BY detected_at, id"
        return self._alerts(clause, json.dumps([*subjects]))

    def in_play(self, since: Instant) -> list[Published]:
        """Those that stand open, or were seen after an instant of event time."""
        return self._alerts("WHERE seen_until >= ? OR (ended_at IS NULL AND verdict <> 'retracted')", since)

    def doubted(self) -> list[Published]:
        return self._alerts("WHERE doubt <> '' ORDER BY detected_at, id")

    def open_or_retracted(self, since: Instant) -> list[Published]:
        """Of those that were raised or judged since then, by the wall clock."""
        lately = "(recorded_at >= ? OR judged_at >= ?)"
        return self._alerts(f"WHERE (ended_at IS NULL OR verdict = 'retracted') AND {lately}", since, since)

    def alert(self, alert_id: str) -> Published | None:
        return next(iter(self._alerts("WHERE id = ?", alert_id)), None)

    def _alerts(self, clause: str, *values: object) -> list[Published]:
        rows = self._connection.execute(f"SELECT {', '.join(_COLUMNS)} FROM alerts {clause}", values).fetchall()
        cut = 1 + len(ALERT_COLUMNS)
        return [Published(row[0], Alert(*row[1:cut]), *row[cut:]) for row in rows]

    def saved_since(self, row: int) -> list[Published]:
        """`row` is the `alerts` of a revision."""
        return self._alerts("WHERE rowid > ? ORDER BY rowid", row)

    def has_alert(self, alert_id: str) -> bool:
        return self._connection.execute("SELECT 1 FROM alerts WHERE id = ?", (alert_id,)).fetchone() is not None

    def revision(self) -> Revision:
        query = """
            SELECT (SELECT schema_version FROM pragma_schema_version),
                   (SELECT coalesce(max(rowid), 0) FROM alerts), (SELECT coalesce(max(id), 0) FROM statuses),
                   (SELECT count(*) FROM works) + (SELECT count(*) FROM work_removals)"""
        return Revision(*self._connection.execute(query).fetchone())

    def subjects_since(self, revision: Revision) -> set[str]:
        """Those with an alert that was saved, or had a word, after that revision."""
        query = """
            SELECT subject FROM alerts WHERE rowid > ?
            UNION ALL SELECT subject FROM statuses CROSS JOIN alerts ON alerts.id = alert WHERE statuses.id > ?"""
        return {subject for (subject,) in self._connection.execute(query, (revision.alerts, revision.statuses))}

    def live_subjects(self) -> set[str]:
        """Those with an alert on which the speed layer spoke last."""
        return {subject for (subject,) in self._connection.execute("SELECT subject FROM alerts WHERE layer = 'speed'")}

    def save(self, alerts: Iterable[Published]) -> None:
        """Call it inside a transaction."""
        rows = (
            (each.alert.subject, each.id, *vars(each.alert).values(), *(getattr(each, name) for name in _ABOUT_ALERT))
            for each in alerts
        )
        query = f"INSERT OR REPLACE INTO alerts (subject, {', '.join(_COLUMNS)}) VALUES (?{', ?' * len(_COLUMNS)})"
        self._connection.executemany(query, rows)

    def publication(self) -> Publication | None:
        row = self._connection.execute("SELECT until, version FROM publication").fetchone()
        return Publication(*row) if row else None

    def set_publication(self, publication: Publication) -> None:
        query = "INSERT OR REPLACE INTO publication VALUES (1, ?, ?)"
        self._connection.execute(query, (publication.until, publication.version))

    def merged(self) -> tuple[dict[str, str], str | None]:
        """The days' commits as the last merge found them, and the version of all else that it relied on."""
        row = self._connection.execute("SELECT version FROM merged_with").fetchone()
        return dict(self._connection.execute("SELECT * FROM merged_days").fetchall()), row[0] if row else None

    def set_merged(self, changes: Mapping[str, str | None], version: str) -> None:
        """A day that has no commit any more is given with None. Call it in the transaction that saves the alerts."""
        self._connection.executemany("DELETE FROM merged_days WHERE day = ?", [(day,) for day in changes])
        self._connection.executemany(
            "INSERT INTO merged_days VALUES (?, ?)", [row for row in changes.items() if row[1]]
        )
        self._connection.execute("INSERT OR REPLACE INTO merged_with VALUES (1, ?)", (version,))

    def raise_fence(self, filter_name: str, token: int) -> int:
        """Return the highest token that the filter has shown, this one included."""
        higher = "ON CONFLICT (filter) DO UPDATE SET token = max(token, excluded.token)"
        query = f"INSERT INTO fences VALUES (?, ?) {higher} RETURNING token"
        return int(self._connection.execute(query, (filter_name, token)).fetchall()[0][0])

    def withdrawn(self, day: date, until: Instant) -> list[Published]:
        """The retractions for this day's report: those that no report has told yet, and those that it told before."""
        untold = "verdict = 'retracted' AND retracted_on IS NULL AND detected_at <= ?"
        self._connection.execute(f"UPDATE alerts SET retracted_on = ? WHERE {untold}", (str(day), until))
        return self._alerts("WHERE retracted_on = ? ORDER BY detected_at, id", str(day))

    def history(self, alert_id: str) -> list[Status]:
        """Operators' words on an alert, in order."""
        rows = self._connection.execute(f"SELECT {_WORD} FROM statuses WHERE alert = ? ORDER BY id", (alert_id,))
        return [Status(*row) for row in rows]

    def statuses(self) -> dict[str, Status]:
        words: dict[str, list[Status]] = {}
        for alert, *word in self._connection.execute(f"SELECT alert, {_WORD} FROM statuses ORDER BY id"):
            words.setdefault(alert, []).append(Status(*word))
        return {alert: standing(its) for alert, its in words.items()}

    def statuses_of(self, alerts: Iterable[Published]) -> dict[str, Status]:
        return {each.id: standing(self.history(each.id)) for each in alerts}

    def recent_assignees(self) -> list[str]:
        query = "SELECT assignee FROM statuses WHERE assignee IS NOT NULL ORDER BY id DESC LIMIT 200"
        return list(dict.fromkeys(name for (name,) in self._connection.execute(query)))

    def add_status(self, alert_id: str, status: Status) -> None:
        texts = {"note": _text(status.note), "assignee": _text(status.assignee)}
        row = {"alert": alert_id, **vars(replace(status, author=author(), set_at=clock.now())), **texts}
        query = f"INSERT INTO statuses ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        self._connection.execute(query, list(row.values()))

    def works(self) -> list[Work]:
        query = """
            SELECT id, sectors, since, until, note, flow_m3h, works.author, works.set_at, work_removals.author
            FROM works LEFT JOIN work_removals ON work = id ORDER BY since, id"""
        return [
            Work(number, tuple(json.loads(sectors)), Span(since, until), *rest)
            for number, sectors, since, until, *rest in self._connection.execute(query)
        ]

    def add_work(self, sectors: Sequence[str], period: Span, note: str | None, flow_m3h: float | None) -> int | None:
        query = "INSERT INTO works (sectors, since, until, note, flow_m3h, author, set_at) VALUES (?, ?, ?, ?, ?, ?, ?)"
        row = json.dumps(sectors), period.start, period.end, _text(note), flow_m3h, author(), clock.now()
        return self._connection.execute(query, row).lastrowid

    def remove_work(self, number: int) -> None:
        query = "INSERT OR IGNORE INTO work_removals VALUES (?, ?, ?)"
        self._connection.execute(query, (number, author(), clock.now()))

    def changes(self) -> list[Change]:
        undone = dict(self._connection.execute("SELECT change, undone FROM undos ORDER BY id").fetchall())
        rows = self._connection.execute("SELECT id, action, withdrawn, rule, sensor, reason, since, until FROM changes")
        changes = (
            Change(action, Exclusion(*exclusion), bool(undone.get(name)), bool(withdrawn))
            for name, action, withdrawn, *exclusion in rows
        )
        return sorted(changes, key=lambda change: (change.at, change.exclusion.sensor, change.id))

    def save_changes(self, changes: Iterable[Change]) -> None:
        rows = ((each.id, each.action, *vars(each.exclusion).values(), each.withdrawn) for each in changes)
        with transaction(self._connection):
            self._connection.executemany("INSERT OR REPLACE INTO changes VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def add_undo(self, change_id: str, undone: bool) -> None:
        query = "INSERT INTO undos (change, undone, author, set_at) VALUES (?, ?, ?, ?)"
        self._connection.execute(query, (change_id, undone, author(), clock.now()))

    def add_missed_deadline(self, day: date, deadline: Instant) -> None:
        self._connection.execute("INSERT OR IGNORE INTO missed_deadlines VALUES (?, ?)", (str(day), deadline))

    def missed_deadline(self, day: date) -> Instant | None:
        row = self._connection.execute("SELECT deadline FROM missed_deadlines WHERE day = ?", (str(day),)).fetchone()
        return int(row[0]) if row else None


def _text(note: str | None) -> str | None:
    """A terminal that is not in UTF-8 leaves bytes in an argument, which SQLite refuses."""
    return note and note.encode(errors="replace").decode()


@contextmanager
def open_journal(site: Site) -> Iterator[Journal]:
    with closing(open_sqlite(site.journal_file, "journal")) as connection:
        yield Journal(connection)
