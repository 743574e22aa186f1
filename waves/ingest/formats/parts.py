"""Sorts what an object holds into its own fields, columns of values, and the children that hold readings."""

from dataclasses import dataclass, field
from itertools import islice

from waves.errors import InputError
from waves.ingest.formats.keys import (
    LONGEST_KEY,
    has,
    has_value,
    is_number,
    is_stamp,
    is_wrapper,
    kind_of,
    name_of,
    put,
    role_in,
    time_fields,
    words_in,
)
from waves.ingest.formats.tree import Branch, Entry, Node, Tree, is_object, is_scalar, length_of
from waves.ingest.sheet import MAX_COLUMNS

_KEYS_HELD = 10 * MAX_COLUMNS
_COLUMN_LISTS = {"columns", "column_names", "columnnames", "colonnes", "fields", "header", "headers", "names"}
_ABOUT = {"meta", "metadata", "header", "info", "query", "request", "period", "summary", "stats", "pagination"}


@dataclass
class Part:
    """An object, with the small objects in it flattened."""

    key: str
    line: int
    fields: dict[str, object] = field(default_factory=dict)
    vectors: dict[str, Entry] = field(default_factory=dict)
    """Lists of scalars, and the objects that pandas writes for them."""
    children: "list[Entry | Part]" = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    """The names of the cells of its lists of rows."""
    units: dict[str, object] = field(default_factory=dict)
    """Where a table of them stands apart from the readings: by sensor or by column."""


def first_of(tree: Tree, node: Node) -> Entry:
    """The entry that shows what the others are: of the first few, one that holds more, or else one that is not null."""
    entries = islice(tree.entries(node, 0), 20)
    return max(entries, key=lambda entry: (not is_scalar(entry[2]), entry[2] is not None), default=("", 0, None))


def is_by_time(tree: Tree, node: Node, may_be_meters: bool = False) -> bool:
    """Whether an object's keys are times. A meter's number can look like an epoch."""
    keys = [key for key, _, _ in islice(tree.entries(node, 0), 3)]
    return bool(keys) and all(is_stamp(key) and not (may_be_meters and key.isdigit()) for key in keys)


def is_large(node: Node) -> bool:
    return isinstance(node, Branch) and node.keys > _KEYS_HELD


def part_of(tree: Tree, key: str, line: int, node: Node) -> Part:
    part, nested = Part(key, line), []
    for entry in tree.entries(node, line):
        if is_scalar(entry[2]):
            put(part.fields, name_of(entry[0], entry[2]), entry[2])
        elif length_of(entry[2]):
            nested.append(entry)
    firsts = [first_of(tree, child) for _, _, child in nested]
    is_frame = any(_heads_frame(entry, first) for entry, first in zip(nested, firsts, strict=True))
    objects = []
    for entry, (first_key, _, first) in zip(nested, firsts, strict=True):
        name, child = entry[0], entry[2]
        if not is_object(child):
            _take_list(tree, part, entry, first)
        elif is_frame and is_scalar(first) and first_key[:1].isdigit():
            part.vectors[name_of(name, first)] = entry
        elif is_large(child) or is_by_time(tree, child, is_wrapper(name) and has("time", part.fields)):
            part.children.append(entry)
        else:
            objects.append(part_of(tree, *entry))
    beside_lists = bool(part.children) or any(each.children for each in objects)
    for each in objects:
        if _holds_readings(each, part, beside_lists):
            part.children.append(each)
            part.units |= each.units
        else:
            _flatten(each, part)
    return part


def leaves_of(tree: Tree, node: Node, values: list[Node]) -> tuple[object, ...] | None:
    """The keys of an object that holds no list, level by level. Its scalars go to `values`, in a Part's order."""
    if not is_object(node) or is_large(node):
        return None
    keys: list[object] = []
    nested = []
    for key, _, child in tree.entries(node, 0):
        if is_scalar(child):
            keys.append(key)
            values.append(child)
        else:
            nested.append((key, child))
    for key, child in nested:
        if (inner := leaves_of(tree, child, values)) is None:
            return None
        keys.append((key, inner))
    return tuple(keys)


def _heads_frame(entry: Entry, first: Entry) -> bool:
    """Whether its siblings are the columns of one table, each keyed by the number or the time of the row."""
    (name, _, child), (key, _, value) = entry, first
    if not is_object(child) or not is_scalar(value):
        return False
    if is_stamp(key):
        return kind_of(name) == "sensor" or (role_in(name) in ("unit", "quality") and not is_number(value))
    return key.isdigit() and is_stamp(value) and bool(time_fields({name_of(name, value): value}))


