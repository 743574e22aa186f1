"""The commands of the distributed quick-view that need Spark."""

from pathlib import Path
from typing import Annotated

import typer

from streaming.commands.quickview import PassName, TopologyFile, open_pass, stoppable
from waves.cli.quickview import INTERRUPTED, PassFolder, ProfileName, Rate, Source, require_kernels, tell

app = typer.Typer()


@app.command()
def run(
    source: Source,
    profile: ProfileName,
    out: PassFolder,
    topology: Annotated[
        Path | None, typer.Option(metavar="FILE", help="By default two decoders, and one broker that it starts.")
    ] = None,
    rate: Rate = None,
) -> None:
    """Decode a pass as decode does, through Kafka and Spark: one synchroniser, parallel decoders and one sorter."""
    require_kernels()
    from functools import partial

    from spark_jobs.quickview_run import decode_distributed
    from streaming.quickview.topology import Topology
    from streaming.quickview.waiting import Stopped
    from waves.quickview.profile import load_profile
    from waves.quickview.reception import receive

    loaded = Topology.load(topology) if topology else Topology().at(out / "topology.toml")
    try:
        reception = receive(source, load_profile(profile), out, rate, partial(decode_distributed, loaded))
    except Stopped:
        typer.echo("Stopped with the products unfinished. waves quickview decode makes them from the stream.", err=True)
        raise typer.Exit(INTERRUPTED) from None
    tell(reception)


@app.command()
def decoder(topology: TopologyFile, name: PassName) -> None:
    """Decode a pass's blocks in Spark Structured Streaming, until its last."""
    require_kernels()
    from spark_jobs.quickview_decoder import decode, start_spark

    pass_ = open_pass(topology, name)
    spark = start_spark(pass_.topology)
    # Only now, since Spark sets a handler of its own as it starts.
    with stoppable() as stop:
        decode(spark, pass_, stop)
