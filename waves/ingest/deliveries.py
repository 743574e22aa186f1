"""Reads a delivery's raw file, and records in the manifest what came of it and which settings that relied on."""

import json
import logging
import sqlite3
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from waves.digests import digest
from waves.errors import InputError
from waves.ingest.live_files import parse_live
from waves.ingest.parse import Export, parse_export, sources_of
from waves.lake import Lake
from waves.lake.merge import merge_readings, series_ids
from waves.site import Site

log = logging.getLogger(__name__)

# Raise it when the reader learns a form that it refused.
_READER = 2
_MOST_NAMES, _LONGEST_NAME = 200, 100
# A long import commits this often, so that it resumes if it is stopped.
READINGS_A_COMMIT = 20_000_000


def parse_delivery(lake: Lake, delivery: sqlite3.Row, file: Path | None = None) -> Export:
    """A purged file has become plain CSV, which its name no longer describes."""
    site, file = lake.site, file or lake.raw_file(delivery["sha256"])
    if delivery["archive"]:
        return parse_live(lake, delivery, file)
    if delivery["purged_at"]:
        site = replace(site, settings=site.settings.model_copy(update={"sources": ()}))
    return parse_export(file, delivery["name"], site, lake.db, lake.scratch)


def read_delivery(lake: Lake, delivery: sqlite3.Row, unreadable: str | None = None, file: Path | None = None) -> Export:
    """`file` is its raw file, if that has yet to be put in its place."""
    site, refused_by = lake.site, None
    try:
        if unreadable:
            raise InputError(unreadable)
        export = parse_delivery(lake, delivery, file)
    except InputError as error:
        log.warning("Set aside %s", error.within(delivery["name"]))
        export, refused_by = Export(problems=[(error.line or 0, error.cause)]), settings_version(site)
    (listed := lake.set_aside_file(delivery["id"])).unlink(missing_ok=True)
    if export.set_aside:
        listed.parent.mkdir(exist_ok=True)
        export.set_aside.replace(listed)
        first = InputError(export.problems[0][1], delivery["name"], export.problems[0][0])
        log.warning(
            "Rows set aside: %d of %d, listed in %s. The first: %s", export.bad_rows, export.rows, listed, first
        )
    if export.unknown_flags:
        log.warning("%s: %s", delivery["name"], export.about_flags())
    outcome = {
        "timezone": site.settings.timezone,
        "date_order": export.date_order,
        "sources": None if delivery["archive"] else sources_version(site, delivery["name"]),
        "named_by_file": export.named_by_file,
        "refused_by": refused_by,
        "limited_by": settings_version(site) if export.may_improve else None,
        "rows": export.rows,
        "problems": json.dumps(export.problems),
        "bad_rows": export.bad_rows,
        "readings": export.readings,
        "first_day": str(min(export.days)) if export.days else None,
        "last_day": str(max(export.days)) if export.days else None,
        "series": "[]",
        "turn": lake.manifest.execute("SELECT coalesce(max(turn), 0) + 1 FROM deliveries").fetchone()[0],
    }
    if not (refused_by or delivery["archive"] or delivery["purged_at"]):
        outcome |= {"format": export.form.format, "header": json.dumps(_header(lake, export))}
    assignments = ", ".join(f"{column} = :{column}" for column in outcome)
    lake.manifest.execute(f"UPDATE deliveries SET {assignments} WHERE id = :id", {**outcome, "id": delivery["id"]})
    return export


def merge_exports(lake: Lake, exports: dict[int, Export]) -> None:
    if tags := {tag for export in exports.values() for tag in export.tags}:
        merge_readings(lake, {number: export.delivered for number, export in exports.items()}, tags)
        ids = series_ids(lake)
        held = [(json.dumps(_runs(ids[tag] for tag in each.tags)), number) for number, each in exports.items()]
        lake.manifest.executemany("UPDATE deliveries SET series = ? WHERE id = ?", held)
    for export in exports.values():
        for spool in export.delivered.spools:
            spool.path.unlink()


def _header(lake: Lake, export: Export) -> list[str]:
    """A wide sheet's names are its meters', so none is kept where there are customers among them."""
    names = [name[:_LONGEST_NAME] for name in export.header[:_MOST_NAMES]]
    return [] if lake.site.customers and any(map(lake.is_private, names)) else names


def _runs(numbers: Iterable[int]) -> list[list[int]]:
    runs: list[list[int]] = []
    for number in sorted(numbers):
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return runs


def sources_version(site: Site, name: str) -> str | None:
    entries = [each.model_dump_json(exclude={"files"}, exclude_defaults=True) for each in sources_of(site, name)]
    return digest(*entries) if entries else None


def settings_version(site: Site) -> str:
    """Of all that could let a refused file be read, which a newer WAVES may too."""
    return digest(site.settings.model_dump_json(include={"timezone", "date_order", "sensors", "sources"}), _READER)
