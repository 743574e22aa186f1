"""Passes of the distributed quick-view, on the tests' broker."""

from contextlib import closing
from types import SimpleNamespace

import numpy as np
from kafka import TopicPartition
from PIL import Image

from streaming.quickview.brokers import require_brokers
from streaming.quickview.passes import Pass
from streaming.quickview.topology import Topology
from waves.files import unique_name
from waves.quickview.decode import decode
from waves.quickview.profile import load_profile
from waves.quickview.simulation.air import Faults
from waves.quickview.simulation.downlink import downlink
from waves.quickview.simulation.scene import read_picture

ZY = load_profile("zy1-02c")


def write_topology(kafka, folder, keys=""):
    file = folder / "topology.toml"
    file.write_text(
        f'block_size = "100 KB"\nprefix = "test.{unique_name()}"\n{keys}\n[kafka]\nservers = "{kafka.address}"\n'
    )
    return file


def new_pass(kafka, folder, keys=""):
    topology = Topology.load(write_topology(kafka, folder, keys))
    return Pass("one", topology, require_brokers(topology))


def products_of(folder):
    """All that does not tell the time."""
    return {
        file.name: file.read_bytes()
        for file in folder.iterdir()
        if file.name in ("frames.bin", "packets.bin", "summary.json") or file.suffix == ".png"
    }


def simulate(folder, lines):
    """A damaged pass of zy1-02c, of about 32 KB a line, and what `decode` makes of it."""
    Image.fromarray(np.random.default_rng(1).integers(0, 256, (64, 500), np.uint8)).save(folder / "scene.png")
    faults = Faults(0, 6, 3, 2, 20, 3001, True)
    stream = b"".join(downlink(read_picture(folder / "scene.png"), ZY, faults, fit="tile", lines=lines, seed=1))
    (folder / "pass.bin").write_bytes(stream)
    counters = decode([stream], ZY, folder / "alone").counters
    assert counters.corrected_symbols and counters.missing_frames and counters.packets > 2 * lines
    return SimpleNamespace(file=folder / "pass.bin", stream=stream, products=products_of(folder / "alone"))


def messages(pass_, topic):
    with closing(pass_.clients.consumer(fetch_max_wait_ms=50)) as consumer:
        consumer.assign(partitions := [TopicPartition(topic, each) for each in consumer.partitions_for_topic(topic)])
        count, found = sum(consumer.end_offsets(partitions).values()), []
        while len(found) < count:
            found += [record for records in consumer.poll(200).values() for record in records]
    return sorted(found, key=lambda record: record.key or b"")
