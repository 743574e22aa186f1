"""The Spark engine's command. It imports its work when it is called, so that `--help` is instant."""

from typing import Annotated

import typer

from spark_jobs import quickview_cli
from waves.cli.conventions import UnheldSite
from waves.interrupts import stop_on_interrupt

app = typer.Typer()
app.add_typer(quickview_cli.app, name="quickview")


@app.command()
def follow(
    site: UnheldSite,
    once: Annotated[bool, typer.Option("--once", help="Stop at the end of what the topics now hold.")] = False,
    max_messages: Annotated[
        int, typer.Option(metavar="N", min=1, max=100_000, help="The most in one micro-batch.")
    ] = 500,
) -> None:
    """Run the site's rules in Spark on the speed layer's topics, and print the alerts as JSON lines."""
    from threading import Event

    from spark_jobs.engine import logged_session
    from spark_jobs.follower import Follower
    from waves.site import load_site

    loaded, stop = load_site(site), Event()
    follower = Follower(loaded, lambda line: print(line, flush=True), stop)
    # In this order, since Spark sets a handler of its own as it starts.
    with logged_session(loaded, loaded.var) as spark, stop_on_interrupt(stop):
        (follower.once if once else follower.run)(spark, max_messages)
