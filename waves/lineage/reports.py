"""Catalogues reports. The page that anyone may read is one object, and the page with customers' data another."""

import html
import re
from collections.abc import Iterable, Sequence
from datetime import date
from pathlib import Path

from waves.catalog import Catalog, Node, Profile
from waves.catalog.contents import keep_bytes
from waves.catalog.entering import add_representation, add_version
from waves.lake import Lake
from waves.lineage.marks import Marks
from waves.lineage.profiles import LONGEST_TEXT, dated
from waves.lineage.runs import node_of
from waves.report.editions import report_days, report_page, report_path
from waves.runs import RecordedRun

_ALERT = re.compile(r"<code>(A-[0-9a-f]+)</code>")
_MARKUP = re.compile(r"(?s)<(head|svg|script|style)\b.*?</\1>|<[^>]*>")
_HTML = "text/html"


def expect_reports(catalog: Catalog, days: Iterable[date]) -> None:
    """Those that are written outside a run leave no other trace."""
    marks = Marks(catalog)
    marks.set("reports", sorted({*(marks.get("reports") or ()), *map(str, days)}))


def enter_reports(catalog: Catalog, lake: Lake, runs: Sequence[RecordedRun]) -> None:
    site, marks = lake.site, Marks(catalog)
    writers = {run.last_day: run for run in runs if any(step.name == "report" for step in run.steps)}
    days = report_days(site) if marks.get("reports") is None else map(date.fromisoformat, marks.get("reports"))
    for day in sorted({*days, *writers}):
        if not (whole := report_path(site, day)).exists():
            continue
        at, run = whole.stat().st_mtime_ns // 1000, writers.get(day)
        writer = node_of(catalog, run) if run and run.started_at <= at <= (run.ended_at or at) else None
        shared = report_page(site, day)
        if shared:
            _enter(catalog, day, shared, writer, personal=False)
        if not shared or (shared != whole and any(whole.parent.glob("full.*.html"))):
            _enter(catalog, day, whole, writer, personal=True)
    marks.set("reports", [])


def _enter(catalog: Catalog, day: date, file: Path, run: Node | None, personal: bool) -> None:
    site, name = catalog.site, f"reports/{day}" + ("/full" if personal else "")
    content, at = file.read_bytes(), file.stat().st_mtime_ns // 1000
    page, known = content.decode(errors="replace"), catalog.named(name)
    last = catalog.latest(known.id) if known else None
    if last and last.purged_at and at <= last.purged_at:
        return
    kept = keep_bytes(site, content)
    parents = [*_shown(catalog, [f"days/{day}"], "day")]
    parents += _shown(catalog, (f"alerts/{each}" for each in dict.fromkeys(_ALERT.findall(page))), "alert")
    # In a lake that is older than its catalog, the day may have been computed again since.
    if is_outdated := any(node.created_at > at for node, role in parents if role == "day"):
        parents = []
    if last and last.sha256 == kept.sha256 and (at <= last.created_at or _has_parents(catalog, last, parents)):
        return
    language = file.suffixes[0][1:] if len(file.suffixes) > 1 else site.settings.language
    attributes = {"format": ["html"], "structure": ["unstructured"], "source": ["internal"], "language": [language]}
    text = "" if personal else " ".join(html.unescape(_MARKUP.sub(" ", page)).split())[:LONGEST_TEXT]
    node = add_version(
        catalog,
        name,
        "report",
        kept,
        Profile(_HTML, text, attributes={**attributes, **dated(day, day)}),
        properties={"day": str(day), "last_day": str(day), "not_kept": ["day"] if is_outdated else []},
        parents=[*parents, *([(run, "run")] if run else [])],
        description="It was written again." if last else None,
        personal=personal,
        at=at,
    )
    for other in sorted(file.parent.glob(f"{'full' if personal else 'shared'}.*.html")):
        if (code := other.suffixes[0][1:]) != language:
            translation = keep_bytes(site, other.read_bytes())
            add_representation(catalog, node, code, translation, _HTML, description=f"The same report in {code}.")


def _shown(catalog: Catalog, names: Iterable[str], role: str) -> list[tuple[Node, str]]:
    return [(catalog.latest(found.id), role) for found in filter(None, map(catalog.named, names))]


def _has_parents(catalog: Catalog, report: Node, parents: Sequence[tuple[Node, str]]) -> bool:
    rows = catalog.db.execute("SELECT parent FROM parents WHERE child = ? AND role <> 'run'", (report.id,))
    return {parent for (parent,) in rows} == {node.id for node, _ in parents}
