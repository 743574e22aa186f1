"""Finds the columns of readings, with their units and flags."""

import re
from dataclasses import dataclass

from waves.ingest.flags import is_flag
from waves.ingest.headed import IN_SOURCES, Headed
from waves.ingest.headings import MEASURE_WORDS, role_of, says_only, unit_in, words_of
from waves.ingest.layout import Values
from waves.site.model import tag_key
from waves.site.tags import split_unit

_PLAIN = {"value", "val", "valeur"}
_DIALS = {"index", "releve", "reading", "read", "register", "totalizer", "totaliser", "cumul", "cumulative"}
_USES = {"consommation", "conso", "consumption", "usage"}


@dataclass(frozen=True)
class ValueColumns:
    """The lists hold the column that a source names, if it does."""

    columns: Headed
    fixed_unit: str
    unit: list[int]
    quality: list[int]
    value: list[int]

    def wide(self, tags: dict[int, str], and_others: bool = True) -> list[Values]:
        """`tags` has the columns of known sensors."""
        columns = self.columns
        units, flags = self.unit or columns.take(columns.with_role("unit")), self._take_flags()
        others = columns.free if and_others else []
        for n in columns.numeric(others):
            if not columns.names[n] and tags and n > min(tags):
                raise columns.refusal(
                    f"column {n + 1} has values and no heading. Name it, or set columns {IN_SOURCES}."
                )
        by_name: dict[str, int] = {}
        for n in sorted([*tags, *(n for n in others if columns.names[n])]):
            name = tags.get(n, columns.names[n])
            if by_name.setdefault(tag_key(name), n) != n and n in tags:
                raise columns.refusal(f'two columns are headed "{name}". Rename one, or set columns {IN_SOURCES}.')
        if not (found := list(by_name.values())):
            raise columns.refusal(f"the header names no sensor. Add a column of readings, or set columns {IN_SOURCES}.")
        unit_of, flag_of = self._owners(units, found, "unit"), self._owners(flags, found, "quality")

        def values(n: int) -> Values:
            tag = tags.get(n, columns.names[n])
            own = split_unit(columns.names[n])[1]
            unit = self.fixed_unit or columns.header.unit(n, alone=len(found) == 1 and not own)
            return Values(
                n, tag, unit or (own if tag != columns.names[n] else ""), n in tags, unit_of.get(n), flag_of.get(n)
            )

        return list(map(values, found))

    def for_each_measure(self) -> list[Values]:
        """Those of a long sheet that has a column for flow, another for pressure, and so on."""
        columns = self.columns
        found = [n for n in columns.with_word(set(MEASURE_WORDS)) if says_only("value", columns.names[n])]
        if len(found) < 2 or self.value:
            return []
        return self.wide({n: columns.names[n] for n in columns.take(found)}, and_others=False)

    def long(self, tag: str, is_timed: bool, has_indexes: bool) -> Values:
        columns = self.columns
        units, flags = self.unit or columns.take(columns.with_role("unit")), self._take_flags()
        column = self.value[0] if self.value else self._value_column(is_timed, has_indexes)
        in_heading = unit_in(columns.names[column])
        unit = self.fixed_unit or columns.header.unit(column, alone=not in_heading) or in_heading
        flags = columns.with_word({"opc", "opcquality"}, flags) or flags
        return Values(
            column, tag, unit, True, None if self.fixed_unit else next(iter(units), None), next(iter(flags), None)
        )

    def names_no_sensor(self) -> bool:
        """Whether the one column of readings is headed as any sensor's could be."""
        columns = self.columns
        others = [n for n in columns.free if columns.names[n] and role_of(columns.names[n]) not in ("unit", "quality")]
        numeric = columns.numeric(others, share=0) or others
        # Text that differs from row to row may tell sensors apart, under a heading that is not known.
        texts = (columns.cells(n) for n in others if n not in numeric)
        if len(numeric) != 1 or any(len(set(cells)) > 1 and not all(map(is_flag, cells)) for cells in texts):
            return False
        heading = columns.names[numeric[0]]
        return says_only("value", heading) and not re.search(r"\d", split_unit(heading)[0])

    def _take_flags(self) -> list[int]:
        """By their headings, or else by what they hold."""
        columns = self.columns
        spelt = columns.where(
            columns.free, lambda cell: len(cell) > 3 and is_flag(cell) and cell.lower() != "true", 0.9
        )
        return self.quality or columns.take(columns.with_role("quality") or spelt)

    def _value_column(self, is_timed: bool, has_indexes: bool) -> int:
        columns, names = self.columns, self.columns.names
        # "index" in first place is the row number that pandas writes.
        named = [n for n in columns.free if names[n] and (n or names[n] != "index")]
        numeric = columns.numeric(named, share=0) or named
        numeric += [n for n in named if n not in numeric and words_of(names[n]) <= _PLAIN and not columns.cells(n)]
        plain = [n for n in numeric if says_only("value", names[n])]
        found = (
            (has_indexes and columns.with_word(_DIALS, numeric))
            or columns.with_word(_PLAIN, numeric)
            or plain
            or numeric
        )
        found = [n for n in found if n in plain] or found
        # A list of sensors with their dates of installation has this shape too.
        if len(found) != 1 or not (is_timed or role_of(names[found[0]]) == "value"):
            among = " or ".join(f'"{names[n]}"' for n in found) or "any column"
            raise columns.refusal(f"it is not clear that {among} holds the readings. Set value {IN_SOURCES}.")
        if has_indexes and columns.with_word(_USES, found) and not columns.with_word(_DIALS, found):
            cause = f'"{names[found[0]]}" seems to hold volumes, and site.toml has these meters measure an index.'
            raise columns.refusal(f"{cause} Correct that, or set value {IN_SOURCES}.")
        return found[0]

    def _owners(self, companions: list[int], readings: list[int], role: str) -> dict[int, int]:
        """A unit or quality column is for the sensor that it names, or for the one on its left.

        A lone column of flags that stands outside the readings is for all, unless it is about something else.
        """
        names, found = self.columns.names, {}
        keys = {each: tag_key(split_unit(names[each])[0]) for each in readings}
        for n in companions:
            left = [each for each in readings if each < n][-1:]
            if owners := [each for each, key in keys.items() if key and key in tag_key(names[n])]:
                found[max(owners, key=lambda each: len(keys[each]))] = n
            elif len(companions) > 1 or readings[0] < n < readings[-1]:
                found |= dict.fromkeys(left, n)
            elif (
                role == "unit" or self.quality or says_only(role, names[n]) or any(map(is_flag, self.columns.cells(n)))
            ):
                found |= dict.fromkeys(readings, n)
        return found
