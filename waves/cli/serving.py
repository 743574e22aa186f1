"""The site's web server."""

from pathlib import Path
from typing import Annotated

import typer

from waves.cli.conventions import parse_option, print_ready


def serve(
    site: Annotated[Path, typer.Argument(metavar="SITE", help="A site, a feeds' --state or a quick-view's --out.")],
    host: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Any but loopback needs accounts. [default: 127.0.0.1]")
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, max=65_535, help="The port. [default: a free one, the same at each start]"),
    ] = None,
) -> None:
    """Serve the console, its API and /sparql, until Ctrl-C. The options replace those of [console] in site.toml."""
    from waves.pause import serving
    from waves.server import run
    from waves.site.gateways import ip_of
    from waves.site.load import load_folder

    with serving(site):
        loaded = load_folder(site)
        host = parse_option(host, ip_of, "--host takes an IP address of this machine, or 0.0.0.0 for all")
        given = {name: value for name, value in (("host", host), ("port", port)) if value is not None}
        start = run.serve if loaded.has_network else run.serve_alone
        start(loaded, loaded.settings.console.model_copy(update=given), print_ready)
