"""Looks at a valid site's inbox and model, and says what a run would miss and how to mend it. It writes nothing."""

import logging
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from statistics import median

from waves.errors import InputError
from waves.files import read_text
from waves.ingest import read_export
from waves.ingest.raw import files_in, name_in
from waves.lake.archive import archive_path
from waves.lake.bindings import LONGEST_INTERVAL
from waves.locate.epanet import Model, read_model
from waves.locate.search import try_model
from waves.onboarding import folders
from waves.onboarding.maps import map_findings
from waves.onboarding.meanings import Guess, guess_sensors
from waves.onboarding.observed import Observed
from waves.onboarding.plausibility import implausible
from waves.onboarding.shapes import joined
from waves.onboarding.words import names_nothing
from waves.onboarding.writing import sensor_line, toml_value
from waves.progress import progress
from waves.site import Sector, Site
from waves.site.tags import match_tag, nearest_sensor
from waves.text import did_you_mean, printable
from waves.timeline import DAY, HOUR, Span, spell_duration

log = logging.getLogger(__name__)

_MOST_KINDS = 40
_MOST_OF_A_SORT = 20
_MOST_TRIED_BESIDE = 5
_LONGEST_USABLE_INTERVAL = 25 * HOUR
_FEWEST_HOURS = 12
_CLUTTER = (".ds_store", ".gitkeep", ".gitignore", ".keep", "thumbs.db", "desktop.ini")


def inspect_site(site: Site, every_file: bool = False) -> list[str]:
    """One message for each finding."""
    found = [*folders.inbox_files(site.inbox), *files_in(site.collected, set())]
    present = [path for path in found if not _is_ignored(site, path)]
    waiting = {path for path in present if folders.is_temporary(path, site.folder)}
    ready = [path for path in present if path not in waiting]
    chosen = ready if every_file else folders.choose(ready, _MOST_KINDS)
    observed = _observe(site, chosen, len(ready))
    model, model_findings = _model(site)
    fleet = tomllib.loads(read_text(site.folder / "site.toml")).get("sensors")
    fleet = site.folder / fleet if isinstance(fleet, str) else None
    sorts = [_misplaced(site, ready, fleet), _left_for_later(site, waiting), observed.problems, model_findings]
    sorts.append(map_findings(site, model))
    if observed.span:
        sorts += [
            _unknown_tags(observed, model, fleet),
            _silent_sensors(observed, observed.span, "the inbox" if chosen == ready else "the files looked at"),
            _implausible_values(observed),
            _rare_indexes(observed),
        ]
        for note in _first(_unheld_sensors(observed)):
            log.info("%s", printable(note))
    sorts.append(filter(None, (_sector_fault(sector, observed) for sector in site.sectors)))
    return [printable(finding) for sort in sorts for finding in _first(sort)]


def _is_ignored(site: Site, path: Path) -> bool:
    name = path.relative_to(site.folder).as_posix()
    return any(source.ignore and not source.sheet and source.covers(name) for source in site.settings.sources)


def _observe(site: Site, chosen: list[Path], total: int) -> Observed:
    observed = Observed(site)
    if chosen:
        title = f"Looking at every file in the inbox: {total}"
        if len(chosen) < total:
            names = ", ".join(name_in(site, path).removeprefix("inbox/") for path in chosen)
            title = f"Looking at the newest {len(chosen)} of {total} files (--all reads them all): {names}"
        with progress(title, len(chosen)) as advance:
            for done, path in enumerate(chosen, 1):
                observed.read(path)
                advance(done)
    return observed


def _misplaced(site: Site, ready: list[Path], fleet: Path | None) -> Iterator[str]:
    if site.settings.collect:
        if not ready and not site.collected.exists():
            yield "No export has been collected yet. Run waves collect."
    elif not site.inbox.is_dir() and not archive_path(site).exists():
        yield f"{site.inbox} does not exist. Create it, and put the exports there."
    elif not ready and not site.var.exists():
        yield f"{site.inbox} has no exports. Put them there."
    delivered = {(path.name, path.stat().st_size) for path in ready}
    loose = [path for path in folders.loose_files(site.folder) if folders.is_export(path) and path != fleet]
    loose = [path for path in loose if (path.name, path.stat().st_size) not in delivered]
    for path in folders.choose(loose, _MOST_TRIED_BESIDE)[:_MOST_TRIED_BESIDE]:
        # Notes and lists may lie here too.
        with suppress(InputError, OSError), read_export(site, path) as preview:
            if any(match_tag(site, *tag) for tag in preview.export.tags):
                yield f"{path.relative_to(site.folder)} lies beside inbox/, where no run reads it. Move it in."


