"""Links objects that have like columns or like words (§5.2), with work that does not grow with the catalog."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from waves import clock
from waves.catalog.index.minhash import HASH, Sketch, buckets_of, jaccard, sketch_of
from waves.catalog.index.words import folded
from waves.catalog.model import Object
from waves.catalog.store import Catalog
from waves.timeline import Instant

THRESHOLD = 0.6
MOST_LINKS = 10
"""Of one object, by one measure."""
_NEW_LINKS = 5
_FEWEST_MEMBERS = {"schema": 2, "content": 8}
_PER_BUCKET, _COMPARED = 8, 16

_LINKS = """
    SELECT other AS partner, measure, value, measured_at FROM similarities WHERE one = :object
    UNION ALL SELECT one, measure, value, measured_at FROM similarities WHERE other = :object
"""
_CANDIDATES = f"""
    SELECT id, hashes FROM sketches WHERE id IN (
        SELECT met.sketch FROM json_each(?) AS band CROSS JOIN buckets AS met ON met.bucket = band.value
        WHERE met.sketch >= coalesce((
            SELECT sketch FROM buckets WHERE bucket = band.value ORDER BY sketch DESC LIMIT 1 OFFSET {_PER_BUCKET - 1}
        ), 0)
        GROUP BY met.sketch ORDER BY count(*) DESC, met.sketch DESC LIMIT {_COMPARED}
    )
"""


@dataclass(frozen=True)
class Similar:
    object: Object
    measure: str
    """`schema` or `content`: the Jaccard similarity of the columns' names, or of the words."""
    value: float
    measured_at: Instant


def similar(catalog: Catalog, owner: Object, personal: bool = False) -> list[Similar]:
    """Closest first. Objects with customers' data are there only with `personal`."""
    rows = catalog.db.execute(f"{_LINKS} ORDER BY value DESC, measure, partner DESC", {"object": owner.id}).fetchall()
    links = [Similar(catalog.object(partner), *rest) for partner, *rest in rows]
    return [each for each in links if personal or not (each.object.personal or owner.personal)]


def link(catalog: Catalog, owner: int, columns: Sequence[str], words: Sequence[str]) -> None:
    """In place of the links that it had."""
    _unlink(catalog, owner)
    for measure, members in (("schema", set(map(folded, columns)) - {""}), ("content", set(words))):
        if len(members) >= _FEWEST_MEMBERS[measure]:
            sketch = sketch_of(members, measure)
            buckets = buckets_of(sketch)
            number = _stored(catalog, measure, sketch, buckets)
            for partner, value in _closest(catalog, number, sketch, buckets):
                _make_room(catalog, partner, measure)
                row = *sorted((owner, partner)), measure, value, clock.now()
                catalog.db.execute("REPLACE INTO similarities VALUES (?, ?, ?, ?, ?)", row)
                catalog.touch(partner)
            catalog.db.execute("INSERT INTO sketched VALUES (?, ?)", (number, owner))


def _unlink(catalog: Catalog, owner: int) -> None:
    db = catalog.db
    for partner in {row["partner"] for row in db.execute(_LINKS, {"object": owner})}:
        db.execute("DELETE FROM similarities WHERE one = ? AND other = ?", sorted((owner, partner)))
        catalog.touch(partner)
    for (number,) in db.execute("DELETE FROM sketched WHERE object = ? RETURNING sketch", (owner,)).fetchall():
        unused = "DELETE FROM sketches WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM sketched WHERE sketch = ?1)"
        for (hashes,) in db.execute(f"{unused} RETURNING hashes", (number,)).fetchall():
            rows = [(bucket, number) for bucket in buckets_of(np.frombuffer(hashes, HASH))]
            db.executemany("DELETE FROM buckets WHERE bucket = ? AND sketch = ?", rows)


def _stored(catalog: Catalog, measure: str, sketch: Sketch, buckets: list[int]) -> int:
    """Years of exports with one schema take one place in its buckets, and so crowd nothing else out."""
    db, digest = catalog.db, hashlib.sha256(sketch.tobytes()).digest()[:16]
    if known := db.execute("SELECT id FROM sketches WHERE digest = ?", (digest,)).fetchone():
        return int(known[0])
    number = db.execute("INSERT INTO sketches VALUES (NULL, ?, ?, ?)", (measure, digest, sketch.tobytes())).lastrowid
    db.execute("INSERT OR IGNORE INTO buckets SELECT value, ? FROM json_each(?)", (number, json.dumps(buckets)))
    return number or 0


def _closest(catalog: Catalog, own: int, sketch: Sketch, buckets: list[int]) -> list[tuple[int, float]]:
    """The newest object of each close sketch comes before a second one of any, so that twins do not hide the rest."""
    candidates = catalog.db.execute(_CANDIDATES, (json.dumps(buckets),)).fetchall()
    values = {number: jaccard(sketch, np.frombuffer(hashes, HASH)) for number, hashes in candidates} | {own: 1.0}
    close = sorted(((value, number) for number, value in values.items() if value >= THRESHOLD), reverse=True)
    newest = f"SELECT object FROM sketched WHERE sketch = ? ORDER BY object DESC LIMIT {_NEW_LINKS}"
    found = [
        (turn, partner, value)
        for value, number in close[: _NEW_LINKS + 1]
        for turn, (partner,) in enumerate(catalog.db.execute(newest, (number,)))
    ]
    return [(partner, value) for _, partner, value in sorted(found, key=lambda each: each[0])[:_NEW_LINKS]]


def _make_room(catalog: Catalog, owner: int, measure: str) -> None:
    """Its weakest link gives way, and of equals the oldest."""
    surplus = f"""
        SELECT partner FROM ({_LINKS}) WHERE measure = :measure
        ORDER BY value DESC, partner DESC LIMIT -1 OFFSET {MOST_LINKS - 1}
    """
    for (partner,) in catalog.db.execute(surplus, {"object": owner, "measure": measure}).fetchall():
        query = "DELETE FROM similarities WHERE one = ? AND other = ? AND measure = ?"
        catalog.db.execute(query, (*sorted((owner, partner)), measure))
        catalog.touch(partner)
