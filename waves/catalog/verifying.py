"""Checks that the lake holds all that its catalog and its manifest name."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from waves.bucket.checking import bucket_faults
from waves.catalog.contents import path_of, shelf_of, sweep_drafts
from waves.catalog.model import RAW
from waves.catalog.parquet_hashes import hashes_of_parquet
from waves.catalog.store import Catalog, open_catalog
from waves.errors import WavesError
from waves.files import sha256_of
from waves.ingest.rewrites import is_rewritten, manifest_of
from waves.lake.store import RESULTS
from waves.progress import progress
from waves.results import SECTOR_DAYS
from waves.site import Site

_RESTORE_CATALOG = (
    "Restore var/lake/catalog.sqlite from a backup. If you move it away instead, what the pipeline made is catalogued"
    " again, but not the files added by hand, nor the tags and the log."
)
_FROM_BUCKET = "Try waves lake sync first, which fetches lost files from the bucket."
_NAMED = "SELECT DISTINCT o.name FROM nodes n JOIN objects o ON o.id = n.object"
_BROKEN_TREES = {
    "has no version": "SELECT name FROM objects WHERE id NOT IN (SELECT object FROM nodes)",
    "has a gap among its versions": f"""
        {_NAMED} WHERE n.form = '{RAW}' GROUP BY o.id HAVING count(*) <> max(n.version)""",
    "has a version or a form that does not descend from its first version": f"""
        {_NAMED} LEFT JOIN nodes p ON p.id = n.parent AND p.object = n.object AND p.id < n.id
        WHERE (p.id IS NULL) <> (n.version = 1 AND n.form = '{RAW}')""",
    "has a version that derives from a representation": f"""
        {_NAMED} JOIN nodes p ON p.id = n.parent WHERE n.form = '{RAW}' AND p.form <> '{RAW}'""",
    "has a representation under another version than its source's": f"""
        {_NAMED} JOIN nodes p ON p.id = n.parent WHERE n.form <> '{RAW}' AND p.version <> n.version""",
    "has a transformation with no script or description": f"""
        {_NAMED} WHERE n.form <> '{RAW}' AND coalesce(n.script, n.description) IS NULL""",
}


@dataclass(frozen=True)
class Fault:
    names: list[str]
    """The objects that it harms, or else the file."""
    problem: str
    remedy: str


@dataclass
class Verdict:
    files: int = 0
    faults: list[Fault] = field(default_factory=list)
    unnamed: list[str] = field(default_factory=list)
    """Files that no entry names. They harm nothing."""
    drafts_swept: int = 0


def verify(site: Site) -> Verdict:
    """It waits for no run. A fault is looked at again before it is told, in case a run or a purge was the cause."""
    verdict = Verdict(drafts_swept=sweep_drafts(site))
    shelved = sorted(shelf_of(site).glob("??/[!.]*"))
    hashes = {}
    with manifest_of(site) as manifest:
        try:
            with open_catalog(site) as catalog:
                verdict.faults += _catalog_faults(catalog)
                named = _check_raw_files(verdict, site, manifest, catalog)
                hashes = {site.lake_folder / path: each for path, each in hashes_of_parquet(catalog).items()}
            verdict.unnamed = [_shown(site, file) for file in shelved if file.name not in named and file.exists()]
        except (WavesError, sqlite3.DatabaseError) as error:
            cause = str(error).removesuffix(". Restore it from a backup.").rpartition("cannot be opened: ")[2]
            remedy = "" if "newer WAVES" in cause else _RESTORE_CATALOG
            verdict = Verdict(faults=[Fault(["var/lake/catalog.sqlite"], f"cannot be read: {cause}", remedy)])
            _check_raw_files(verdict, site, manifest, None)
        _check_parquet(verdict, site, manifest, hashes)
    if storage := site.settings.lake:
        verdict.faults = [replace(each, remedy=f"{_FROM_BUCKET} {each.remedy}") for each in verdict.faults]
        verdict.faults += [Fault([storage.url], *each) for each in bucket_faults(site, storage)]
    return verdict


def _catalog_faults(catalog: Catalog) -> Iterator[Fault]:
    if (said := catalog.db.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
        yield Fault(["var/lake/catalog.sqlite"], f"is damaged: {said.splitlines()[-1]}", _RESTORE_CATALOG)
    if tables := sorted({row[0] for row in catalog.db.execute("PRAGMA foreign_key_check")}):
        yield Fault(["var/lake/catalog.sqlite"], f"has {', '.join(tables)} that refer to nothing", _RESTORE_CATALOG)
    for problem, query in _BROKEN_TREES.items():
        if names := [name for (name,) in catalog.db.execute(query)]:
            yield Fault(names, problem, _RESTORE_CATALOG)


def _check_raw_files(verdict: Verdict, site: Site, manifest: sqlite3.Connection, catalog: Catalog | None) -> set[str]:
    """Return the hashes that are named."""
    named = {sha256 for (sha256,) in manifest.execute("SELECT sha256 FROM deliveries WHERE sha256 <> ''")}
    if catalog:
        query = "SELECT sha256 FROM nodes WHERE sha256 IS NOT NULL AND purged_at IS NULL"
        named |= {sha256 for (sha256,) in catalog.db.execute(query) if sha256}
    with progress("Checking files", len(named)) as advance:
        for done, sha256 in enumerate(sorted(named), 1):
            if problem := _raw_problem(manifest, file := path_of(site, sha256)):
                query = "SELECT DISTINCT name FROM deliveries WHERE sha256 = ?"
                names = [name for (name,) in manifest.execute(query, (sha256,))]
                if catalog and (nodes := catalog.nodes("WHERE sha256 = ? AND purged_at IS NULL", sha256)):
                    names = [*map(catalog.reference, nodes)]
                remedy = f"Restore {_shown(site, file)} from a backup, or give the same bytes to waves lake add."
                verdict.faults += [Fault(names, problem, remedy)] if names else []
            advance(done)
    verdict.files += len(named)
    return named


def _raw_problem(manifest: sqlite3.Connection, file: Path) -> str | None:
    try:
        return None if sha256_of(file) == file.name or is_rewritten(manifest, file) else "its file was altered"
    except FileNotFoundError:
        return "its file is missing"
    except OSError as error:
        return f"its file cannot be read: {error.strerror}"


def _check_parquet(verdict: Verdict, site: Site, manifest: sqlite3.Connection, hashes: dict[Path, str]) -> None:
    committed = _committed(site, manifest, hashes)
    with progress("Checking readings and results", len(committed)) as advance:
        problems = {}
        for done, file in enumerate(committed, 1):
            problems[file] = _parquet_problem(file, hashes.get(file))
            advance(done)
    verdict.files += len(committed)
    # A run may have replaced some meanwhile.
    still = _committed(site, manifest, hashes)
    for file, problem in problems.items():
        if problem and file in still:
            redo = f", or compute it again: waves run --day {still[file][0]} --to {still[file][-1]}"
            remedy = f"Restore it from a backup{redo if file.parent.parent.name == RESULTS else ''}."
            verdict.faults.append(
                Fault([f"days/{day}" for day in still[file]], f"{_shown(site, file)} {problem}", remedy)
            )


def _committed(site: Site, manifest: sqlite3.Connection, hashed: Iterable[Path]) -> dict[Path, list[str]]:
    """Each file of readings or results, with its days. Every commit has the sectors' days, if there are sectors."""
    lake, files = site.lake_folder, {}
    held = defaultdict(set)
    for file in hashed:
        held[file.parent].add(file)
    for path, day in manifest.execute("SELECT path, day FROM reading_files ORDER BY day").fetchall():
        files[lake / path] = [day]
    for name, days in manifest.execute("SELECT folder, group_concat(day) FROM days GROUP BY folder").fetchall():
        folder = lake / RESULTS / name
        present = folder.glob("*.parquet") if folder.is_dir() else [folder / f"{SECTOR_DAYS}.parquet"]
        files |= dict.fromkeys(sorted({*present, *held[folder]}), sorted(days.split(",")))
    return files


def _parquet_problem(file: Path, sha256: str | None) -> str | None:
    """It is decoded too, since it may have been damaged before its hash was taken."""
    try:
        with file.open("rb") as source:
            for _ in pq.ParquetFile(source, page_checksum_verification=True).iter_batches(use_threads=False):
                pass
        return "was altered" if sha256 and sha256_of(file) != sha256 else None
    except FileNotFoundError:
        return "is missing"
    except (OSError, pa.ArrowException, UnicodeError):
        return "cannot be read"


def _shown(site: Site, file: Path) -> str:
    return f"var/{file.relative_to(site.var).as_posix()}"
