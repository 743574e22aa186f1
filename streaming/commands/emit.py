"""`waves emit`."""

from typing import Annotated

import typer

from waves.cli.conventions import LastDay, UnheldSite, parse_days, parse_option


def emit(
    site: UnheldSite,
    day: Annotated[str, typer.Option(metavar="YYYY-MM-DD", help="The local day.")],
    to: LastDay = None,
    speed: Annotated[str, typer.Option(metavar="max|N", help="Play N times faster than life.")] = "max",
) -> None:
    """Play the inbox's readings of some days into Kafka, as live sensors would."""
    import waves
    from streaming import emit as emitter

    factor = parse_option(None if speed == "max" else speed, float, "--speed takes max or a number")
    count = emitter.emit(waves.load_site(site), *parse_days(day, to), factor)
    print(f"Sent {count:,} reading{'s' * (count != 1)}.")
