"""Compares any two versions, of one object or of two, in the most telling way that both allow."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from waves.catalog.comparing.lines import compare_lines
from waves.catalog.comparing.model import MOST_LINES, Change, Comparison
from waves.catalog.forms import format_of_version
from waves.catalog.model import RAW, Node
from waves.catalog.parsing.source import Source
from waves.catalog.preview import Preview
from waves.catalog.profiling import file_name
from waves.catalog.retrieval import readable_path
from waves.catalog.store import Catalog
from waves.confinement import confined, scratch_folder
from waves.errors import InputError

__all__ = ["Comparison", "compare", "versions_to_compare"]


def versions_to_compare(catalog: Catalog, one: str, other: str | None = None) -> tuple[Node, Node]:
    """One alone is compared with the version that it updated."""
    resolved = [catalog.resolve(each) for each in (one, other) if each is not None]
    if any(form != RAW for _, _, form in resolved):
        raise InputError("only versions are compared. Remove the form, from the colon on.")
    first, last = resolved[0][1], resolved[-1][1]
    if other is not None:
        return first, last
    if last.parent is None:
        raise InputError(f"{catalog.reference(last)} is a first version. Name another to compare it with.")
    return catalog.node(last.parent), last


def compare(catalog: Catalog, before: Node, after: Node) -> Comparison:
    """It logs both reads. Where contents cannot be compared, a note says why, and properties still are."""
    pair = before, after
    is_identical = before.id == after.id or (before.sha256 is not None and before.sha256 == after.sha256)
    found = Comparison(catalog.reference(before), catalog.reference(after), is_identical)
    if not is_identical and before.sha256 and after.sha256:
        try:
            _compare_contents(catalog, before, after, found)
        except InputError as error:
            found.notes.append(f"Their contents cannot be compared: {error}")
    old, new = (_properties(catalog, each) for each in pair)
    changes = [Change(key, old.get(key), new.get(key)) for key in old | new if old.get(key) != new.get(key)]
    found.properties = changes[:MOST_LINES]
    if more := len(changes[MOST_LINES:]):
        found.notes.append(f"Further properties that differ: {more:,}.")
    for version in pair:
        catalog.aside(Catalog.record, "read", version, "diff")
    return found


def _compare_contents(catalog: Catalog, before: Node, after: Node, found: Comparison) -> None:
    pair = before, after
    paths, owners = [readable_path(catalog, each) for each in pair], [catalog.object(each.object) for each in pair]
    found.notes += [f"{catalog.reference(each)} is compared as a purge left it." for each in pair if each.purged_at]
    if any(owner.kind == "export" for owner in owners):
        from waves.catalog.comparing.readings import compare_readings

        try:
            found.readings, found.by = compare_readings(catalog, before, after, found.notes), "readings"
            return
        except InputError as error:
            found.notes.append(f"Their readings cannot be compared: {error}")
    formats = [format_of_version(catalog, each) for each in pair]
    with scratch_folder() as scratch:
        old, new = (Source(*each, scratch) for each in zip(paths, map(file_name, owners, pair), strict=True))
        if all(each.has_tables for each in formats):
            from waves.catalog.comparing.rows import compare_tables

            try:
                found.tables, notes = confined(partial(compare_tables, old, new))
                found.by, found.notes = "rows", found.notes + notes
                return
            except InputError as error:
                found.notes.append(f"Their rows cannot be compared: {error}")
        if all(each.is_text or each.family == "document" for each in formats):
            found.text, found.by = confined(partial(compare_lines, old, new)), "lines"


def _properties(catalog: Catalog, version: Node) -> dict[str, Any]:
    profile = catalog.profile(version)
    own = {"sha256": version.sha256, "size": version.size, "media_type": version.media_type, "problem": profile.problem}
    return dict(_flattened({**version.properties, **Preview.of(profile.preview).facts, **own}))


def _flattened(facts: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """So that two computations of a day differ by one sector's figure, and not by all its sectors."""
    for key, value in facts.items():
        if isinstance(value, list) and all(isinstance(each, dict) for each in value):
            value = dict(enumerate(value, 1))
        yield from _flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]
