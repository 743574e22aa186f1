"""Finds the sensor behind each live reading, and puts its value in stored units."""

import logging
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from waves.lake.bindings import Bindings
from waves.lake.spool import Columns, take
from waves.site import Site
from waves.site.tags import match_tag
from waves.site.units import FAILURE_CODES

log = logging.getLogger(__name__)

_MOST_UNKNOWN = 50_000
_MOST_TOLD = 20


class Series:
    """The tags and units met so far. `entries` has a row for each of the site's sensors and periods, in their order."""

    def __init__(self, site: Site, numbers: Mapping[str, int]) -> None:
        self._site, self._numbers = site, numbers
        own = [(place, name, "") for place, name in enumerate(site.settings.sensors)]
        first = Bindings.of(site, own, numbers)
        self.entries = first.entries.sort_by("entry")
        self._keys = pa.array([f"{name}\0" for _, name, _ in own], pa.string())
        self._unknown: set[str] = set()
        self._index(first.table)

    def bind(self, readings: pa.Table) -> Columns:
        """Takes the archive's columns. A reading is left out if its tag was no sensor's at its time."""
        keys = pc.binary_join_element_wise(readings["tag"], readings["unit"], "\0")
        if (found := pc.index_in(keys, self._keys)).null_count:
            self._learn(keys.filter(pc.is_null(found)).unique().to_pylist())
            found = pc.index_in(keys, self._keys)
        rows = {name: readings[name].to_numpy() for name in ("time", "quality", "arrived")}
        rows |= {"sent": readings["value"].to_numpy(), "series": found.fill_null(-1).to_numpy()}

        known, time = self._columns, rows["time"]
        first, end = self._firsts[rows["series"]], self._firsts[rows["series"] + 1]
        binding = np.full(len(time), -1)
        for period in range(int((end - first).max(initial=0))):
            each = np.minimum(first + period, len(known["series"]) - 1)
            fits = (first + period < end) & (known["valid_from"][each] <= time) & (time < known["valid_until"][each])
            binding[fits] = each[fits]
        rows, binding = take(rows, binding >= 0), binding[binding >= 0]

        value = rows["sent"] * known["scale"][binding] + known["shift"][binding]
        impossible = (value < known["least_value"][binding]) | (value > known["greatest_value"][binding])
        impossible |= known["has_codes"][binding] & np.isin(rows["sent"], FAILURE_CODES)
        return {**rows, "entry": known["entry"][binding], "value": value, "impossible": impossible}

    def _learn(self, keys: list[str]) -> None:
        new: list[tuple[int, str, str]] = []
        for key in (key for key in keys if key not in self._unknown):
            tag, _, unit = key.rpartition("\0")
            if match_tag(self._site, tag, unit):
                new.append((len(self._keys) + len(new), tag, unit))
            elif len(self._unknown) < _MOST_UNKNOWN:
                self._unknown.add(key)
                self._tell_of(tag)
        if new:
            added = pa.array([f"{tag}\0{unit}" for _, tag, unit in new], pa.string())
            self._keys = pa.concat_arrays([self._keys, added])
            self._index(pa.concat_tables([self.bindings.table, Bindings.of(self._site, new, self._numbers).table]))

    def _tell_of(self, tag: str) -> None:
        # It may be the name of a customer.
        is_private = (
            any(each.entry.customer for each in self._site.sensors) if len(self._unknown) <= _MOST_TOLD else True
        )
        if len(self._unknown) == 1 or not is_private:
            name = "A tag" if is_private else repr(tag)
            log.warning("%s is no sensor of this site. Its readings are archived, and no rule sees them", name)

    def _index(self, table: pa.Table) -> None:
        self.bindings = Bindings(table.combine_chunks(), self.entries)
        self._columns = {name: table[name].to_numpy() for name in table.column_names}
        # The last place also serves series -1, which then has no binding.
        self._firsts = np.searchsorted(self._columns["series"], np.arange(len(self._keys) + 1))
