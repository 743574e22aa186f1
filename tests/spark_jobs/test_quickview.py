import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from threading import Event

import pytest

from streaming.quickview.brokers import own_cluster, require_brokers
from streaming.quickview.ordering import address
from streaming.quickview.sending import Sender
from streaming.quickview.topology import Topology
from tests.clusters import new_pass, products_of, simulate, write_topology
from tests.servers import until
from waves.errors import InputError
from waves.quickview.status import read_status

ROOT, BIN = Path(__file__).parents[2], Path(sys.executable).parent


@pytest.fixture(scope="module")
def downlink(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("downlink"), lines=200)


def test_the_same_bytes_as_in_one_process_and_nothing_left_in_kafka(cli, kafka, spark, downlink, tmp_path):
    file = write_topology(kafka, tmp_path, "parallelism = 3")
    ran = cli("quickview", "run", downlink.file, "--profile", "zy1-02c", "--out", tmp_path / "out", "--topology", file)
    assert products_of(tmp_path / "out") == downlink.products
    assert "Frames: " in ran.out and not spark.streams.active and not list(tmp_path.glob("var/checkpoints/*"))
    topology = Topology.load(file)
    with closing(require_brokers(topology).admin()) as admin:
        until(lambda: not any(topic.startswith(topology.prefix) for topic in admin.list_topics()))


@pytest.mark.slow
def test_a_real_recording(cli, kafka, spark, outside_data, tmp_path):
    source = outside_data / "satellite/meteor/meteor_m2-x_lrpt.cadu", "--profile", "meteor-lrpt", "--out"
    cli("quickview", "decode", *source, tmp_path / "alone")
    cli("quickview", "run", *source, tmp_path / "spread", "--topology", write_topology(kafka, tmp_path))
    assert len(products_of(tmp_path / "alone")) > 3
    assert products_of(tmp_path / "spread") == products_of(tmp_path / "alone")


@pytest.mark.slow
def test_a_block_that_cannot_be_decoded_ends_the_decoder(cli, kafka, spark, downlink, tmp_path):
    pass_ = new_pass(kafka, tmp_path)
    pass_.create()
    with Sender(pass_.clients, pass_.blocks, Event()) as sender:
        sender.send(b"not a block", *address(0, 2))
        sender.flush()
    common = "--topology", pass_.topology.file, "--pass", pass_.name
    cli("quickview", "synchroniser", downlink.file, "--profile", "zy1-02c", "--out", tmp_path, *common)
    told = cli("quickview", "decoder", *common, code=1).err
    assert "not a block of frames" in told and told.count("Starting its query again") == 2


@contextmanager
def started(log, *command):
    with log.open("a") as output:
        environment = os.environ | {"PYSPARK_PYTHON": sys.executable, "PATH": f"{BIN}:{os.environ['PATH']}"}
        process = subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=output, env=environment, start_new_session=True
        )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def decoded_bytes(out):
    with suppress(InputError):
        return read_status(out).counters.bytes_read
    return 0


@pytest.fixture
def demodulator():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(120)
        yield server, f"tcp://127.0.0.1:{server.getsockname()[1]}"


@pytest.mark.slow
def test_a_leader_of_three_brokers_is_killed_for_good_in_mid_pass(demodulator, tmp_path):
    downlink, (server, source), out = simulate(tmp_path, lines=2000), demodulator, tmp_path / "out"
    with own_cluster(Topology(replication=3).at(tmp_path / "own.toml"), keep=False) as (cluster, _):
        file = tmp_path / "topology.toml"
        servers = [broker.address for broker in cluster.brokers]
        file.write_text(f"parallelism = 3\nreplication = 3\n[kafka]\nservers = {servers}")
        options = "--profile", "zy1-02c", "--out", out, "--topology", file
        with started(tmp_path / "log", BIN / "waves", "quickview", "run", source, *options) as run:
            with server.accept()[0] as connection, closing(cluster.clients.admin()) as admin:
                third = len(downlink.stream) // 3
                connection.sendall(downlink.stream[:third])
                until(lambda: decoded_bytes(out), 300)
                leaders = {
                    topic["name"].rpartition(".")[2]: {each["leader_id"] for each in topic["partitions"]}
                    for topic in admin.describe_topics()
                }
                (victim,) = leaders["notices"] & leaders["blocks"] & leaders["decoded"]
                connection.sendall(downlink.stream[third : 2 * third])
                cluster.brokers[victim - 1].kill()
                connection.sendall(downlink.stream[2 * third :])
            assert run.wait(300) == 0, (tmp_path / "log").read_text()
    assert products_of(out) == downlink.products
    assert (out / "raw.bin").read_bytes() == downlink.stream


@pytest.mark.slow
def test_ctrl_c_ends_a_pass_on_its_own_broker_with_all_that_came(demodulator, downlink, tmp_path):
    (server, source), out = demodulator, tmp_path / "out"
    command = BIN / "waves", "quickview", "run", source, "--profile", "zy1-02c", "--out", out
    with started(tmp_path / "log", *command) as run, server.accept()[0] as connection:
        connection.sendall(downlink.stream)
        until(lambda: decoded_bytes(out), 300)
        os.killpg(run.pid, signal.SIGINT)
        assert run.wait(120) == 0, (tmp_path / "log").read_text()
    assert products_of(out) == downlink.products
    assert not list(out.glob("var/brokers*/"))


@pytest.mark.slow
def test_each_part_on_its_own_is_killed_and_started_again(demodulator, downlink, tmp_path):
    (server, source), out, log, half = demodulator, tmp_path / "out", tmp_path / "log", len(downlink.stream) // 2
    (file := tmp_path / "topology.toml").write_text('block_size = "100 KB"')
    waves, common = (BIN / "waves", "quickview"), ("--topology", file, "--pass", "one")
    commands = [
        (*waves, "sorter", *common, "--out", out),
        (BIN / "spark-submit", "--master", "local[2]", ROOT / "spark_jobs/quickview.py", *common),
        (*waves, "synchroniser", source, *common, "--profile", "zy1-02c", "--out", tmp_path / "station", "--resume"),
    ]
    with started(log, *waves, "brokers", "--topology", file) as brokers:
        until(lambda: "ready\n" in log.read_text(), 300)
        with ExitStack() as connections, ExitStack() as parts:
            for command in commands:
                parts.enter_context(started(log, *command))
            connections.enter_context(server.accept()[0]).sendall(downlink.stream[:half])
            until(lambda: decoded_bytes(out) > half - 100_000, 300)
            until(lambda: (tmp_path / "station/raw.bin").stat().st_size == half)
        os.kill(int(re.search(r"as process (\d+)", log.read_text())[1]), signal.SIGKILL)
        with ExitStack() as parts:
            running = [parts.enter_context(started(log, *command)) for command in commands]
            with server.accept()[0] as connection:
                connection.sendall(downlink.stream[half:])
            assert [each.wait(300) for each in running] == [0, 0, 0], log.read_text()
        brokers.terminate()
        assert brokers.wait(60) == 0
    assert products_of(out) == downlink.products
