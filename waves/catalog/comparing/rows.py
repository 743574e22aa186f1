"""Compares two files' tables, by their columns and their rows."""

from typing import Any

import duckdb

from waves.catalog.comparing.model import MOST_EXAMPLES, Change, ChangedRow, TableChanges
from waves.catalog.parsing.source import Source
from waves.catalog.parsing.statistics import summarise
from waves.catalog.parsing.tables import Table
from waves.database import open_duckdb

_KEYS_TRIED, _WIDTH = 3, 200


def compare_tables(before: Source, after: Source) -> tuple[list[TableChanges], list[str]]:
    """With notes on what could not be compared. Tables are paired by name, or else as the only ones left."""
    old, new = ({table.name: table for table in each.tables()} for each in (before, after))
    gone, come = [name for name in old if name not in new], [name for name in new if name not in old]
    if len(gone) == len(come) == 1:
        old[come[0]] = old.pop(gone[0])
    with open_duckdb(before.scratch / "spill") as db:
        db.execute("SET threads = 2")
        changes = [_compare(db, name, old.get(name), new.get(name)) for name in old | new]
    counts = (sum(len(table.misshapen) for table in side.values()) for side in (old, new))
    sides = zip(("first", "second"), counts, strict=True)
    return changes, [f"Rows of the {side} that do not fit its columns: {count:,}." for side, count in sides if count]


def _compare(db: duckdb.DuckDBPyConnection, name: str, old: Table | None, new: Table | None) -> TableChanges:
    was, now = ({each.name: each.type for each in summarise(table)[0].columns} if table else {} for table in (old, new))
    shared = [column for column in now if column in was] if old and new else list(was | now)
    sizes = [_load(db, side, table, shared) for side, table in (("old", old), ("new", new))]
    schema = (
        [column for column in now if column not in was],
        [column for column in was if column not in now],
        [Change(column, was[column], now[column]) for column in now if was.get(column, now[column]) != now[column]],
    )
    if not shared:
        return TableChanges(name, *schema, None, sizes[1], sizes[0], 0, 0, [])
    candidates = (n for n, column in enumerate(shared[:_KEYS_TRIED]) if now.get(column) != "number")
    key = next((n for n in candidates if _is_key(db, n)), None)
    db.execute("CREATE OR REPLACE TABLE gone AS SELECT cells FROM old EXCEPT ALL SELECT cells FROM new")
    db.execute("CREATE OR REPLACE TABLE come AS SELECT cells FROM new EXCEPT ALL SELECT cells FROM old")
    if key is None:
        pairs = "SELECT cells AS a, NULL AS b FROM gone UNION ALL SELECT NULL, cells FROM come"
    else:
        pairs = (
            f"SELECT x.cells AS a, y.cells AS b FROM gone x FULL JOIN come y ON x.cells[{key + 1}] = y.cells[{key + 1}]"
        )
    counts = (
        "count(*) FILTER (a IS NULL), count(*) FILTER (b IS NULL), count(*) FILTER (a IS NOT NULL AND b IS NOT NULL)"
    )
    added, removed, changed = db.sql(f"SELECT {counts} FROM ({pairs})").fetchall()[0]
    first = f"FROM ({pairs}) ORDER BY a IS NULL OR b IS NULL, coalesce(a, b), a LIMIT {MOST_EXAMPLES}"
    examples = [_example(shared, key, *row) for row in db.sql(first).fetchall()]
    same = sizes[1] - added - changed
    return TableChanges(name, *schema, None if key is None else shared[key], added, removed, changed, same, examples)


def _load(db: duckdb.DuckDBPyConnection, side: str, table: Table | None, columns: list[str]) -> int:
    """A row is one list, so that no name from the file enters a query."""
    db.execute(f"CREATE OR REPLACE TABLE {side} (cells VARCHAR[])")
    names, size = [f"c{n}" for n in range(len(columns))], 0
    for batch in table.batches() if table else ():
        size += len(batch)
        if columns:
            db.from_arrow(batch.select(columns).rename_columns(names)).select(f"[{', '.join(names)}]").insert_into(side)
    return size


def _is_key(db: duckdb.DuckDBPyConnection, column: int) -> bool:
    """It names each row once on either side, and most rows of the shorter side are on the other."""
    cell = f"cells[{column + 1}]"
    unique = " AND ".join(f"(SELECT count(DISTINCT {cell}) = count(*) FROM {side})" for side in ("old", "new"))
    common = f"(SELECT count(*) FROM (SELECT {cell} FROM old INTERSECT SELECT {cell} FROM new))"
    fewest = "least((SELECT count(*) FROM old), (SELECT count(*) FROM new))"
    return bool(db.sql(f"SELECT {unique} AND 2 * {common} > {fewest}").fetchall()[0][0])


def _example(columns: list[str], key: int | None, old: list[Any] | None, new: list[Any] | None) -> ChangedRow:
    blank = [None] * len(columns)
    cells = zip(columns, old or blank, new or blank, strict=True)
    changes = [Change(name, a and a[:_WIDTH], b and b[:_WIDTH]) for name, a, b in cells if a != b]
    name = None if key is None else (old or new or blank)[key]
    return ChangedRow("changed" if old and new else "added" if new else "removed", name, changes[:MOST_EXAMPLES])
