"""The parts of the distributed quick-view that need no Spark."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Annotated

import typer

from waves.cli.conventions import print_ready
from waves.cli.quickview import INTERRUPTED, PassFolder, ProfileName, Source, require_kernels
from waves.errors import InputError
from waves.interrupts import stop_on_interrupt

if TYPE_CHECKING:
    from streaming.quickview.passes import Pass

log = logging.getLogger(__name__)

app = typer.Typer()

TopologyFile = Annotated[Path, typer.Option("--topology", metavar="FILE", help="Parallelism, replication and servers.")]
PassName = Annotated[str, typer.Option("--pass", metavar="NAME", help="The same for all parts of one pass.")]


@app.command()
def brokers(topology: TopologyFile) -> None:
    """Run a topology's own Kafka brokers until Ctrl-C, for parts that are started one by one."""
    from streaming.quickview.brokers import offering, own_cluster
    from streaming.quickview.topology import Topology

    if (loaded := Topology.load(topology)).kafka:
        raise InputError("[kafka] names brokers that run already, so there are none to start.", topology)
    with stoppable() as stop, own_cluster(loaded, keep=True) as (cluster, supervisor), offering(loaded):
        for broker in cluster.brokers:
            log.info("%s is at %s, as process %s.", broker.name, broker.address, broker.pid)
        print_ready()
        while not stop.is_set():
            supervisor.tend()


@app.command()
def synchroniser(
    source: Source,
    profile: ProfileName,
    topology: TopologyFile,
    name: PassName,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where a stream is stored, as raw.bin.")],
    resume: Annotated[bool, typer.Option("--resume", help="Add the stream to the raw.bin that is there.")] = False,
) -> None:
    """Store a pass, find its frames, and send them to Kafka. Ctrl-C ends a stream's pass."""
    require_kernels()
    from streaming.quickview.passes import check_name
    from streaming.quickview.station import send_pass
    from streaming.quickview.topology import Topology
    from waves.quickview.products import RAW
    from waves.quickview.profile import load_profile
    from waves.quickview.recording import Recording

    check_name(name)
    recording = Recording(source, out / RAW, append=resume)
    with stoppable() as stop:
        blocks = send_pass(recording, load_profile(profile), Topology.load(topology), name, stop)
    print(f"Sent {recording.path.stat().st_size:,} bytes in {blocks:,} blocks.")
    if recording.failure:
        raise recording.failure


@app.command()
def sorter(topology: TopologyFile, name: PassName, out: PassFolder) -> None:
    """Put a pass's decoded blocks in order, and write its frames, packets and pictures."""
    require_kernels()
    from streaming.quickview.sorter import profile_of, sort
    from waves.quickview.products import Products

    pass_ = open_pass(topology, name)
    with stoppable() as stop:
        profile = profile_of(pass_, stop)
        with Products(profile, out) as products:
            summary = sort(pass_, products, stop)
    if not summary.counters.frames:
        raise InputError(
            f"the pass {name} has no good frame of {profile.name}. "
            "Give its stored stream to waves quickview decode, which tells why."
        )
    print(summary.describe())


@app.command()
def drop(topology: TopologyFile, name: PassName) -> None:
    """Delete a pass's topics from Kafka. Its stored stream and its products stay."""
    pass_ = open_pass(topology, name)
    with pass_.explaining():
        if not pass_.drop():
            raise InputError(f"Kafka has no pass {name}. Check --pass, and prefix in the topology.")


def open_pass(topology: Path, name: str) -> "Pass":
    from streaming.quickview.brokers import require_brokers
    from streaming.quickview.passes import Pass, check_name
    from streaming.quickview.topology import Topology

    check_name(name)
    loaded = Topology.load(topology)
    return Pass(name, loaded, require_brokers(loaded))


@contextmanager
def stoppable() -> Iterator[Event]:
    """The event is set by Ctrl-C or SIGTERM."""
    from streaming.quickview.waiting import Stopped

    try:
        with stop_on_interrupt() as stop:
            yield stop
    except Stopped:
        log.warning("Stopped before the end of the pass. Start this part again to go on.")
        raise typer.Exit(INTERRUPTED) from None