def _left_for_later(site: Site, waiting: set[Path]) -> Iterator[str]:
    for path in sorted(waiting):
        if path.name.lower() not in _CLUTTER and not path.name.startswith(("._", "~$", ".~lock")):
            name = path.relative_to(site.folder)
            yield f"{name} is left for later, since its name is that of a file being copied. If it is whole, rename it."


def _model(site: Site) -> tuple[Model | None, Iterable[str]]:
    if not (network := site.settings.network):
        return None, []
    try:
        model = read_model(site.folder / network)
    except InputError as error:
        return None, [f"The model cannot be read: {error.within(network)}"]
    absent = {(each.id, node) for each in site.sensors if (node := each.entry.node) and node not in model.nodes}
    misplaced = (
        f'"{sensor}" is at node "{node}", which {network} lacks.'
        + ((n < _MOST_OF_A_SORT and did_you_mean(node, model.nodes)) or " Correct its node.")
        for n, (sensor, node) in enumerate(sorted(absent))
    )
    try:
        try_model(site, model)
    except InputError as error:
        return model, [f"Leaks cannot be located: {error.within(network)}", *misplaced]
    return model, misplaced


def _unknown_tags(observed: Observed, model: Model | None, fleet: Path | None) -> Iterator[str]:
    guesses = guess_sensors(observed.unknown.values(), model)
    if others := [each.id for each in guesses if each.is_other]:
        log.info("Passed over, as no sensors for WAVES: %s", printable(", ".join(others[:_MOST_OF_A_SORT])))
    for n, guess in enumerate(each for each in guesses if not each.is_other):
        if names_nothing(guess.id):
            yield f'The heading "{guess.id}" names no sensor. Head each such column with its sensor\'s name.'
            continue
        nearest = nearest_sensor(observed.site, guess.id) if n < _MOST_OF_A_SORT else None
        yield f'"{guess.id}" is not in site.toml. {_how_to_declare(guess, nearest, fleet)}'


def _how_to_declare(guess: Guess, nearest: str | None, fleet: Path | None) -> str:
    alias = f"the alias {toml_value(guess.id)}" if fleet else f"aliases = {toml_value([guess.id])}"
    opening = f'If it is "{nearest}", give that sensor {alias}. Otherwise add' if nearest else "Add"
    line = f"to {fleet.name} a row for" if fleet else "under [sensors]"
    caution = "" if guess.measures and not guess.doubts else ", with its true measure and unit"
    return f"{opening} {line}{caution}: {sensor_line(guess)}"


def _silent_sensors(observed: Observed, span: Span, where: str) -> Iterator[str]:
    expected = {
        each.id: each.entry.customer for each in observed.site.sensors if each.period & span and not each.entry.excluded
    }
    silent = {name: customer for name, customer in expected.items() if name not in observed.units}
    if customers := sum(map(bool, silent.values())):
        yield f"Customers' meters that have no readings in {where}: {customers}. Check that the exports hold them all."
    for name in (name for name, customer in silent.items() if not customer):
        yield f'"{name}" has no readings in {where}. Export it, or add to its aliases the tag that the exports give it.'


def _implausible_values(observed: Observed) -> Iterator[str]:
    for name, entries in observed.site.settings.sensors.items():
        # The values of a sensor that changes are of several units.
        if name in observed.shapes and len({(entry.measures, entry.unit) for entry in entries}) == 1:
            shape, fall_share = joined(observed.shapes[name]), observed.fall_shares.get(name, 0)
            if cause := implausible(entries[-1], shape, observed.units.get(name, ""), fall_share):
                yield f'"{name}" {cause}'


def _rare_indexes(observed: Observed) -> Iterator[str]:
    steps = {name: joined(shapes).step for name, shapes in observed.dials.items()}
    rare = sorted(name for name, step in steps.items() if step > LONGEST_INTERVAL)
    named = [name for name in rare if name in observed.site.settings.sensors]
    limit = f"An index gives no volume over more than {LONGEST_INTERVAL // DAY} days."
    if customers := len(rare) - len(named):
        yield f"Customers' meters that are read too seldom: {customers}. {limit} Export them at least monthly."
    for name in named:
        yield f'"{name}" is read every {steps[name] / DAY:.0f} days. {limit} Export it at least monthly.'


