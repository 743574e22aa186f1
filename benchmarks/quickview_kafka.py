"""The experiments of Song et al. on a quick-view's exchange of blocks, on real brokers of this machine.

    python benchmarks/quickview_kafka.py [EXPERIMENT...]     default: size volume threads replication chain survival

A rate of sending counts until every copy is confirmed. Its peer is librdkafka, which sends the same blocks to the same
brokers. Exits with 0 unless the chain's products differ from those of `decode`, or three copies lose a block.
"""

import filecmp
import math
import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from threading import Event

import confluent_kafka
import numpy as np
from commands import WAVES, timed
from kafka import TopicPartition
from kafka.admin import ConfigResource
from PIL import Image

from spark_jobs.quickview_run import decode_distributed
from streaming.quickview.brokers import offering, own_cluster
from streaming.quickview.ordering import address
from streaming.quickview.passes import Pass
from streaming.quickview.sending import LARGEST_MESSAGE, Sender
from streaming.quickview.topology import Topology
from streaming.quickview.waiting import despite_outages
from waves.files import unique_name
from waves.quickview.decode import decode
from waves.quickview.profile import load_profile
from waves.quickview.recording import Recording

KB, MB = 10**3, 10**6
BLOCK, VOLUME = 100 * KB, 200 * MB
MOST_BLOCKS = 20_000
LINES = 10_000

NewPass = Callable[..., Pass]


def send_ours(pass_: Pass, block: int, count: int) -> tuple[float, float]:
    value, partitions = os.urandom(block), pass_.topology.parallelism
    with Sender(pass_.clients, pass_.blocks, Event()) as sender:
        sender.send(b"")
        sender.flush()
        start = time.monotonic()
        for number in range(count):
            sender.send(value, *address(number, partitions))
        sender.flush()
        return start, time.monotonic()


def send_peers(pass_: Pass, block: int, count: int) -> tuple[float, float]:
    value, partitions = os.urandom(block), pass_.topology.parallelism
    servers = ",".join(pass_.clients.kafka_options["bootstrap_servers"])
    producer = confluent_kafka.Producer(
        {
            "bootstrap.servers": servers,
            "enable.idempotence": True,
            "message.max.bytes": LARGEST_MESSAGE,
            "queue.buffering.max.kbytes": 32 * 1024,
            "log_level": 3,
        }
    )
    producer.produce(pass_.blocks, b"")
    producer.flush()
    start = time.monotonic()
    for number in range(count):
        while len(producer) * block > 16 * 2**20:
            producer.poll(0.01)
        partition, key = address(number, partitions)
        producer.produce(pass_.blocks, value, key, partition, on_delivery=require_delivery)
    producer.flush()
    return start, time.monotonic()


def require_delivery(error: object, _: object) -> None:
    assert error is None, error


def rates(
    title: str, new: NewPass, block: int = BLOCK, volume: int = VOLUME, senders: int = 1, copies: int = 1
) -> float:
    """Each sender is a process, as each of a station's receivers would be."""
    count, measured = min(volume // block, MOST_BLOCKS) // senders, []
    for send in (send_ours, send_peers):
        pass_ = new(replication=copies)
        with ProcessPoolExecutor(senders, multiprocessing.get_context("forkserver")) as pool:
            spans = list(pool.map(send, [pass_] * senders, [block] * senders, [count] * senders))
        measured.append(
            senders * count * block / MB / (max(end for _, end in spans) - min(start for start, _ in spans))
        )
        pass_.drop()
    ours, peers = measured
    print(f"{title:>14}: {ours:6.1f} MB/s, librdkafka {peers:6.1f} MB/s: {ours / peers:.2f} of it", flush=True)
    return ours


def size(new: NewPass) -> None:
    for block in (1, 10, 50, 100, 200, 500, 1000, 5000):
        rates(f"{block:,} KB", new, block=block * KB)


def volume(new: NewPass) -> None:
    for megabytes in (100, 500, 1000, 2000):
        rates(f"{megabytes:,} MB", new, volume=megabytes * MB)


def threads(new: NewPass) -> None:
    for senders in (1, 2, 4):
        rates(f"{senders} at once", new, volume=2 * VOLUME, senders=senders)


def replication(new: NewPass) -> None:
    one, *more = (rates(f"replication {copies}", new, copies=copies) for copies in (1, 2, 3))
    print("A second and a third copy cost", " and ".join(f"{1 - rate / one:.0%}" for rate in more))


def chain(topology: Topology, work: Path) -> bool:
    """From a simulated pass's file to its picture, with Spark and the brokers already running."""
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (256, 256), np.uint8)).save(work / "scene.png")
    for name, lines in (("short", 100), ("pass", LINES)):
        options = "--lines", lines, "--symbol-errors", 3, "--out", work / f"{name}.bin"
        timed(WAVES, "quickview", "simulate", work / "scene.png", *options)

    def rate(name: str, spread: Topology | None) -> float:
        profile, out = load_profile("zy1-02c"), work / ("spread" if spread else "alone")
        with Recording(str(work / f"{name}.bin"), out / "raw.bin") as recording:
            start, chunks = time.monotonic(), recording.chunks()
            summary = decode_distributed(spread, chunks, profile, out) if spread else decode(chunks, profile, out)
        return summary.counters.bytes_read / MB / (time.monotonic() - start)

    rate("short", topology.model_copy(update={"parallelism": 4}))
    rate("short", None)
    print(f"{'decode':>26}: {(alone := rate('pass', None)):6.1f} MB/s")
    holds = True
    for decoders, copies in ((1, 1), (2, 1), (4, 1), (2, 3)):
        spread = rate("pass", topology.model_copy(update={"parallelism": decoders, "replication": copies}))
        same = filecmp.cmp(work / "alone/packets.bin", work / "spread/packets.bin", shallow=False)
        holds &= same
        told = "the same packets" if same else "OTHER PACKETS"
        print(f"parallelism {decoders}, {copies} of each: {spread:6.1f} MB/s, {spread / alone:.2f} of decode, {told}")
    return holds


