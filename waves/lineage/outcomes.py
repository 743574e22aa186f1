"""Sums up what a day's computation gave, so that it can be compared with the next once its files are swept away."""

import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from waves.digests import digest
from waves.lake import Days, Lake
from waves.lake.days import ALERT_COLUMNS
from waves.lake.store import RESULTS
from waves.results import END, FAILURES, SECTOR_DAYS, Alert
from waves.timeline import DAY

_DAMAGE = OSError, pa.ArrowInvalid
_SECTOR_FIGURES = ("night_flow_m3h", "mean_inflow_m3h", "volume_m3", "coverage")


def outcomes(lake: Lake, folder: str, days: Sequence[date]) -> list[dict[str, Any]]:
    """For days of one commit, in order: each sector's figures, the alerts, and a fingerprint of each rule's results."""
    found: list[dict[str, Any]] = [{"sectors": {}, "alerts": _alerts(lake, day), "rules": {}} for day in days]
    by_day, calendar, place = dict(zip(days, found, strict=True)), lake.site.calendar, lake.folder / RESULTS / folder
    ends = {day: calendar.span(day).end for day in days}
    # One damaged file must not keep all that follows out of the catalog.
    with suppress(*_DAMAGE), (place / f"{SECTOR_DAYS}.parquet").open("rb") as source:
        for batch in pq.ParquetFile(source).iter_batches(use_threads=False):
            columns = (batch[name].to_pylist() for name in ("day", "sector", *_SECTOR_FIGURES))
            for end, day, sector, *figures in zip(batch[END].cast(pa.int64()).to_pylist(), *columns, strict=True):
                # A later row completes the day from the next one's readings, and is that one's result.
                if ends.get(day) == end:
                    by_day[day]["sectors"][sector] = dict(zip(_SECTOR_FIGURES, map(rounded, figures), strict=True))
    bounds = np.array([(calendar.midnight(day), ends[day]) for day in days]).ravel()
    for file in sorted(place.glob("rule_*.parquet")):
        for outcome, fingerprint in zip(found, _fingerprints(file, bounds), strict=True):
            outcome["rules"] |= {file.stem.removeprefix("rule_").replace("_", "-"): fingerprint} if fingerprint else {}
    for day, outcome in by_day.items() if (place / f"{FAILURES}.parquet").exists() else ():
        with suppress(*_DAMAGE):
            outcome["rules"] |= dict.fromkeys(Days(lake).failures(day), "failed")
    return found


def facts_of(alert: Alert) -> dict[str, Any]:
    return {"rule" if name == "filter" else name: rounded(value) for name, value in vars(alert).items()}


def rounded(value: Any) -> Any:
    """Engines agree within 1e-9, and that must make no new version."""
    if not isinstance(value, float):
        return value
    return float(f"{value:.6g}") if math.isfinite(value) else None


def _alerts(lake: Lake, day: date) -> list[dict[str, Any]]:
    """A customer's is there only to be counted."""
    query = f"SELECT {', '.join(ALERT_COLUMNS)} FROM alerts WHERE day = ? ORDER BY detected_at, subject"
    alerts = (Alert(*row) for row in lake.manifest.execute(query, (str(day),)))
    return [{"kind": each.kind} if lake.site.is_personal(each) else facts_of(each) for each in alerts]


def _fingerprints(file: Path, bounds: np.ndarray) -> list[str | None]:
    """Of each day's count of rows, and of the sums of their numbers, weighted by the hour. Order plays no part."""
    days, totals = len(bounds) // 2, defaultdict[str, Any](float)
    with suppress(*_DAMAGE), file.open("rb") as source:
        table = pq.ParquetFile(source)
        numbers = [each.name for each in table.schema_arrow if each.type in (pa.float64(), pa.int64(), pa.bool_())]
        numbers = [name for name in numbers if not name.startswith("@")]
        for batch in table.iter_batches(columns=[END, *numbers], use_threads=False):
            ends = batch[END].cast(pa.int64()).to_numpy()
            places, weights = np.searchsorted(bounds, ends), 1 + ends % DAY / DAY
            totals[END] += np.bincount(places, weights, 2 * days + 1)[1::2]
            for name in numbers:
                values = batch[name].cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
                totals[name] += np.bincount(places, weights * np.where(np.isfinite(values), values, 0), 2 * days + 1)[
                    1::2
                ]
    sums = ([f"{total[n]:.8g}" for _, total in sorted(totals.items()) if total[n]] for n in range(days))
    return [digest(*each)[:12] if each else None for each in sums]