def _take_list(tree: Tree, part: Part, entry: Entry, first: Node) -> None:
    key, line, node = entry
    items = [item for _, _, item in tree.entries(node, line)] if length_of(node) <= MAX_COLUMNS else []
    if is_scalar(first):
        if key.lower() in _COLUMN_LISTS and items and all(map(is_scalar, items)):
            part.columns = [str(item) for item in items]
        else:
            part.vectors[name_of(key, first)] = entry
        return
    if items and all(type(item) is tuple and all(is_scalar(value) for _, value in item) for item in items):
        records = [{name_of(name, value): value for name, value in item} for item in items]
        if not any(map(time_fields, records)) and _take_descriptions(part, key, records):
            return
    part.children.append(entry)


def _take_descriptions(part: Part, key: str, records: list[dict[str, object]]) -> bool:
    """Take a list that describes columns or sensors, or that spells out the object's own fields by name."""
    labels = [[value for name, value in each.items() if kind_of(name) == "sensor"] for each in records]
    if not all(labels):
        return False
    names = [str(each[0]) for each in labels]
    if any(has_value(each) for each in records):
        values = [each.get("value") for each in records]
        if not any(kind_of(name) == "time" and is_stamp(value) for name, value in zip(names, values, strict=True)):
            return False
        for name, value, each in zip(names, values, records, strict=True):
            put(part.fields, name_of(name, value), value)
            if each.get("unit"):
                put(part.fields, f"{name[:LONGEST_KEY]} unit", each["unit"])
        return True
    if key.lower() in _COLUMN_LISTS:
        part.columns = names
    for each, spellings in zip(records, labels, strict=True):
        part.units |= {str(label): each["unit"] for label in spellings if each.get("unit")}
    return key.lower() in _COLUMN_LISTS


def has_time_vector(part: Part) -> bool:
    return has("time", part.vectors)


def _holds_readings(child: Part, parent: Part, beside_lists: bool) -> bool:
    if child.children or (has_time_vector(child) and len(child.vectors) > 1):
        return True
    if child.vectors and has_value(child.vectors) and (child.fields or not is_wrapper(child.key)):
        return True
    if (has("time", parent.fields) and has_value(parent.fields)) or words_in(child.key) & _ABOUT:
        return False
    is_timed = bool(time_fields(child.fields))
    if has_value(child.fields) and kind_of(child.key) not in ("time", "unit", "quality"):
        named = has("sensor", child.fields) and bool(time_fields(parent.fields) or is_wrapper(child.key))
        return is_timed or named
    if (beside_lists and not has("time", child.fields)) or role_in(child.key) in ("time", "sensor"):
        return False
    is_first_time = has("time", child.fields) or not has("time", parent.fields)
    return is_timed and is_first_time and any(map(is_number, child.fields.values()))


def _flatten(child: Part, parent: Part) -> None:
    """{"F1": {"value": 1, "unit": "L/s"}} gives "F1" and "F1 unit". {"values": {"F1": 1}} gives "F1"."""
    key, kind = child.key[:LONGEST_KEY], kind_of(child.key)
    parent.columns = parent.columns or child.columns
    parent.units |= child.units
    for name, entry in child.vectors.items():
        parent.vectors[f"{key} {name}" if name in parent.vectors else name] = entry
    if key.lower().endswith(("units", "unites", "unités")):
        parent.units |= child.fields
        return
    values = [name for name in child.fields if kind_of(name) == "value"]
    numbers = [name for name, value in child.fields.items() if is_number(value) or value is None]
    own = values if values or kind != "value" or "unit" not in child.fields else numbers
    is_owner = kind in ("time", "unit", "quality", "sensor") or role_in(key) == "time" or (own and not is_wrapper(key))
    # <sensor id="F1" unit="L/s"/> has fields of its own, but <time> and <unit> only wrap a value.
    for name, value in child.fields.items():
        if (own == [name] and (is_owner or kind == "value")) or (kind in ("time", "unit") and len(child.fields) == 1):
            put(parent.fields, name_of(key, value), value)
        elif is_owner and not (kind == "sensor" and name == "unit"):
            put(parent.fields, f"{key} {name}"[:LONGEST_KEY], value)
        else:
            put(parent.fields, name, value, key)


def check_lengths(part: Part, times: Entry) -> dict[str, Entry]:
    """The vectors that go with one of times. Any other list of numbers would lose its readings."""
    for name, (key, line, node) in part.vectors.items():
        if length_of(node) != length_of(times[2]) and (kind_of(name) or length_of(node) > 4):
            lengths = f'"{key[:50]}" has {length_of(node):,} values and "{times[0][:50]}" has {length_of(times[2]):,}'
            raise InputError(f"{lengths}. Export them again, with null for a missing value.", line=line)
    return {name: entry for name, entry in part.vectors.items() if length_of(entry[2]) == length_of(times[2])}