def survival(work: Path, brokers: int = 5, killed: int = 2, partitions: int = 30) -> bool:
    """Five brokers, since it takes five controllers to bear the loss of two."""
    topology = Topology(brokers=brokers, parallelism=partitions).at(work / "five" / "topology.toml")
    with own_cluster(topology, keep=False) as (cluster, _):
        passes = {}
        for copies in (1, 2, 3):
            passes[copies] = Pass(
                f"copies-{copies}", topology.model_copy(update={"replication": copies}), cluster.clients
            )
            passes[copies].create()
            settle_for_one_copy(passes[copies])
            send_ours(passes[copies], BLOCK, 5 * partitions)
        while not all(map(is_in_step, passes.values())):
            time.sleep(0.5)
        for broker in cluster.brokers[:killed]:
            broker.kill()
        shares = {copies: readable(pass_, killed) / (5 * partitions) for copies, pass_ in passes.items()}
    for copies, share in shares.items():
        expected = 1 - math.comb(killed, copies) / math.comb(brokers, copies)
        print(f"replication {copies}, {killed} of {brokers} killed: {share:.0%} of blocks, {expected:.0%} by chance")
    return shares[3] == 1


def settle_for_one_copy(pass_: Pass) -> None:
    """With fewer copies running than a topic requires, Kafka keeps its last messages but does not show them."""
    with closing(pass_.clients.admin()) as admin:
        change = ConfigResource("topic", pass_.blocks, {"min.insync.replicas": "1"})
        admin.alter_configs([change], raise_on_unknown=False)


def is_in_step(pass_: Pass) -> bool:
    with closing(pass_.clients.admin()) as admin:
        (topic,) = admin.describe_topics([pass_.blocks])
    return all(len(each["isr_nodes"]) == len(each["replica_nodes"]) for each in topic["partitions"])


def readable(pass_: Pass, killed: int) -> int:
    """Once Kafka has seen that its first brokers are gone."""

    def find_leaders() -> dict[int, int]:
        with closing(pass_.clients.admin()) as admin:
            (topic,) = admin.describe_topics([pass_.blocks])
        return {each["partition_index"]: each["leader_id"] for each in topic["partitions"]}

    while set((leaders := despite_outages(find_leaders, Event())).values()) & set(range(1, killed + 1)):
        time.sleep(0.5)
    with closing(pass_.clients.consumer()) as consumer:
        led = [TopicPartition(pass_.blocks, each) for each, leader in leaders.items() if leader > 0]
        consumer.assign(led)
        unread, keys = sum(despite_outages(lambda: consumer.end_offsets(led), Event()).values()), set()
        while unread > 0:
            for records in consumer.poll(1000).values():
                unread -= len(records)
                keys |= {record.key for record in records if record.key}
    return len(keys)


@contextmanager
def three_brokers(work: Path) -> Iterator[tuple[Topology, NewPass]]:
    topology = Topology(brokers=3, parallelism=3).at(work / "topology.toml")
    with own_cluster(topology, keep=True) as (cluster, _), offering(topology):

        def new(**keys: int) -> Pass:
            (pass_ := Pass(unique_name(), topology.model_copy(update=keys), cluster.clients)).create()
            return pass_

        rates("warming up", new, copies=3)
        yield topology, new


def main() -> None:
    sendings = {each.__name__: each for each in (size, volume, threads, replication)}
    known = [*sendings, "chain", "survival"]
    if not set(wanted := sys.argv[1:] or known) <= set(known):
        sys.exit(__doc__)
    holds = True
    with tempfile.TemporaryDirectory() as folder:
        if on_three := [name for name in wanted if name != "survival"]:
            with three_brokers(Path(folder)) as (topology, new):
                for name in on_three:
                    print(f"\n{name}")
                    if name in sendings:
                        sendings[name](new)
                    else:
                        holds &= chain(topology, Path(folder))
        if "survival" in wanted:
            print("\nsurvival")
            holds &= survival(Path(folder))
    sys.exit(0 if holds else 1)


if __name__ == "__main__":
    main()
