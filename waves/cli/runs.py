"""Commands that run mornings."""

from datetime import time
from pathlib import Path
from typing import Annotated, Literal

import typer

from waves.cli.conventions import (
    EngineName,
    LastDay,
    SiteFolder,
    Speed,
    parse_day,
    parse_option,
    parse_speed,
    print_json,
)


def run(
    site: SiteFolder,
    day: Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="The local day. [default: yesterday]")] = None,
    to: LastDay = None,
    engine: EngineName = "spark",
    speed: Speed = "max",
    finish_by: Annotated[str | None, typer.Option(metavar="HH:MM", help="Pace the replay to end by this hour.")] = None,
    slice: Annotated[
        str | None, typer.Option(metavar="DURATION", help="Event time in a micro-batch, such as 1h.")
    ] = None,
    format: Annotated[Literal["text", "json"], typer.Option(help="The report's path, or that and counts.")] = "text",
) -> None:
    """Run the morning: ingest, replay, publish and report."""
    import waves

    done = waves.run(
        waves.load_site(site),
        parse_day(day, "--day"),
        parse_day(to, "--to"),
        engine=engine,
        speed=parse_speed(speed),
        finish_by=parse_option(
            finish_by and finish_by.zfill(5), time.fromisoformat, "--finish-by takes an hour such as 08:30"
        ),
        slice=slice,
    )
    if format == "json":
        print_json(vars(done))
    else:
        print(done.report)


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to make the demo's site.")] = Path("waves-demo"),
    engine: EngineName = "spark",
) -> None:
    """Run a morning on the real inflows of ten districts, and print the report's path."""
    from waves.demo import run_demo

    print(run_demo(out, engine))