def _unheld_sensors(observed: Observed) -> Iterator[str]:
    """Notes, and not findings: such a sensor may be just as it should."""
    for name, (*_, entry) in observed.site.settings.sensors.items():
        if entry.measures in ("flow", "pressure") and entry.hold is None and name in observed.shapes:
            health = observed.health[name]
            is_irregular = 2 * health.held_days > health.days
            if is_irregular or joined(observed.shapes[name]).step > DAY / _FEWEST_HOURS:
                yield (
                    f'"{name}" has {"irregular" if is_irregular else "few"} readings. If it reports on change, '
                    'set hold to its longest silence, such as hold = "12 h". If not, set hold = 0.'
                )


def _sector_fault(sector: Sector, observed: Observed) -> str | None:
    opening, entry = f'The sector "{sector.id}" cannot be assessed', sector.entry
    if not entry.inlets and not entry.outlets:
        return f"{opening}: it has no meter. List those that feed it in `in`."
    if not observed.span or not (span := sector.period & observed.span):
        return None
    for name in sector.weights:
        entries = observed.site.settings.sensors[name]
        meter = "a customer's meter" if any(each.customer for each in entries) else f'"{name}"'
        if all(each.excluded for each in entries):
            return f"{opening} while {meter} is excluded. Readmit it, or take it off the boundary."
        if name not in observed.units:
            return f"{opening} without readings of {meter}. Export them, or take it off the boundary."
        if fault := _meter_fault(name, span, observed):
            return f"{opening}: {meter} {fault}"

    rates = {name: observed.daily_rates[name] for name in sector.weights}
    if not all(rates.values()):
        return None
    days = [day for day in set.intersection(*map(set, rates.values())) if Span(day * DAY, (day + 1) * DAY) & span]
    if not days:
        return f"{opening}: its sensors have no day in common. Export them all for the same days."
    meters = {name: weight for name, weight in sector.weights.items() if name not in entry.tanks}
    inflows = [sum(weight * (rates[name][day] or 0) for name, weight in meters.items()) for day in days]
    # A tank can give back water for a day or two, but not on most days.
    if entry.tanks and len(days) <= 3:
        return None
    # Beside an inlet that runs, one that is idle is a standby.
    if entry.inlets and all(rate == 0 for name in entry.inlets for rate in observed.daily_rates[name].values()):
        return f"{opening}: what feeds it is always 0. Check the meters in `in`, and whether one is missing."
    if sum(inflow < 0 for inflow in inflows) > 0.6 * len(days):
        return (
            f'The net inflow of "{sector.id}" is mostly negative, {median(inflows):.3g} m3/h on a usual day. '
            "See whether `in` and `out` are swapped, an inlet is missing, or a unit is wrong."
        )
    return None


def _meter_fault(name: str, span: Span, observed: Observed) -> str | None:
    """Why a sensor on a boundary leaves most of the sector's inflow unknown, and the remedy."""
    if not (health := observed.health.get(name)):
        return None
    if 2 * health.impossible > health.readings:
        share = f"{health.impossible} of its {health.readings} readings"
        return f"has impossible values in {share}. Check its unit, and its min and max."
    if not health.last_usable:
        return "has no reading of good quality. Check the sensor, and the export's quality flags."
    if (interval := observed.intervals.get(name, 0)) > _LONGEST_USABLE_INTERVAL:
        return f"is read every {spell_duration(interval)}. Export it daily, or better hourly."
    # The last day may have only begun, and one export may be a day behind another.
    if span.end - health.last_usable > 2 * _LONGEST_USABLE_INTERVAL:
        last = f"{observed.site.calendar.local(health.last_usable):%Y-%m-%d %H:%M}"
        return f"has no usable reading after {last}. Check the sensor, and that it is still exported."
    # The first and last days may be partial.
    hours = max((count for _, count in sorted(observed.daily_hours[name].items())[1:-1]), default=_FEWEST_HOURS)
    if observed.site.settings.sensors[name][-1].measures == "flow" and hours < _FEWEST_HOURS:
        remedy = 'Export it hourly, or set hold = "1d" if it reports only when it changes.'
        return f"has readings in only {hours} hours a day. {remedy}"
    return None


def _first(findings: Iterable[str]) -> Iterator[str]:
    rest = iter(findings)
    yield from islice(rest, _MOST_OF_A_SORT)
    if more := sum(1 for _ in rest):
        yield f"And {more} more like the last."
