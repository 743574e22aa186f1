"""Catalogues the manifest's deliveries, from what their reading left there. No file is parsed again."""

import json
import re
import sqlite3
from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from waves.catalog import Catalog, Node, Profile
from waves.catalog.entering import add_version, restate
from waves.catalog.model import Content
from waves.digests import digest
from waves.files import stamp_of
from waves.lake import Lake
from waves.lineage.marks import Marks
from waves.lineage.privacy import claims_stored_tags, hide_new_customers
from waves.lineage.profiles import LONGEST_TEXT, dated
from waves.lineage.readings import count_readings, stored_series
from waves.site.tags import match_tag

_MEDIA_TYPES = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "json": "application/json",
    "jsonl": "application/jsonl",
    "xml": "application/xml",
    "parquet": "application/vnd.apache.parquet",
}
_PACKED = {"gz": "application/gzip", "zip": "application/zip", "bz2": "application/x-bzip2", "xz": "application/x-xz"}
_TAKEN = ("alerts/", "days/", "files/", "reports/", "rules/", "runs/")
# A city's export has every sensor, which groups nothing, and each attribute is a row and a triple.
_MOST_VALUES = 200


def enter_exports(catalog: Catalog, lake: Lake) -> bool:
    """Return whether live readings are among them. All are looked at again when a meter becomes a customer's."""
    marks, manifest = Marks(catalog), lake.manifest
    (end,) = manifest.execute("SELECT coalesce(max(turn), 0) FROM deliveries").fetchone()
    reached, customers = marks.position("deliveries", end), marks.get("customers") or {"last": 0, "version": digest("")}
    is_newly_private = hide_new_customers(catalog), claims_stored_tags(catalog, lake)
    if any(is_newly_private) or _customers(lake, customers["last"]) != customers["version"]:
        reached = 0
    deliveries = manifest.execute("SELECT * FROM deliveries WHERE turn > ?", (reached,)).fetchall()
    exports = _Exports(catalog, lake)
    entered = {each["id"]: exports.enter(each) for each in sorted(deliveries, key=lambda each: each["id"])}
    (last,) = manifest.execute("SELECT coalesce(max(id), 0) FROM series").fetchone()
    marks.set("deliveries", end)
    marks.set("customers", {"last": last, "version": _customers(lake, last)})
    for new, old in count_readings(catalog, lake):
        if new in entered:
            exports.link(entered[new], new, old)
    return any(each["archive"] for each in deliveries)


def export_of(catalog: Catalog, delivery: int) -> Node | None:
    found = catalog.nodes("WHERE id = (SELECT node FROM pipeline_deliveries WHERE delivery = ?)", delivery)
    return found[0] if found else None


def _customers(lake: Lake, last: int) -> str:
    query = "SELECT coalesce(group_concat(id), '') FROM series WHERE customer AND id <= ?"
    return digest(lake.manifest.execute(query, (last,)).fetchone()[0])


