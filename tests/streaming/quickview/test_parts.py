"""The synchroniser and the sorter, with the test in Spark's place so that it can misdeliver."""

import random
import socket
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from streaming.quickview import synchroniser
from streaming.quickview.notices import AllDecoded, Notices
from streaming.quickview.sending import Sender
from streaming.quickview.synchroniser import synchronise
from streaming.quickview.waiting import Stopped
from tests.clusters import ZY, messages, new_pass, products_of, simulate, write_topology
from tests.servers import until
from waves.quickview.link import Block, decode_block
from waves.quickview.status import read_status


@pytest.fixture(scope="module")
def downlink(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("downlink"), lines=40)


@pytest.fixture
def pass_(kafka, tmp_path):
    return new_pass(kafka, tmp_path)


@pytest.fixture
def part(cli, pass_, tmp_path):
    def run(name, *arguments, code=0):
        common = "--topology", pass_.topology.file, "--pass", pass_.name, "--out", tmp_path / name
        return cli("quickview", name, *arguments, *common, code=code)

    return run


def decode_by_hand(pass_, deliver=lambda records: records):
    with Sender(pass_.clients, pass_.decoded, Event()) as sender, Notices(pass_, Event()) as notices:
        for record in deliver(messages(pass_, pass_.blocks)):
            sender.send(decode_block(ZY, Block.from_bytes(record.value)).to_bytes(), record.partition, record.key)
        sender.flush()
        notices.post(AllDecoded())


def test_blocks_that_come_late_or_twice_change_nothing(part, pass_, downlink, tmp_path):
    assert "in 14 blocks" in part("synchroniser", downlink.file, "--profile", "zy1-02c").out
    assert all(80_000 < len(each.value) < 103_000 for each in messages(pass_, pass_.blocks)[:-2])
    decode_by_hand(pass_, lambda records: random.Random(0).sample(2 * records, 2 * len(records)))
    for _ in range(2):
        part("sorter")
        assert products_of(tmp_path / "sorter") == downlink.products


@pytest.mark.parametrize("lost", [5, 13])
def test_a_lost_block_is_named_and_the_pass_is_not_called_finished(part, pass_, downlink, tmp_path, lost):
    part("synchroniser", downlink.file, "--profile", "zy1-02c")
    decode_by_hand(pass_, lambda records: records[:lost] + records[lost + 1 :])
    assert f"block {lost} of 14 is gone from Kafka" in part("sorter", code=1).err
    kept = products_of(tmp_path / "sorter")
    assert "summary.json" not in kept and read_status(tmp_path / "sorter").state == "failed"
    assert kept["packets.bin"] and downlink.products["packets.bin"].startswith(kept["packets.bin"])


def test_a_stream_is_taken_up_where_its_synchroniser_stopped(part, pass_, downlink, tmp_path, monkeypatch):
    monkeypatch.setattr(synchroniser, "_MARK_S", 0)
    head, stop = downlink.stream[:730_001], Event()

    def until_stopped():
        for start in range(0, len(head), 77_777):
            yield head[start : start + 77_777]
            until(lambda start=start: len(messages(pass_, pass_.blocks)) >= start // 100_000)
        stop.set()

    with pytest.raises(Stopped):
        synchronise(pass_, ZY, until_stopped(), stop)
    (tmp_path / "synchroniser").mkdir()
    (tmp_path / "synchroniser/raw.bin").write_bytes(head)
    with socket.create_server(("127.0.0.1", 0)) as demodulator, ThreadPoolExecutor() as pool:

        def send_the_rest():
            with demodulator.accept()[0] as connection:
                connection.sendall(downlink.stream[len(head) :])

        source = f"tcp://127.0.0.1:{demodulator.getsockname()[1]}", "--profile", "zy1-02c"
        assert "holds an earlier pass" in part("synchroniser", *source, code=2).err
        pool.submit(send_the_rest)
        assert "goes on from block" in part("synchroniser", *source, "--resume").err
    assert 14 <= len(messages(pass_, pass_.blocks)) < 14 + 5
    decode_by_hand(pass_)
    part("sorter")
    assert products_of(tmp_path / "sorter") == downlink.products


def test_a_name_is_not_given_to_two_passes(part, pass_, downlink, tmp_path):
    for _ in range(2):
        part("synchroniser", downlink.file, "--profile", "zy1-02c")
    assert "another profile" in part("synchroniser", downlink.file, "--profile", "snpp", code=2).err
    for other in (downlink.stream[5000:], downlink.stream[:650_000], 2 * downlink.stream):
        (tmp_path / "other.bin").write_bytes(other)
        assert "another stream" in part("synchroniser", tmp_path / "other.bin", "--profile", "zy1-02c", code=2).err
    assert len(messages(pass_, pass_.blocks)) == 14


def test_noise_is_not_a_pass(part, pass_, tmp_path):
    (tmp_path / "noise.bin").write_bytes(random.Random(0).randbytes(250_000))
    part("synchroniser", tmp_path / "noise.bin", "--profile", "zy1-02c")
    decode_by_hand(pass_)
    assert "no good frame of zy1-02c" in part("sorter", code=2).err


@pytest.mark.parametrize(("notice", "told"), [(b'{"version": 2}', "a later WAVES"), (b"hello", "not from WAVES")])
def test_notices_that_cannot_be_understood(part, pass_, notice, told):
    pass_.create()
    with Sender(pass_.clients, pass_.notices, Event()) as sender:
        sender.send(notice)
        sender.flush()
    assert told in part("sorter", code=1).err


def test_a_pass_is_dropped_once(cli, pass_):
    pass_.create()
    command = "quickview", "drop", "--topology", pass_.topology.file, "--pass"
    cli(*command, pass_.name)
    until(lambda: not pass_.drop())
    assert "Kafka has no pass one" in cli(*command, pass_.name, code=2).err
    assert "cannot name a pass" in cli(*command, "../one", code=2).err


def test_more_copies_than_brokers(kafka, part, downlink, tmp_path):
    write_topology(kafka, tmp_path, "replication = 3")
    assert "cannot keep 3 copies" in part("synchroniser", downlink.file, "--profile", "zy1-02c", code=2).err


def test_a_stream_is_stored_whole_even_with_no_broker(part, pass_, downlink, tmp_path):
    pass_.topology.file.write_text("")
    with socket.create_server(("127.0.0.1", 0)) as demodulator, ThreadPoolExecutor() as pool:

        def send():
            with demodulator.accept()[0] as connection:
                connection.sendall(downlink.stream)

        pool.submit(send)
        source = f"tcp://127.0.0.1:{demodulator.getsockname()[1]}"
        assert "Start waves quickview brokers" in part("synchroniser", source, "--profile", "zy1-02c", code=1).err
    assert (tmp_path / "synchroniser/raw.bin").read_bytes() == downlink.stream
