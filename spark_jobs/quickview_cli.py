"""The commands of the distributed quick-view that need Spark."""

from pathlib import Path
from typing import Annotated

import typer

from streaming.commands.quickview import PassName, TopologyFile, open_pass, stoppable
from waves.cli.quickview import INTERRUPTED, OfSite, OwnFolder, ProfileName, Rate, Source, require_kernels, take_pass

app = typer.Typer()


@app.command()
def run(
    source: Source,
    profile: ProfileName,
    out: OwnFolder = None,
    topology: Annotated[
        Path | None, typer.Option(metavar="FILE", help="By default two decoders, and one broker that it starts.")
    ] = None,
    rate: Rate = None,
    site: OfSite = None,
) -> None:
    """Decode a pass as decode does, through Kafka and Spark: one synchroniser, parallel decoders and one sorter."""
    require_kernels()
    from functools import partial

    from spark_jobs.quickview_run import decode_distributed
    from streaming.quickview.topology import Topology
    from streaming.quickview.waiting import Stopped
    from waves.quickview.profile import Profile
    from waves.quickview.reception import Reception, receive

    given = Topology.load(topology) if topology else None

    def receive_distributed(link: Profile, folder: Path) -> Reception:
        decoder = partial(decode_distributed, given or Topology().at(folder / "topology.toml"))
        return receive(source, link, folder, rate, decoder)

    try:
        take_pass(profile, out, site, receive_distributed)
    except Stopped:
        typer.echo("Stopped with the products unfinished. waves quickview decode makes them from the stream.", err=True)
        raise typer.Exit(INTERRUPTED) from None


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