@dataclass(frozen=True)
class _Exports:
    catalog: Catalog
    lake: Lake

    def enter(self, delivery: sqlite3.Row) -> Node:
        catalog, sha256 = self.catalog, delivery["sha256"] or None
        series = [self._series[each] for each in self._series_of(delivery)]
        public = (each for each in series if not each["customer"])
        found = {match.sensor.id for each in public for match in match_tag(catalog.site, each["tag"], each["unit"])}
        personal = bool(found & catalog.site.customers) or self._is_personal(delivery, series)
        sensors = sorted(found - catalog.site.customers)
        sectors = sorted({sector for sensor in sensors for sector in self._sectors[sensor]})
        profile, properties = _profile(delivery, sensors, sectors, personal), _properties(delivery)
        if (node := export_of(catalog, delivery["id"])) and node.sha256 == sha256:
            if not node.purged_at:
                restate(catalog, node, profile, properties, personal)
        else:
            name, stamp = self._name(delivery["name"]), sha256 and stamp_of(self.lake.raw_file(sha256))
            node = add_version(
                catalog,
                name,
                "export",
                Content(sha256, stamp[2] if stamp else 0) if sha256 else None,
                profile,
                properties=properties,
                description="It was delivered again, with other content." if catalog.named(name) else None,
                personal=personal,
                at=delivery["received_at"],
            )
        row = delivery["id"], node.id, json.dumps(sensors), json.dumps(sectors)
        catalog.db.execute("INSERT OR REPLACE INTO pipeline_deliveries VALUES (?, ?, ?, ?)", row)
        return node

    def link(self, node: Node, new: int, old: int) -> None:
        """One took readings from the other on some day. Under the same name, it is its next version already."""
        corrected = export_of(self.catalog, old)
        one, other = self.lake.manifest.execute("SELECT * FROM deliveries WHERE id IN (?, ?)", (new, old)).fetchall()
        if corrected and corrected.object != node.object and self._series_of(one) & self._series_of(other):
            self.catalog.db.execute("INSERT OR IGNORE INTO parents VALUES (?, ?, 'corrects')", (node.id, corrected.id))

    def _name(self, name: str) -> str:
        known = self.catalog.named(name)
        return f"exports/{name}" if name.startswith(_TAKEN) or (known and known.kind != "export") else name

    def _series_of(self, delivery: sqlite3.Row) -> set[int]:
        if delivery["series"] is None:
            return stored_series(self.lake, delivery)
        return {each for first, last in json.loads(delivery["series"]) for each in range(first, last + 1)}

    def _is_personal(self, delivery: sqlite3.Row, series: list[sqlite3.Row]) -> bool:
        """Where there are customers, what was not read, or read by a release that did not say what it held, may be."""
        is_unknown = delivery["refused_by"] or delivery["bad_rows"] or delivery["series"] is None
        has_customers = self.lake.site.customers or any(each["customer"] for each in self._series.values())
        return bool(delivery["purged_at"] or (is_unknown and has_customers) or any(each["customer"] for each in series))

    @cached_property
    def _series(self) -> dict[int, sqlite3.Row]:
        return {row["id"]: row for row in self.lake.manifest.execute("SELECT id, tag, unit, customer FROM series")}

    @cached_property
    def _sectors(self) -> dict[str, set[str]]:
        """By sensor."""
        site, sectors = self.lake.site, defaultdict(set)
        for sector in site.sectors:
            for sensor in sector.weights:
                sectors[sensor].add(sector.id)
        for each in site.sensors:
            sectors[each.id].update(filter(None, [each.entry.sector]))
        return sectors


def _properties(delivery: sqlite3.Row) -> dict[str, Any]:
    names = ("first_day", "last_day", "rows", "bad_rows", "readings", "run_day", "written_at")
    states = {"is_live": bool(delivery["archive"]), "is_set_aside": bool(delivery["refused_by"])}
    return {"delivery": delivery["id"], **{name: delivery[name] for name in names}, **states}


def _profile(delivery: sqlite3.Row, sensors: list[str], sectors: list[str], personal: bool) -> Profile:
    suffix = PurePosixPath(delivery["name"]).suffix.lower()[1:]
    form = "parquet" if delivery["archive"] else delivery["format"] or suffix
    header = [] if personal else [name for name in json.loads(delivery["header"] or "[]") if name]
    attributes = {
        "format": [form] if form else [],
        "structure": ["semi-structured" if form in ("json", "jsonl", "xml") else "structured"],
        "source": ["internal"],
        "state": ["set aside"] if delivery["refused_by"] else [],
        "sector": sectors if len(sectors) <= _MOST_VALUES else [],
        "sensor": sensors if len(sensors) <= _MOST_VALUES else [],
        **(
            dated(*map(date.fromisoformat, (delivery["first_day"], delivery["last_day"])))
            if delivery["last_day"]
            else {}
        ),
    }
    problem = None
    if delivery["refused_by"]:
        line, cause = next(iter(json.loads(delivery["problems"])), (0, "it was set aside."))
        problem = (f"line {line}: " if line else "") + (re.sub(r'(?s)".*"', '"…"', cause) if personal else cause)
    words = dict.fromkeys(["live readings" if delivery["archive"] else "export", *header, *sectors, *sensors])
    preview = {"rows": delivery["rows"], "sensors": len(sensors), "sectors": len(sectors)}
    media_type = _PACKED.get(suffix) or _MEDIA_TYPES.get(form)
    return Profile(media_type, " ".join(words)[:LONGEST_TEXT], header, preview, attributes, problem)
