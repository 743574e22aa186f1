"""From an alert to its location, or to the reason that it has none."""

import json
import logging
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from waves.digests import digest
from waves.errors import InputError
from waves.files import replacing, sha256_of
from waves.lake import Days, Lake, Readings
from waves.locate.change import FEWEST_BEFORE, FEWEST_DURING, measure_change
from waves.locate.district import District
from waves.locate.epanet import Model, read_model
from waves.locate.hours import read_hours
from waves.locate.location import Location
from waves.locate.periods import Periods
from waves.locate.ranking import SIZES, rank
from waves.locate.signatures import signatures_of
from waves.locate.simulation import require_solver, simulate
from waves.locate.stored import file_name
from waves.locate.verdict import verdict
from waves.results import LOSSES, Alert, evidence
from waves.site import Sector, Sensor, Site
from waves.timeline import FOREVER, Instant, Span, days_between

log = logging.getLogger(__name__)

# Of signatures and answers. Raising it has them made anew.
_FORMAT = 2
_FEWEST_LOGGERS, _MOST_LOGGERS = 3, 100
_MOST_NEIGHBOURS = 8
_LEAST_FLOW_M3H = 0.1


def locate(lake: Lake, alert: Alert, others: Sequence[Alert], until: Instant) -> Location | None:
    """Where a burst or a leak is, from the readings before `until`. `others` are the site's other losses.

    None without a model, or for another kind of alert. What is wrong with the model is a reason, never an exception.
    """
    site = lake.site
    if not site.settings.network or alert.kind not in LOSSES:
        return None
    if Locator not in lake.derived:
        lake.derived[Locator] = Locator(lake, site.folder / site.settings.network)
    locator: Locator = lake.derived[Locator]
    return locator.locate(alert, others, until)


def loggers_of(site: Site) -> list[Sensor]:
    return [each for each in site.sensors if each.entry.measures == "pressure" and each.entry.node]


def try_model(site: Site, model: Model) -> None:
    """Raise what would stop a run from simulating leaks, if the site has loggers for that."""
    if nodes := [node for each in loggers_of(site) if (node := each.entry.node) in model.nodes]:
        path = site.folder / (site.settings.network or "")
        require_solver(model, path)
        simulate(path, [], nodes, [], hours=1)


@dataclass
class Locator:
    """What one run knows of a site's model."""

    lake: Lake
    path: Path
    _fault: Location | None = field(default=None, init=False)

    def locate(self, alert: Alert, others: Sequence[Alert], until: Instant) -> Location:
        at = alert.detected_at - 1
        loggers = [each for each in self._loggers if each.period.start <= at < each.period.end]
        if len(loggers) < _FEWEST_LOGGERS:
            return _too_few_loggers(len(loggers))
        sectors = [each for each in self.lake.site.sectors if each.period.start <= at < each.period.end]
        if not (sector := next((each for each in sectors if each.id == alert.sector), None)):
            return Location(evidence("location_no_sector"))
        neighbours = [each for each in sectors if each is not sector and each.weights.keys() & sector.weights]
        near = [sector, *neighbours[:_MOST_NEIGHBOURS]]
        losses = [each for each in others if each.kind in LOSSES and each != alert and each.detected_at <= until]
        periods = Periods.of(alert, (each for each in losses if each.sector == sector.id), until, sector.period)
        whole = Span(periods.before.start, periods.during.end)
        troubled = {each.sector for each in losses if whole & Span(each.started_at, each.ended_at or FOREVER)}
        unheard = [each.id for each in near[1:] if each.id in troubled]
        # In steps of a tenth or so, since the flow of an open alert moves a little each day.
        flow = float(2 ** (np.round(8 * np.log2(max(alert.flow_m3h or 0, _LEAST_FLOW_M3H))) / 8))
        try:
            key = digest(periods, flow, unheard, self._versions(whole), self._settings)
            file = self._cache / file_name(alert)
            with suppress(OSError, ValueError, KeyError, TypeError):
                if (stored := json.loads(file.read_bytes()))["key"] == key:
                    return Location.from_json(stored["location"])
            if self._fault:
                return self._fault
            location = self._search(near, sectors, loggers, periods, flow, unheard)
        except InputError as error:
            return self._failed(error)
        with replacing(file) as draft:
            draft.write_text(json.dumps({"key": key, "location": asdict(location)}), "utf-8")
        return location

    def _search(
        self,
        near: list[Sector],
        sectors: list[Sector],
        loggers: list[Sensor],
        periods: Periods,
        flow_m3h: float,
        unheard: list[str],
    ) -> Location:
        """The loggers of the `unheard` neighbours feel a loss of their own."""
        model = self._model
        placed = [each for each in loggers if each.entry.node in model.nodes]
        district = District.of(self.lake.site, model, near[0], sectors, placed)
        names = {each.id for each in near}
        inside = [each for each in placed if each.entry.node in district.places]
        beside = [each for each in placed if each.entry.node not in district.places and each.entry.sector in names]
        loggers = (inside + beside)[:_MOST_LOGGERS]
        if len(loggers) < _FEWEST_LOGGERS:
            return _too_few_loggers(len(loggers))
        if not district.pipes:
            return Location(evidence("location_no_sector"))

        flows = flow_m3h * np.exp(SIZES)
        hours = read_hours(self.lake, near, loggers, periods)
        hours.heads_m[:, [each.entry.sector in unheard for each in loggers]] = np.nan
        change = measure_change(hours, flows)
        if not change or len(change.loggers) < _FEWEST_LOGGERS:
            needs = {"least": _FEWEST_LOGGERS, "before": FEWEST_BEFORE, "during": FEWEST_DURING}
            return Location(evidence("location_few_hours", count=len(change.loggers) if change else 0, **needs))
        nodes = [each.entry.node or "" for each in loggers]
        ranking = rank(district, signatures_of(district, nodes, flow_m3h, self.path, self._cache), change, flows)
        strays = [loggers[n].id for n in change.loggers if n not in ranking.loggers]
        return verdict(district, ranking, [nodes[n] for n in ranking.loggers], strays, len(change.demands))

    def _versions(self, span: Span) -> list[object]:
        """Of each day's readings, and of its results, which say what sensors were set aside."""
        calendar = self.lake.site.calendar
        ends = calendar.day_of(span.start), calendar.day_of(span.end - 1)
        readings, results = Readings(self.lake).revisions(*ends), Days(self.lake).committed(*ends)
        return [(readings.get(day), results.get(day)) for day in days_between(*ends)]

    def _failed(self, error: InputError) -> Location:
        if not self._fault:
            cause = str(error.within(self.lake.site.settings.network or ""))
            log.warning("Leaks are not located. %s", cause)
            self._fault = Location(evidence("location_bad_model", cause=cause), failed=True)
        return self._fault

    @cached_property
    def _loggers(self) -> list[Sensor]:
        return loggers_of(self.lake.site)

    @cached_property
    def _settings(self) -> str:
        return digest(self.lake.site.sensors, self.lake.site.sectors)

    @cached_property
    def _model(self) -> Model:
        model = read_model(self.path)
        require_solver(model, self.path)
        return model

    @cached_property
    def _cache(self) -> Path:
        """The folder of this version of the model. Those of others are deleted."""
        try:
            name = digest(_FORMAT, sha256_of(self.path))
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror}.") from None
        root = self.lake.site.var / "location"
        for stale in set(root.glob("*/")) - {root / name}:
            shutil.rmtree(stale)
        return root / name


def _too_few_loggers(count: int) -> Location:
    return Location(evidence("location_few_loggers", count=count, least=_FEWEST_LOGGERS))
