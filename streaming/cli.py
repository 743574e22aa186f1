"""The speed layer's commands. Each imports its own work when it is called, so that `--help` is instant."""

import typer

from streaming.commands import dead_letters, emit, gateway, live, quickview, rebuild, streams, up

app = typer.Typer()
app.command()(up.up)
app.command()(emit.emit)
app.command()(rebuild.rebuild)
app.command()(gateway.gateway)
app.command()(dead_letters.dead_letters)
app.add_typer(streams.app, name="stream")
app.command()(live.live)
app.command()(live.lag)
app.add_typer(quickview.app, name="quickview")
