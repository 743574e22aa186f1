"""The command that runs the whole stack."""

from ipaddress import ip_address
from typing import Annotated

import typer

from waves.cli.conventions import SiteFolder


def _address(host: str) -> str:
    try:
        return str(ip_address("127.0.0.1" if host == "localhost" else host))
    except ValueError:
        raise typer.BadParameter("give one of the IP addresses of this machine, or 0.0.0.0 for all.") from None


def up(
    site: SiteFolder,
    no_airflow: Annotated[bool, typer.Option("--no-airflow", help="Leave out the morning run's scheduler.")] = False,
    airflow_host: Annotated[
        str, typer.Option(metavar="ADDRESS", callback=_address, help="Where Airflow listens.")
    ] = "127.0.0.1",
    airflow_port: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=65_535, help="[default: a free one, the same at each start]")
    ] = None,
) -> None:
    """Run the console, Airflow, Kafka, Redis, the speed layer and its gateway, and keep them running until Ctrl-C."""
    from streaming.servers.airflow.membership import Membership
    from streaming.servers.stack import run
    from waves.site import load_site

    loaded = load_site(site)
    airflow = None if no_airflow or loaded.settings.airflow.url else Membership(loaded, airflow_host, airflow_port)
    run(loaded, airflow, lambda: print("ready", flush=True))
