"""What each source holds and has held, so that an entry becomes an item once."""

import json
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, replace

from waves.feeds.acquisition.identity import Recognition, Seen
from waves.feeds.acquisition.marks import Marks, is_another_article, plain_link
from waves.feeds.formats import Document
from waves.feeds.items import Entry, Item
from waves.timeline import DAY, Instant

# Earlier dates are what a program writes for want of one: the epoch, in any time zone.
_EARLIEST = 2 * DAY
_COLUMNS = "uid, left_at IS NULL, id, link, title, text, published"


@dataclass(frozen=True)
class SeenEntries:
    db: sqlite3.Connection
    source: str

    def held(self) -> list[Item]:
        rows = self.db.execute(
            "SELECT item FROM seen_entries WHERE source = ? AND left_at IS NULL ORDER BY number", [self.source]
        )
        return sorted((Item.from_json(item) for (item,) in rows), key=lambda item: item.time)

    def record(self, document: Document, now: Instant, has_keys: bool) -> tuple[list[Item], int]:
        """Note that the source holds `document`. Gives its new entries, oldest first, and the number of the others."""
        # Feeds list the latest first, which is all there is to order entries without dates.
        listed = {Marks.of(entry): entry for entry in reversed(document.entries)}
        seen = self._candidates(list(listed))
        recognition = Recognition(list(listed), seen, plain_link(document.link or ""), has_keys, document.has_sure_ids)
        taken, new = _Taken(self), []
        for marks, entry in listed.items():
            if (old := recognition.pairs.get(marks)) is None:
                uid = self._uid_elsewhere(marks, taken) or recognition.uid(marks, taken)
                new.append(Item(uid, self.source, now, believable_time(entry, now) or now, entry))
                self._store(marks, new[-1])
            elif old.marks != marks or not old.is_held:
                self._store(marks, self._edited(old, entry, now))
        staying = {old.uid for old in recognition.pairs.values()}
        self.db.executemany(
            "UPDATE seen_entries SET left_at = ?, item = NULL WHERE source = ? AND uid = ?",
            [(now, self.source, old.uid) for old in seen if old.is_held and old.uid not in staying],
        )
        return sorted(new, key=lambda item: item.time), len(staying)

    def prune(self, keep: int) -> None:
        """Forget all but the last `keep` of the entries that have left."""
        self.db.execute(
            """DELETE FROM seen_entries WHERE number IN (
                SELECT number FROM seen_entries WHERE source = ? AND left_at IS NOT NULL
                ORDER BY left_at DESC, number DESC LIMIT -1 OFFSET ?)""",
            [self.source, keep],
        )

    def clear(self) -> None:
        self.db.execute("DELETE FROM seen_entries WHERE source = ?", [self.source])

    def _candidates(self, entries: Sequence[Marks]) -> list[Seen]:
        """Those held, and those gone that have a mark in common with an entry."""
        wanted = [json.dumps([marks[column] for marks in entries if marks[column]]) for column in range(4)]
        rows = self.db.execute(
            f"""SELECT {_COLUMNS} FROM seen_entries WHERE source = ? AND (left_at IS NULL
                OR id IN (SELECT value FROM json_each(?)) OR link IN (SELECT value FROM json_each(?))
                OR title IN (SELECT value FROM json_each(?)) OR text IN (SELECT value FROM json_each(?)))
            ORDER BY left_at DESC NULLS FIRST, number DESC""",
            [self.source, *wanted],
        )
        return [Seen(uid, Marks(*marks), bool(is_held)) for uid, is_held, *marks in rows]

    def _uid_elsewhere(self, marks: Marks, taken: "_Taken") -> str | None:
        """Another source may have met the article under an earlier title."""
        if not (marks.id and marks.link):
            return None
        row = self.db.execute(
            f"SELECT {_COLUMNS} FROM seen_entries WHERE link = ? AND left_at IS NULL AND id = ? AND source != ?",
            [marks.link, marks.id, self.source],
        ).fetchone()
        # A number is an id only within its own source.
        is_same = row and not marks.id.isdecimal() and not is_another_article(marks, Marks(*row[2:]))
        return str(row[0]) if is_same and row[0] not in taken else None

    def _edited(self, old: Seen, entry: Entry, now: Instant) -> Item:
        query = "SELECT item FROM seen_entries WHERE source = ? AND uid = ?"
        if stored := self.db.execute(query, [self.source, old.uid]).fetchone()[0]:
            return replace(Item.from_json(stored), entry=entry)
        return Item(old.uid, self.source, now, believable_time(entry, now) or now, entry)

    def _store(self, marks: Marks, item: Item) -> None:
        self.db.execute(
            """INSERT INTO seen_entries (source, uid, id, link, title, text, published, item)
            VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT (source, uid)
            DO UPDATE SET id = ?3, link = ?4, title = ?5, text = ?6, published = ?7, item = ?8, left_at = NULL""",
            [self.source, item.uid, *marks, item.to_json()],
        )


@dataclass(frozen=True)
class _Taken:
    seen: SeenEntries

    def __contains__(self, uid: object) -> bool:
        query = "SELECT 1 FROM seen_entries WHERE source = ? AND uid = ?"
        return self.seen.db.execute(query, [self.seen.source, uid]).fetchone() is not None


def believable_time(entry: Entry, now: Instant) -> Instant | None:
    return next((at for at in (entry.published, entry.updated) if at is not None and _EARLIEST < at <= now), None)
