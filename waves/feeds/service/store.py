"""Items on disk: each publication's results, and the windows. The caller transacts."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from waves.feeds.evaluation import Node
from waves.feeds.items import Item, Result
from waves.timeline import FOREVER

Numbered = list[tuple[int, Result]]

# A subscriber that can never be written to must not fill the disk.
MOST_OWED = 100_000
_SHOWN = "SELECT number, body FROM results JOIN items ON id = item WHERE publication = ? AND item IS NOT NULL"
_HELD = ("results", "annotations", "windows")


class Store:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def unseen(self, publication: str, results: Iterable[Result]) -> list[Result]:
        query = "SELECT 1 FROM results WHERE publication = ? AND uid = ?"
        return [each for each in results if not self._db.execute(query, (publication, each.item.uid)).fetchone()]

    def add_results(self, publication: str, results: Iterable[Result]) -> None:
        """One that was given before is shown again under its old number, and so is not sent again."""
        upsert = """INSERT INTO results (publication, uid, item) VALUES (?, ?, ?)
                    ON CONFLICT (publication, uid) DO UPDATE SET item = excluded.item RETURNING number"""
        for result in results:
            [(number,)] = self._db.execute(upsert, (publication, result.item.uid, self._id(result.item)))
            rows = [(number, position, self._id(each)) for position, each in enumerate(result.annotations)]
            self._db.executemany("INSERT OR REPLACE INTO annotations VALUES (?, ?, ?)", rows)

    def after(self, publication: str, number: int, limit: int) -> Numbered:
        return self._results(f"{_SHOWN} AND number > ? ORDER BY number LIMIT ?", publication, number, limit)

    def latest(self, publication: str, limit: int, before: int = FOREVER) -> Numbered:
        page = self._results(f"{_SHOWN} AND number < ? ORDER BY number DESC LIMIT ?", publication, before, limit)
        return page[::-1]

    def counts(self) -> dict[str, int]:
        return dict(self._db.execute("SELECT publication, count(*) FROM results WHERE item IS NOT NULL GROUP BY 1"))

    def hide(self, publication: str, up_to: int = FOREVER) -> None:
        chosen = "publication = ? AND number <= ? AND item IS NOT NULL"
        delete = f"DELETE FROM annotations WHERE result IN (SELECT number FROM results WHERE {chosen})"
        self._db.execute(delete, (publication, up_to))
        self._db.execute(f"UPDATE results SET item = NULL WHERE {chosen}", (publication, up_to))

    def drop(self, publication: str) -> None:
        self.hide(publication)
        for table in ("results", "evaluated"):
            self._db.execute(f"DELETE FROM {table} WHERE publication = ?", (publication,))

    def evaluated(self) -> dict[str, tuple[str, str]]:
        return {name: (meaning, reach) for name, meaning, reach in self._db.execute("SELECT * FROM evaluated")}

    def set_evaluated(self, digests: Mapping[str, tuple[str, str]]) -> None:
        self._db.execute("DELETE FROM evaluated")
        self._db.executemany("INSERT INTO evaluated VALUES (?, ?, ?)", [(name, *two) for name, two in digests.items()])

    def set_behind(self, publications: Iterable[str]) -> None:
        self._db.executemany("UPDATE evaluated SET reach = '' WHERE publication = ?", zip(publications))

    def window(self, key: str) -> list[Item]:
        rows = self._db.execute("SELECT body FROM windows JOIN items ON id = item WHERE key = ?", (key,))
        return [Item.from_json(body) for (body,) in rows]

    def change_window(self, key: str, added: Iterable[Item], dropped: Iterable[str]) -> None:
        self._db.executemany("DELETE FROM windows WHERE key = ? AND uid = ?", [(key, uid) for uid in dropped])
        rows = [(key, each.uid, self._id(each)) for each in added]
        self._db.executemany("INSERT OR REPLACE INTO windows VALUES (?, ?, ?)", rows)

    def keep_windows(self, keys: Collection[str]) -> None:
        delete = "DELETE FROM windows WHERE key NOT IN (SELECT value FROM json_each(?))"
        self._db.execute(delete, (json.dumps(list(keys)),))

    def prune(self, keep: int, owed: Mapping[str, int]) -> None:
        """`owed` has, by publication, the last number that all its subscribers have been sent."""
        nth = "SELECT number FROM results WHERE publication = ? AND item IS NOT NULL ORDER BY 1 DESC LIMIT 1 OFFSET ?"
        for name in (name for name, count in self.counts().items() if count > keep):
            surplus, excess = (self._db.execute(nth, (name, n)).fetchone() or [0] for n in (keep, max(keep, MOST_OWED)))
            self.hide(name, max(excess[0], min(surplus[0], owed.get(name, FOREVER))))
        unheld = " AND ".join(f"NOT EXISTS (SELECT 1 FROM {table} WHERE item = items.id)" for table in _HELD)
        self._db.execute(f"DELETE FROM items WHERE {unheld}")
        self._db.execute("DELETE FROM results WHERE item IS NULL AND uid NOT IN (SELECT uid FROM seen_entries)")

    def counters(self) -> dict[str, list[int]]:
        return {operator: counts for operator, *counts in self._db.execute("SELECT * FROM counters")}

    def set_counters(self, nodes: Iterable[Node]) -> None:
        self._db.execute("DELETE FROM counters")
        rows = [(each.id, each.received, each.passed, each.held) for each in nodes if each.received or each.held]
        self._db.executemany("INSERT INTO counters VALUES (?, ?, ?, ?)", rows)

    def _id(self, item: Item) -> int:
        key = item.uid, item.source, item.seen_at
        found = self._db.execute("SELECT id FROM items WHERE uid = ? AND source = ? AND seen_at = ?", key).fetchone()
        if found:
            return int(found[0])
        return self._db.execute("INSERT INTO items VALUES (NULL, ?, ?, ?, ?)", (*key, item.to_json())).lastrowid or 0

    def _results(self, query: str, *values: object) -> Numbered:
        # One statement, so that a pass in another process cannot come between a result and its annotations.
        rows = self._db.execute(
            f"""WITH page AS ({query})
                SELECT number, -1 AS position, body FROM page UNION ALL
                SELECT number, position, items.body FROM page
                JOIN annotations ON result = number JOIN items ON id = item
                ORDER BY 1, 2""",
            values,
        )
        found: dict[int, list[Item]] = defaultdict(list)
        for number, _, body in rows:
            found[number].append(Item.from_json(body))
        return [(number, Result(item, tuple(attached))) for number, (item, *attached) in found.items()]
