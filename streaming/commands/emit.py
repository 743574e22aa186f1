"""`waves emit`."""

from typing import Annotated

import typer

from waves.cli.conventions import LastDay, Speed, UnheldSite, parse_days, parse_speed


def emit(
    site: UnheldSite,
    day: Annotated[str, typer.Option(metavar="YYYY-MM-DD", help="The local day.")],
    to: LastDay = None,
    speed: Speed = "max",
) -> None:
    """Play the inbox's readings of some days into Kafka, as live sensors would."""
    import waves
    from streaming import emit as emitter

    factor = parse_speed(speed)
    count = emitter.emit(waves.load_site(site), *parse_days(day, to), factor)
    print(f"Sent {count:,} reading{'s' * (count != 1)}.")
