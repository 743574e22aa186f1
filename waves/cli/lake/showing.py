"""Prints an object's description."""

import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

from waves.catalog.describing import Branch, Description, Relatives
from waves.catalog.model import RAW
from waves.catalog.preview import Preview, TableSummary
from waves.cli.conventions import print_table
from waves.cli.lake.terminal import marked, shown
from waves.site import Site

_MOST_TABLES, _MOST_COLUMNS, _MOST_SCRIPT_LINES, _MOST_RELATIVES = 10, 60, 10, 15
_MOST_ROWS = 50


def print_description(found: Description, site: Site) -> None:
    print(marked(f"{found.name}  ({found.kind}{', personal' * found.personal})"))
    _print_facts(found.attributes, site)
    print("\nVersions and representations" + f" ({found.total_size:,} bytes stored)" * bool(found.total_size))
    depths: dict[str | None, int] = {}
    for branch in found.tree:
        depths[branch.reference] = 0 if branch.form == RAW else depths.get(branch.derives_from, 0) + 1
        for line in _branch(branch, site):
            print(marked("  " + "    " * depths[branch.reference] + line))
    if more := found.versions - sum(each.form == RAW for each in found.tree):
        print(f"  and {more:,} more versions")
    print(f"\nVersion {found.version.version}")
    own = {"sha256": found.version.sha256, "not parsed": found.problem, "forms": [each.form for each in found.forms]}
    facts = {**own, **found.properties, **found.preview.facts}
    tables = {key: rows for key, value in facts.items() if (rows := _rows(value))}
    _print_facts({key: value for key, value in facts.items() if key not in tables}, site)
    for key, rows in tables.items():
        _print_rows(key, rows, site)
    _print_preview(found.preview, site)
    if found.similar:
        print("\nSimilar")
        for each in found.similar:
            when = site.calendar.day_of(each.measured_at)
            print(marked(f"  {each.name}  {each.measure} {each.value:.2f}, measured on {when}"))
    for title, relatives in (
        ("Parents", found.parents),
        ("Co-parents", found.co_parents),
        ("Children", found.children),
    ):
        _print_relatives(title, relatives)


def _print_facts(facts: Mapping[str, Any], site: Site) -> None:
    lines = {marked(key): text for key, value in facts.items() if (text := shown(value, site, key))}
    for key, text in lines.items():
        print(f"  {key:{max(map(len, lines))}}  {text}")


def _rows(value: Any) -> list[dict[str, Any]]:
    """Of a property that is a table, such as a day's sectors or its alerts."""
    if isinstance(value, dict) and all(isinstance(each, dict) for each in value.values()):
        return [{"name": name, **each} for name, each in value.items()]
    return value if isinstance(value, list) and all(isinstance(each, dict) for each in value) else []


def _print_rows(title: str, rows: list[dict[str, Any]], site: Site) -> None:
    print(f"\n{title.capitalize()}")
    listed = rows[:_MOST_ROWS]
    columns = [key for key in dict.fromkeys(key for row in listed for key in row) if key != "evidence"]
    print_table(columns, ([shown(row.get(key), site, key) for key in columns] for row in listed), only_used=True)
    if more := len(rows) - len(listed):
        print(f"and {more:,} more, which --format json lists")


def _branch(branch: Branch, site: Site) -> Iterator[str]:
    is_version = branch.form == RAW
    kept = f"{branch.size or 0:,} bytes  {branch.sha256[:12]}" if branch.sha256 else "" if is_version else "on demand"
    purged = f"purged on {site.calendar.day_of(branch.purged_at)}" if branch.purged_at else ""
    made = f"{shown(branch.created_at, site, 'created_at')} by {branch.created_by}"
    yield "  ".join(filter(None, (f"@{branch.version}" if is_version else f":{branch.form}", made, kept, purged)))
    yield from textwrap.wrap(branch.description or "", 110, initial_indent="  ", subsequent_indent="  ", max_lines=10)
    script = (branch.script or "").splitlines()
    yield from (f"  $ {line[:500]}" for line in script[:_MOST_SCRIPT_LINES])
    if len(script) > _MOST_SCRIPT_LINES:
        yield "  … --format json has the whole script."


def _print_preview(preview: Preview, site: Site) -> None:
    for table in preview.tables[:_MOST_TABLES]:
        _print_table(table, site)
    if more := len(preview.tables[_MOST_TABLES:]):
        print(f"and {more:,} more tables")
    if preview.series:
        print("\nReadings")
        rows = [each.model_dump() for each in preview.series]
        print_table(list(rows[0]), ([shown(cell, site) for cell in row.values()] for row in rows))
    if preview.excerpt:
        print("\nStart", textwrap.indent(textwrap.fill(marked(preview.excerpt), 110), "  "), sep="\n")
    if preview.words:
        words = marked(", ".join(f"{word} ({count})" for word, count in preview.words))
        print("\nTop words", textwrap.indent(textwrap.fill(words, 110), "  "), sep="\n")


def _print_table(table: TableSummary, site: Site) -> None:
    rows = f"{'the first ' * table.has_more}{table.rows:,} rows, {len(table.columns):,} columns"
    bad = f", and {table.bad_rows:,} rows that do not fit them" * bool(table.bad_rows)
    print("\n" + marked(f"{f'Table {table.name}'.strip()}: {rows}{bad}"))
    cells = ([shown(cell, site)[:70] for cell in each.model_dump().values()] for each in table.columns[:_MOST_COLUMNS])
    print_table(("column", "type", "missing", "distinct", "least", "greatest", "mean", "common"), cells, only_used=True)


def _print_relatives(title: str, relatives: Relatives) -> None:
    if relatives.count:
        print(f"\n{title}")
    for each in relatives.listed[-_MOST_RELATIVES:]:
        print(marked(f"  {each.reference}  ({', '.join(dict.fromkeys((each.kind, each.role)))})"))
    if relatives.count > _MOST_RELATIVES:
        print(f"  and {relatives.count - _MOST_RELATIVES:,} older")
