"""Whether exports still come, for every sensor, and can be read."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from functools import partial

from waves import clock
from waves.background import in_background
from waves.care.findings import Finding, first_few
from waves.care.stores import last_day_run, peek_lake, rows_of
from waves.collect import last_troubles
from waves.collect.listing import check_folder
from waves.collect.session import connect
from waves.errors import InputError, WavesError
from waves.ingest.raw import files_in, name_in
from waves.lake.archive import archive_path
from waves.lake.coverage import day_coverage
from waves.site import Site
from waves.site.collect import Collect
from waves.timeline import ONE_DAY, SECOND

_SFTP_PATIENCE = 8 * SECOND
_NAMES_SHOWN = 5
_SET_ASIDE = """
    SELECT id, name, problems, refused_by, bad_rows FROM deliveries JOIN inbox USING (name, sha256)
    WHERE problems <> '[]' AND id = (SELECT max(id) FROM deliveries d WHERE d.name = deliveries.name)
      AND (refused_by IS NOT NULL OR run_day = (SELECT max(run_day) FROM deliveries))
    ORDER BY id DESC"""


def freshness(site: Site) -> Iterator[Finding]:
    """The age of the last readings"""
    calendar, now = site.calendar, clock.now()
    today = calendar.day_of(now)
    due = today - ONE_DAY * (1 if now >= calendar.at(today, site.settings.schedule.cutoff) else 2)
    last = _last_readings(site, today)
    if (last and last >= due) or _has_unread(site):
        return
    source = "the servers of [[collect]]" if site.settings.collect else str(site.inbox)
    if last:
        problem = f"The last readings are of {last}, and those of {due} are due."
        yield Finding("stale_exports", problem, f"Check the job that delivers exports to {source}.")
    elif not archive_path(site).exists():
        remedy = "Run waves collect." if site.settings.collect else f"Put exports in {source}, and run waves check."
        yield Finding("no_exports", "No reading has come yet.", remedy)


def silence(site: Site) -> Iterator[Finding]:
    """Sensors that have fallen silent"""
    ran = last_day_run(site)
    if not ran or not (day := _last_readings(site, min(ran, site.calendar.day_of(clock.now()) - ONE_DAY))):
        return
    with peek_lake(site) as lake:
        # A sensor gets its number from the next run.
        if site.settings.sensors.keys() - lake.numbers.keys():
            return
        coverage = [each for each in day_coverage(lake, day) if not each.sensor.entry.excluded]
    silent = [each.name for each in coverage if not each.share and not each.sensor.entry.customer]
    if silent:
        names = ", ".join(silent[:_NAMES_SHOWN] + ["…"] * bool(silent[_NAMES_SHOWN:]))
        yield Finding(
            "silent_sensors",
            f"{len(silent):,} of {len(coverage):,} sensors gave no usable reading on {day}: {names}.",
            "Check their loggers, and their names in the exports with waves check. Exclude those that are out of use.",
        )


def set_aside(site: Site) -> Iterator[Finding]:
    """Files that were set aside"""
    whole, in_part = [], []
    for number, name, problems, refused_by, bad_rows in rows_of(site.manifest_file, _SET_ASIDE):
        line, cause = json.loads(problems)[0]
        if not refused_by:
            listed = site.lake_folder / "set-aside" / f"{number}.csv"
            problem = f"Rows of {name} were set aside: {bad_rows:,}."
            in_part.append(
                Finding("set_aside", problem, f"See {listed}, and deliver them again if they count.", "note")
            )
        elif (site.folder / name).exists():
            remedy = "Deliver it again, remove it, or ignore it under [[sources]]."
            whole.append(Finding.of("set_aside", f"Set aside: {InputError(cause, name, line)}", remedy))
    yield from first_few(whole)
    yield from first_few(in_part)


def sftp(site: Site) -> Iterator[Finding]:
    """The SFTP servers"""
    visits = [(server, in_background(partial(_troubles, site, server))) for server in site.settings.collect]
    for server, visit in visits:
        remedy = "Run waves collect to try again."
        yield from first_few([Finding.of("collect", f"{server.address}: {each}", remedy) for each in visit.result()])


def _troubles(site: Site, server: Collect) -> list[str]:
    """Why the server cannot be used now, or else what its last visit could not fetch."""
    if not server.key_file and not os.environ.get(server.password_variable):
        return []
    try:
        with connect(site, server.model_copy(update={"timeout": min(server.timeout, _SFTP_PATIENCE)})) as client:
            check_folder(client, server)
    except WavesError as error:
        return [str(error).replace(", or raise timeout", "")]
    return [f"at the last collection, {each}" for each in last_troubles(site, server)]


def _last_readings(site: Site, until: date) -> date | None:
    query = "SELECT day FROM reading_days WHERE day <= ? ORDER BY day DESC LIMIT 1"
    rows = rows_of(site.manifest_file, query, str(until))
    return date.fromisoformat(rows[0][0]) if rows else None


def _has_unread(site: Site) -> bool:
    """Then it is a run that is lacking, and not the exports."""
    seen = {
        name: int(stamp.split()[1]) for name, stamp, _ in rows_of(site.manifest_file, "SELECT * FROM inbox") if stamp
    }
    for path in (path for place in (site.inbox, site.collected) for path in files_in(place, set())):
        with suppress(FileNotFoundError):
            if seen.get(name_in(site, path)) != path.stat().st_mtime_ns:
                return True
    return False
