"""Commands of the native filter that take exports in, or clean one."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from waves.cli.conventions import SiteFolder
from waves.cli.destination import Destination, Out, OutFormat
from waves.cli.exports import ExportFile, open_export
from waves.errors import InputError

log = logging.getLogger(__name__)


def take_in(
    site: SiteFolder,
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="PATH", help="Further files or folders, such as an archive.")
    ] = None,
) -> None:
    """Take the inbox, and any other exports, into the lake. If it is stopped, run it again: it resumes."""
    from waves import clock
    from waves.ingest import ingest
    from waves.lake import Readings, open_lake
    from waves.lineage import cataloguing
    from waves.site import load_site
    from waves.timeline import ONE_DAY

    loaded = load_site(site)
    if missing := [path for path in paths or () if not path.exists()]:
        raise InputError("no such file or folder.", missing[0])
    with open_lake(loaded) as lake, cataloguing(lake):
        (before,) = lake.manifest.execute("SELECT coalesce(max(id), 0) FROM deliveries").fetchone()
        ingest(lake, loaded.calendar.day_of(clock.now()) - ONE_DAY, paths or ())
        query = """
            SELECT count(*), count(refused_by), total(rows), total(bad_rows) FROM deliveries WHERE id > ?"""
        files, refused, rows, bad = map(int, lake.manifest.execute(query, (before,)).fetchone())
        sizes = Readings(lake).sizes()
    print(f"Files: {files:,} new = {files - refused:,} read + {refused:,} set aside.")
    print(f"Rows: {rows:,} read = {rows - bad:,} kept + {bad:,} set aside.")
    if sizes:
        print(f"The lake has {sum(sizes.values()):,} readings, from {min(sizes)} to {max(sizes)}.")


def collect(site: SiteFolder) -> None:
    """Fetch new and changed exports from the SFTP servers of [[collect]]. The next run takes them in."""
    from waves.collect import collect_exports
    from waves.site import load_site

    loaded = load_site(site)
    if not loaded.settings.collect:
        raise InputError("no server is named. Add [[collect]] with host, user and folder.", loaded.folder / "site.toml")
    visits = collect_exports(loaded)
    for visit in visits:
        print(f"{visit.server.address}: {len(visit.fetched):,} fetched, {len(visit.unfinished):,} still being written.")
    if any(visit.troubles for visit in visits):
        raise typer.Exit(1)


def clean(site: SiteFolder, file: ExportFile, out: Out = None, format: OutFormat = None) -> None:
    """Flag an export's impossible values, spikes and frozen sensors, fill short gaps, and write it back."""
    from waves.ingest.listing import cleaned_readings
    from waves.site import load_site

    loaded, destination = load_site(site), Destination.of(out, format, [file])
    with open_export(loaded, file, cleaned=True) as preview:
        destination.write(cleaned_readings(preview), preview.export.form, loaded.calendar.zone)
        counts = "SELECT reason, count(*) FROM cleaned_file WHERE reason IS NOT NULL GROUP BY ALL ORDER BY ALL"
        found = [f"{reason} {count:,}" for reason, count in preview.db.sql(counts).fetchall()]
    log.info("Flagged or filled: %s.", ", ".join(found) or "nothing")
