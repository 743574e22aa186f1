"""Gathers a month's small commits into one folder, which has a file for each table and the same rows in the same order.

Readings are left alone: the merge already keeps a day in one file a shelf, however many deliveries it had.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import date
from itertools import groupby
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from waves.files import flush, sha256_of, unique_name
from waves.lake.days import ROW_GROUP, committed_at
from waves.lake.store import RESULTS, Lake
from waves.results import ending_in

log = logging.getLogger(__name__)

# Late exports come in the first days, and would leave a compacted month with rows that no longer count.
WAIT_DAYS = 7
SMALL_BYTES, MOST_BYTES = 16_000_000, 128_000_000

_DUE = """
    SELECT DISTINCT substr(day, 1, 7) FROM days
    WHERE NOT is_settled AND day < (SELECT date(max(day), ?, 'start of month') FROM days) ORDER BY 1 DESC"""
_IN_MONTH = "day BETWEEN :month || '-01' AND :month || '-31'"
# A commit that has days of another month too was a range, whose files are not small.
_MOVABLE = f"""
    SELECT day, folder, committed_at FROM days
    WHERE {_IN_MONTH} AND folder NOT IN (SELECT folder FROM days WHERE NOT {_IN_MONTH}) ORDER BY day"""
_MOVE = "UPDATE days SET folder = ?, moved_from = coalesce(moved_from, folder), committed_at = ? WHERE day = ?"


@dataclass(frozen=True)
class _Commit:
    folder: Path
    days: dict[date, int | None]
    """Those that still count, each with the time of its computation."""
    size: int
    schemas: dict[str, pa.Schema]
    """By the name of the file."""


def months_due(lake: Lake) -> list[str]:
    """Those that ended `WAIT_DAYS` before the last day run, and have a day that is not settled. The latest first."""
    return [month for (month,) in lake.manifest.execute(_DUE, (f"{1 - WAIT_DAYS} days",))]


def compact(lake: Lake, hashes: Mapping[str, str]) -> None:
    """Write one folder at most, so that an old lake is done over several runs. The sweep deletes what it replaces.

    `hashes` are those that the files are known by, by their paths in the lake.
    """
    for month in months_due(lake):
        alike = _groups(_small_commits(lake, month, hashes))
        groups = [group for group in alike if len({each.folder for each in group}) > 1]
        name = _write(lake, groups[0]) if groups else None
        with lake.transaction():
            for commit in groups[0] if groups else ():
                lake.manifest.executemany(_MOVE, [(name, at, str(day)) for day, at in commit.days.items()])
            if len(groups) <= 1:
                lake.manifest.execute(f"UPDATE days SET is_settled = 1 WHERE {_IN_MONTH}", {"month": month})
        if groups:
            return


def _small_commits(lake: Lake, month: str, hashes: Mapping[str, str]) -> Iterator[_Commit]:
    known = defaultdict[str, dict[str, str]](dict)
    for path, sha256 in hashes.items():
        place, _, file = path.rpartition("/")
        known[place][file] = sha256
    rows = lake.manifest.execute(_MOVABLE, {"month": month}).fetchall()
    for name, its in groupby(rows, lambda row: row["folder"]):
        folder = lake.folder / RESULTS / name
        files = sorted(folder.glob("*.parquet"))
        if (size := sum(file.stat().st_size for file in files)) > SMALL_BYTES:
            continue
        if (schemas := _schemas(files, known[f"{RESULTS}/{name}"])) is None or not folder.is_dir():
            # A copy would get a new hash, and the damage would never be found.
            log.warning("%s is damaged, and is not compacted. waves lake verify says what to do.", folder)
            continue
        yield _Commit(folder, {date.fromisoformat(row["day"]): committed_at(lake, row) for row in its}, size, schemas)


def _schemas(files: Sequence[Path], hashes: Mapping[str, str]) -> dict[str, pa.Schema] | None:
    """None if a file is missing, altered or cannot be read."""
    try:
        if hashes and {file.name: sha256_of(file) for file in files} != hashes:
            return None
        return {file.name: _read(file).schema for file in files}
    except (OSError, pa.ArrowException, UnicodeError):
        return None


def _groups(commits: Iterator[_Commit]) -> Iterator[list[_Commit]]:
    """A new one begins where a rule's columns or a state's format changed."""
    group: list[_Commit] = []
    schemas: dict[str, pa.Schema] = {}
    for commit in commits:
        fits = all(schemas.get(name, own).equals(own, check_metadata=True) for name, own in commit.schemas.items())
        if not fits or sum(each.size for each in group) + commit.size > MOST_BYTES:
            yield group
            group, schemas = [], {}
        group.append(commit)
        schemas |= commit.schemas
    yield group


def _write(lake: Lake, commits: Sequence[_Commit]) -> str:
    """No row group has two days, so that reading one costs what it did."""
    folder = lake.folder / RESULTS / unique_name()
    folder.mkdir()
    with ExitStack() as opened:
        writers: dict[str, pq.ParquetWriter] = {}
        for commit in commits:
            for name, schema in commit.schemas.items():
                table = _read(commit.folder / name)
                for rows in filter(len, (ending_in(table, lake.site.calendar.span(day)) for day in commit.days)):
                    if name not in writers:
                        file = opened.enter_context((folder / name).open("wb"))
                        writers[name] = opened.enter_context(pq.ParquetWriter(file, schema, compression="zstd"))
                    writers[name].write_table(rows, ROW_GROUP)
    flush(folder)
    return folder.name


def _read(file: Path) -> pa.Table:
    with file.open("rb") as source:
        return pq.ParquetFile(source).read(use_threads=False)
