import re

import pytest

from streaming.quickview.topology import Topology
from tests.manual import examples
from waves.errors import InputError


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "t.toml").write_text(text, encoding=encoding)
        return Topology.load(tmp_path / "t.toml")

    return load


@pytest.mark.parametrize(
    ("written", "size"),
    [('"100 KB"', 100_000), ('"250kb"', 250_000), ('"0.5 MB"', 500_000), ('"1MiB"', 2**20), ("200_000", 200_000)],
)
def test_sizes_as_people_write_them(load, written, size):
    assert load(f"block_size = {written}\r\n", "utf-8-sig").block_size == size


@pytest.mark.parametrize(
    ("text", "brokers", "copies"),
    [("", 1, 1), ("replication = 2", 2, 1), ("replication = 3", 3, 2), ("brokers = 5", 5, 1)],
)
def test_there_are_brokers_for_every_copy_and_one_copy_may_be_missing(load, tmp_path, text, brokers, copies):
    topology = load(text)
    assert (topology.own_brokers, topology.copies_required, topology.home) == (brokers, copies, tmp_path / "var")


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ('\nblock_size = "5 MB"', 'line 2: block_size: must be from "100 KB" to "1 MB", not "5 MB"'),
        ("block_size = 500", 'line 1: block_size: must be from "100 KB"'),
        ("parallelism = 0", "line 1: parallelism: must be greater than or equal to 1"),
        ("\n\nparalelism = 2", 'line 3: paralelism: unknown key. Did you mean "parallelism"?'),
        ("replication = 3\nbrokers = 2", "line 2: brokers: replication = 3 needs as many brokers"),
        ('brokers = 1\n[kafka]\nservers = "a:1"', "line 2: kafka: brokers is the number that WAVES starts"),
        ('[kafka]\nservers = "a:1"\nreplication = 3', "line 3: kafka.replication: this key belongs at the top"),
        ('[spark]\nmaster = "local"\nparallelism = 3', "line 1: spark: parallelism belongs at the top"),
        ('[kafka]\nservers = "a:1"\npassword = "x"', "WAVES_KAFKA_PASSWORD"),
        ('prefix = "a b"', "line 1: prefix: use up to 100 letters"),
        ('retention = "5min"', 'line 1: retention: must be at least "1h"'),
        ("<topologyconfig>", "line 1: not valid TOML"),
    ],
)
def test_a_mistake_is_told_with_its_line(load, text, told):
    with pytest.raises(InputError, match=re.escape(told)):
        load(text)


def test_the_manuals_topologies(load):
    own, outside = map(load, examples("docs/reference/quickview-cluster.md", "toml"))
    assert (own.own_brokers, outside.own_brokers, outside.kafka.uses_tls) == (3, 0, True)
