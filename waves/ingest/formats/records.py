"""Finds the records in the tree of a JSON or XML document, however it is nested."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from waves.errors import InputError
from waves.ingest.formats.grid import Grid, RecordSheet
from waves.ingest.formats.keys import has, has_value, is_number, is_stamp, is_wrapper, kind_of, name_of, time_fields
from waves.ingest.formats.parts import (
    Part,
    check_lengths,
    first_of,
    has_time_vector,
    is_by_time,
    is_large,
    leaves_of,
    part_of,
)
from waves.ingest.formats.series import Context, Series
from waves.ingest.formats.tree import Entry, Node, Tree, is_object, is_scalar, length_of
from waves.ingest.sheet import MAX_COLUMNS, Row, check_width
from waves.site.units import is_unit

_LOOKED_AT, _SHAPES = 5, 200
_NO_RECORD = "this is not a record. Give it a time and a value."
_ABOUT = ("time", "sensor", "unit")
_CONTAINERS = {list, tuple}


class Records:
    """Each method that returns a truth tells whether it met a record with a time of its own."""

    def __init__(self, tree: Tree, grid: Grid) -> None:
        self._tree, self._grid = tree, grid
        self.top = Series(grid, Context())
        self._names: tuple[str, ...] = ()
        self._flattened: dict[tuple[object, ...], tuple[str, ...]] = {}
        """The fields that nested records of each shape came to, which saves sorting out the next."""

    def add(self, line: int, document: Node, is_alone: bool = False) -> None:
        if is_scalar(document):
            self.top.set_aside(line, _NO_RECORD)
        elif type(document) is list and document and not is_alone and all(map(is_scalar, document)):
            self._add_row(line, document)
        else:
            self._item(line, document, self.top, is_listed=not is_alone)

    def _add_row(self, line: int, cells: list[Node]) -> None:
        """JSON Lines may have a list on each line."""
        if not self._names and _is_header(cells):
            self._names = tuple(cells)
            return
        self._names = self._names or _guessed_names(cells if any(map(is_stamp, cells)) else None, line)
        if len(cells) > len(self._names):
            self.top.set_aside(line, _NO_RECORD)
        else:
            self.top.add(line, self._names[: len(cells)], cells)

    def sheets(self) -> list[RecordSheet]:
        """Lists with no time, such as links or a schema, matter only if they hold values or there is nothing else."""
        self.top.close()
        for sheet in self._grid.sheets.values():
            sheet.close()
        shaped = [(shape, sheet) for shape, sheet in self._grid.sheets.items() if sheet.head]
        sheets = [sheet for shape, sheet in shaped if shape[0] or has_value(sheet.names)]
        sheets = sheets or [sheet for _, sheet in shaped]
        if len(sheets) == 1:
            sheets[0].name = ""
        return sheets

    def _item(self, line: int, node: Node, series: Series, is_listed: bool = True) -> bool:
        if type(node) is tuple and node:
            keys, values = zip(*node, strict=True)
            if _CONTAINERS.isdisjoint(map(type, values)) and not (keys[0][:1].isdigit() and is_stamp(keys[0])):
                series.add(line, keys, values)
                return False
        if not is_object(node):
            return self._list(line, node, series.context)
        leaves: list[Node] = []
        shape = leaves_of(self._tree, node, leaves)
        if shape is not None and shape in self._flattened:
            series.add(line, self._flattened[shape], leaves)
            return False
        if is_large(node) or is_by_time(self._tree, node):
            return self._keyed(line, node, series.context)
        part = part_of(self._tree, "", line, node)
        if shape and list(part.fields.values()) == leaves and len(self._flattened) < _SHAPES:
            self._flattened[shape] = tuple(part.fields)
        return self._part(part, series, is_listed)

    def _part(self, part: Part, series: Series, is_listed: bool) -> bool:
        outer, is_dated = series.context.under(part.key), False
        if part.children or part.vectors:
            inner = outer.given(part.fields)
            times = next((entry for name, entry in part.vectors.items() if kind_of(name) == "time"), None)
            units = {**outer.units, **part.units} if part.units else outer.units
            inner = replace(inner, units=units, columns=part.columns or outer.columns, times=times or outer.times)
            # The numbers in a reading's alarms are not further readings of its sensor.
            if "value" in part.fields and _has_only_asides(part):
                inner = Context()
            is_dated = self._vectors(part, inner) | self._children(part.children, inner)
        is_timed = bool(time_fields(part.fields))
        if (part.children or is_dated) and not _is_reading_too(part, is_dated, is_listed):
            return is_dated or is_timed
        own = series if outer is series.context and not part.units else Series(self._grid, outer)
        own.context = replace(outer, units={**outer.units, **part.units}) if part.units else outer
        own.add(part.line, tuple(part.fields), list(part.fields.values()))
        if own is not series:
            own.close()
        return is_dated or is_timed

    def _children(self, children: list[Entry | Part], context: Context) -> bool:
        is_dated, series = False, Series(self._grid, context)
        for child in children:
            if isinstance(child, Part):
                is_dated |= self._part(child, series, is_listed=False)
            else:
                key, line, node = child
                is_dated |= (self._keyed if is_object(node) else self._list)(line, node, context.under(key))
        series.close()
        return is_dated

    def _list(self, line: int, node: Node, context: Context) -> bool:
        first = first_of(self._tree, node)[2]
        if not is_scalar(first) and not is_object(first) and is_scalar(first_of(self._tree, first)[2]):
            return self._rows(line, node, context)
        # Where the records have times of their own, one that lacks it must not take that of the export.
        items = [item for _, _, item in islice(self._tree.entries(node, line), _LOOKED_AT)] if context.time else []
        if any(self._has_stamp(item) for item in items if is_object(item)):
            context = replace(context, time={})
        is_dated, series = False, Series(self._grid, context)
        for _, item_line, item in self._tree.entries(node, line):
            if not is_scalar(item):
                is_dated |= self._item(item_line, item, series)
            elif item is not None:
                series.set_aside(item_line, _NO_RECORD)
        series.close()
        return is_dated or series.is_dated

    def _has_stamp(self, node: Node) -> bool:
        entries = islice(self._tree.entries(node, 0), MAX_COLUMNS)
        fields = {name_of(key, value): value for key, _, value in entries if is_scalar(value)}
        return any(map(is_stamp, time_fields(fields).values()))

    def _keyed(self, line: int, node: Node, context: Context) -> bool:
        """An object that serves as a list: by time, or by sensor and too large to hold."""
        if not is_by_time(self._tree, node):
            if length_of(node) <= MAX_COLUMNS:
                series = Series(self._grid, context)
                is_dated = self._part(part_of(self._tree, "", line, node), series, is_listed=False)
                series.close()
                return is_dated
            fields = {}
            for key, _, child in self._tree.entries(node, line):
                if is_scalar(child):
                    fields[name_of(key, child)] = child
                if len(fields) > MAX_COLUMNS:
                    check_width([Row(line, list(fields))])
            context = context.given(fields)
        series, by_time = Series(self._grid, replace(context, time={})), is_by_time(self._tree, node)
        for key, child_line, child in self._tree.entries(node, line):
            if is_scalar(child):
                if by_time:
                    series.add(child_line, ("time", "value"), (key, child))
                continue
            part = part_of(self._tree, "", child_line, child) if self._is_record(child) else None
            if by_time and part and not part.children and not time_fields(part.fields):
                series.add(child_line, ("time", *part.fields), (key, *part.fields.values()))
            else:
                inner = context.under(key) if not by_time or key.isdigit() else context
                inner = replace(inner, time={"date" if len(key) == 10 else "time": key}) if by_time else inner
                self._children([part or ("", child_line, child)], inner)
        series.close()
        return True

    def _is_record(self, node: Node) -> bool:
        return is_object(node) and not is_large(node) and not is_by_time(self._tree, node, may_be_meters=True)

    def _vectors(self, part: Part, context: Context) -> bool:
        """Columns side by side. Their times are one of them, or their keys, or stand beside their parent."""
        times, columns = context.times, part.vectors
        if not columns or (context.columns and part.children):
            return False
        by_time = next((entry for entry in columns.values() if self._is_by_time(entry[2])), None)
        if (times := times or by_time) is None:
            if "value" in columns and is_number(first_of(self._tree, columns["value"][2])[2]):
                cause = f'the list "{columns["value"][0][:50]}" has no times. Export each value with its own.'
                raise InputError(cause, line=columns["value"][1])
            return False
        # A wrapper may list the dates and the sensors that were asked for.
        firsts = [first_of(self._tree, entry[2])[2] for name, entry in columns.items() if kind_of(name) not in _ABOUT]
        if not any(first is None or is_number(first) for first in firsts):
            return False
        columns = check_lengths(part, times)
        if not has_time_vector(part) and not by_time:
            columns = {"time": times, **columns}
        measured = [name for name in columns if kind_of(name) in (None, "value")]
        names = tuple(
            "value" if [name] == measured and is_wrapper(name) and not kind_of(name) else name for name in columns
        )
        series = Series(self._grid, replace(context, time=context.time if not by_time else {}))
        for cells in zip(*(self._tree.entries(node, line) for _, line, node in columns.values()), strict=True):
            keys, lines, values = zip(*cells, strict=True)
            if len(set(keys)) > 1:
                raise InputError("the columns do not have the same rows. Export a list of records.", line=lines[-1])
            if not all(map(is_scalar, values)):
                series.set_aside(lines[-1], "a cell holds a list or an object. Give it one value.")
            else:
                series.add(lines[-1], *((("time", *names), (keys[0], *values)) if by_time else (names, values)))
        series.close()
        return True

    def _is_by_time(self, node: Node) -> bool:
        return is_object(node) and is_by_time(self._tree, node)

    def _rows(self, line: int, node: Node, context: Context) -> bool:
        """A list of lists. Their cells are named beside it, or by the first of them, or by what they hold."""
        rows, names = self._cells(line, node), tuple(context.columns)
        first = next((cells for _, cells in islice(self._cells(line, node), 100) if any(map(is_stamp, cells))), None)
        if not names and first and _is_header(next(self._cells(line, node))[1]):
            names = tuple(next(rows)[1])
        if not (names := names or _guessed_names(first, line)):
            return False
        times = context.times if context.times and not has("time", names) else None
        if times and length_of(times[2]) != length_of(node):
            raise InputError(f'"{times[0][:50]}" does not have one time for each row. Export it again.', line=line)
        stamps, series = times and self._tree.entries(times[2], line), Series(self._grid, context)
        for row_line, cells in rows:
            stamp = [next(stamps, ("", 0, None))[2]] if stamps else []
            if len(cells) > len(names) or not all(map(is_scalar, [*stamp, *cells])):
                series.set_aside(row_line, f"this is not a row of {len(names)} plain cells. Correct it.")
            else:
                series.add(row_line, ("time",) * len(stamp) + names[: len(cells)], [*stamp, *cells])
        series.close()
        return True

    def _cells(self, line: int, node: Node) -> Iterator[tuple[int, list[Node]]]:
        for _, row_line, row in self._tree.entries(node, line):
            if is_scalar(row) or is_object(row):
                yield row_line, [] if row is None else [[row]]
            else:
                yield row_line, [cell for _, _, cell in islice(self._tree.entries(row, row_line), MAX_COLUMNS + 1)]


def _is_reading_too(parent: Part, has_dated_children: bool, is_listed: bool) -> bool:
    """A reading may have a list of alarms. But a wrapper's date and count are no reading, nor is a day's total."""
    is_wide = is_listed and not has("sensor", parent.fields) and any(map(is_number, parent.fields.values()))
    if has_dated_children:
        return _has_only_asides(parent) and ("value" in parent.fields or (is_wide and not has_value(parent.fields)))
    return bool(time_fields(parent.fields)) and (has_value(parent.fields) or is_wide)


def _has_only_asides(parent: Part) -> bool:
    """Whether it has a time, and none of its children is named as its data."""
    keys = [child.key if isinstance(child, Part) else child[0] for child in parent.children]
    return bool(keys) and has("time", parent.fields) and not any(map(is_wrapper, keys))


def _is_header(cells: Sequence[Node]) -> bool:
    is_text = all(isinstance(cell, str) and not is_stamp(cell) for cell in cells)
    return is_text and len(cells) > 1 and (has("time", cells) or not any(map(is_number, cells)))


def _guessed_names(cells: Sequence[Node] | None, line: int) -> tuple[str, ...]:
    """For the likes of [time, value] and [sensor, time, value, quality]. Rows with no time get none."""
    if cells is None:
        return ()
    time = max(range(len(cells)), key=lambda n: (is_stamp(cells[n]), not is_number(cells[n]), len(str(cells[n]))))
    names: list[str] = []
    for n, cell in enumerate(cells):
        if n == time:
            names.append("time")
        elif cell is None or is_number(cell) or len(cells) == 2:
            names.append("value")
        elif "value" not in names and "sensor" not in names:
            names.append("sensor")
        else:
            names.append("unit" if is_unit(str(cell)[:50]) else "quality")
    if len(set(names)) < len(names):
        raise InputError('the cells of these rows have no names. Give them in a list "columns".', line=line)
    return tuple(names)
