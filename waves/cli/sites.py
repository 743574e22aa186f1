"""Commands that help to set a site up, and that use its model."""

import logging
from typing import Annotated

import typer

from waves.cli.conventions import SiteFolder, print_table, write_rows
from waves.cli.destination import Destination, Out, TableOrFile
from waves.cli.rules import checked_graph
from waves.errors import InputError
from waves.resources import DAGS

log = logging.getLogger(__name__)


def check(
    site: SiteFolder,
    every_file: Annotated[
        bool, typer.Option("--all", help="Read every file, not only the newest of each kind.")
    ] = False,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit with 2 on a warning about the inbox or model.")
    ] = False,
) -> None:
    """Validate a site's settings and rules, and say what a run would miss in its inbox."""
    from waves.delivery.readers import delivery_findings
    from waves.engines import load_engine
    from waves.onboarding import inspect_site

    graph = checked_graph(site)
    loaded = graph.site
    sensors, sectors = loaded.settings.sensors, loaded.settings.sectors
    load_engine(loaded.settings.schedule.engine)
    if loaded.settings.feeds:
        from waves.feeds.service import load_settings

        load_settings(loaded.feeds_state, loaded)
    findings = [*inspect_site(loaded, every_file), *delivery_findings(loaded)]
    for finding in findings:
        log.warning("%s", finding)
    if findings and strict:
        raise InputError(f"Warnings: {len(findings)}, and --strict allows none.")
    print(f"{loaded.name} is valid. Sensors: {len(sensors)}. Sectors: {len(sectors)}. Rules: {', '.join(graph.rules)}.")
    if findings:
        print(f"Warnings: {len(findings)}. A run goes on in spite of them.")


def locate(
    site: SiteFolder,
    id: Annotated[str, typer.Argument(metavar="ID", help="The id of a burst or a leak, as the report shows it.")],
    format: TableOrFile = None,
    out: Out = None,
) -> None:
    """List the pipes on which to look for a loss, beginning with the best place to start."""
    from waves import locate as location
    from waves.lake import Days, open_lake
    from waves.language import Language
    from waves.serving.alerts import find_case, list_cases
    from waves.site import load_site
    from waves.timeline import FIRST_DAY

    loaded, destination = load_site(site), Destination.of(out, format)
    if not loaded.settings.network:
        raise InputError('locating needs an EPANET model. Name it as network = "model.inp".', site / "site.toml")
    cases = list_cases(loaded)
    asked, others = find_case(cases, id), [each.alert for each in cases if each.published.verdict == "confirmed"]
    with open_lake(loaded) as lake:
        until = loaded.calendar.span(max(Days(lake).committed(), default=FIRST_DAY)).end
        found = location.locate(lake, asked.alert, others, until)
    if not found:
        raise InputError(f"{asked.id} is a {asked.alert.kind} alert. Only a burst or a leak can be located.")
    if found.failed:
        raise typer.Exit(2)
    log.info("%s", Language(loaded.settings.language, loaded.calendar).evidence(found.reason))
    header = ("rank", "pipe", "probability", "length_m", "distance_m")
    rows = [(rank, *vars(each).values()) for rank, each in enumerate(found.pipes, 1)]
    if out or format not in (None, "table"):
        write_rows(header, rows, destination)
    elif rows:
        print_table(header, rows)


def dags() -> None:
    """Print the folder of the Airflow DAG."""
    print(DAGS)
