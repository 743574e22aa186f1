"""The command that runs the whole stack."""

from typing import Annotated

import typer

from waves.cli.conventions import UnheldSite, print_ready


def up(
    site: UnheldSite,
    no_airflow: Annotated[bool, typer.Option("--no-airflow", help="Leave out the morning run's scheduler.")] = False,
) -> None:
    """Run the console, Airflow, Kafka, Redis, the speed layer and its gateway, and keep them running until Ctrl-C."""
    from streaming.servers.stack import run
    from waves.site import load_site

    run(load_site(site), not no_airflow, print_ready)
