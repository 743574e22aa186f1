"""Prints how two versions differ."""

from dataclasses import astuple

from waves.catalog.comparing.model import ChangedReading, Comparison, ReadingChanges, TableChanges
from waves.cli.conventions import print_table
from waves.cli.lake.terminal import marked, shown
from waves.site import Site

_SIGNS = {"added": "+", "removed": "-", "changed": "~"}


def print_comparison(found: Comparison, site: Site) -> None:
    verdict = "the same bytes" if found.is_identical else f"compared by {found.by}"
    print(marked(f"{found.before} → {found.after}: {verdict}."))
    for note in found.notes:
        print(marked(note))
    if found.readings:
        _print_readings(found.readings, site)
    for table in found.tables:
        _print_table(table)
    if found.text:
        print(f"\nLines: {found.text.added:,} added, {found.text.removed:,} removed.")
        for line in (*found.text.lines, *["…"] * found.text.has_more):
            print(marked(line, kept="\t"))
    if found.properties:
        print()
        rows = ([shown(cell, site, each.name) for cell in astuple(each)] for each in found.properties)
        print_table(("property", "before", "after"), rows)


def _counts(found: ReadingChanges | TableChanges) -> str:
    return f"{found.added:,} added, {found.removed:,} removed, {found.changed:,} changed, {found.same:,} the same"


def _print_readings(found: ReadingChanges, site: Site) -> None:
    def example(each: ChangedReading) -> list[str]:
        sides = ((each.before, each.quality_before), (each.after, each.quality_after))
        values = (shown(value, site) + f" ({quality})" * (quality not in ("good", None)) for value, quality in sides)
        return [each.sensor, shown(each.read_at, site, "read_at"), *values, each.unit]

    print(f"\nReadings: {_counts(found)}.")
    if found.days:
        days = ([shown(cell, site) for cell in astuple(each)] for each in found.days)
        print_table(("sensor", "day", "added", "removed", "changed", "largest change"), days)
        if more := found.sensor_days - len(found.days):
            print(f"and {more:,} more")
        print("\nThe first differences")
        print_table(("sensor", "time", "before", "after", "unit"), map(example, found.examples))


def _print_table(found: TableChanges) -> None:
    lines = ["", f"Rows{f' of {found.name}' * bool(found.name)}: {_counts(found)}."]
    if found.key:
        lines[-1] += f' They are matched by "{found.key}".'
    retyped = [f"{each.name} ({each.before} → {each.after})" for each in found.retyped_columns]
    for change, names in (("added", found.added_columns), ("removed", found.removed_columns), ("retyped", retyped)):
        lines += [f"Columns {change}: {', '.join(names)}."] * bool(names)
    for row in found.examples:
        if row.change == "changed":
            cells = [f"{each.name}: {each.before or '(blank)'} → {each.after or '(blank)'}" for each in row.cells]
            lines.append(f"~ {row.key}  {', '.join(cells)}")
        else:
            lines.append(f"{_SIGNS[row.change]} " + ", ".join(f"{c.name}: {c.before or c.after}" for c in row.cells))
    if more := found.added + found.removed + found.changed - len(found.examples):
        lines.append(f"and {more:,} more")
    print(*map(marked, lines), sep="\n")
