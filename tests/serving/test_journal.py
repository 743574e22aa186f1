"""The journal's formats, and how operators' words add up."""

import sqlite3
from contextlib import closing
from pathlib import Path

from tests.boards import alert
from waves.database import open_sqlite
from waves.resources import SQL
from waves.serving.journal import Journal
from waves.serving.records import Published, Status


def test_a_journal_of_version_6_opens_whole(tmp_path: Path) -> None:
    path = tmp_path / "journal.sqlite"
    with closing(sqlite3.connect(path)) as old:
        for migration in sorted((SQL / "migrations" / "journal").glob("*.sql"))[:6]:
            old.executescript(migration.read_text("utf-8"))
        old.executescript("""
            INSERT INTO alerts (id, filter, kind, sector, started_at, detected_at, seen_until, verdict, layer)
            VALUES ('A-1', 'losses', 'burst', 'North', 1, 2, 3, 'confirmed', 'batch');
            INSERT INTO statuses (alert, status, note, author, set_at, as_of, flow_m3h)
            VALUES ('A-1', 'acknowledged', 'on our way', 'duty', 4, 3, 9.5), ('A-1', 'repaired', NULL, 'duty', 6, 5, 9);
            INSERT INTO works (sectors, since, until, author, set_at) VALUES ('["North"]', 1, 2, 'duty', 1);
            PRAGMA user_version = 6""")

    with closing(open_sqlite(path, "journal")) as connection:
        journal = Journal(connection)
        assert [each.id for each in (*journal.alerts(), *journal.works())] == ["A-1", "W-1"]
        assert [word.status for word in journal.history("A-1")] == ["acknowledged", "repaired"]
        journal.add_status("A-1", Status("repaired", act="assign", assignee="crew-north"))
        assert journal.statuses() == {"A-1": Status("repaired", "on our way", 5, 9, "duty", 6, assignee="crew-north")}


def test_a_look_for_urgent_alerts_does_not_read_the_old_ones(tmp_path: Path) -> None:
    with closing(open_sqlite(tmp_path / "journal.sqlite", "journal")) as connection:
        journal, steps = Journal(connection), []
        with journal.transaction():
            journal.save(Published(f"A-{n}", alert(hour=n), 0, recorded_at=n, judged_at=n + 1) for n in range(2000))
        connection.set_progress_handler(lambda: steps.append(1), 100)
        assert {each.id for each in journal.open_or_retracted(1999)} == {"A-1998", "A-1999"}
        assert len(steps) < 20
