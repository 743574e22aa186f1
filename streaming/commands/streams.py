"""`waves stream`."""

from pathlib import Path
from typing import Annotated

import typer

from waves.cli.conventions import UnheldSite

app = typer.Typer(help="Send and read streams of graphs.", no_args_is_help=True, rich_markup_mode=None)

StreamName = Annotated[str, typer.Argument(metavar="NAME", help="The stream's name.")]


@app.command()
def send(
    site: UnheldSite,
    name: StreamName,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A stream file, in TriG or N-Quads.")],
) -> None:
    """Put a stream file's events on the stream's topic, as RDSZ."""
    from streaming.streams import send_file
    from waves.site import load_site

    events, size = send_file(load_site(site), name, file)
    print(f"Sent {events:,} event{'s' * (events != 1)} in {size:,} bytes.")


@app.command()
def read(
    site: UnheldSite,
    name: StreamName,
    follow: Annotated[bool, typer.Option("--follow", help="Go on with new events, until Ctrl-C.")] = False,
) -> None:
    """Print a stream's events in N-Quads: those that were sent, a rule's results, or the readings of a measure."""
    from contextlib import closing, suppress

    from streaming.streams import stream_text
    from waves.cli.destination import Destination
    from waves.site import load_site

    with (
        Destination().open() as output,
        closing(stream_text(load_site(site), name, follow)) as texts,
        suppress(*[KeyboardInterrupt] * follow),
    ):
        for text in texts:
            output.write(text.encode())
            output.flush()
