import random
from threading import Event

import pytest

from streaming.quickview import ordering
from streaming.quickview.ordering import InOrder, address
from streaming.quickview.sending import Sender
from tests.clusters import new_pass
from tests.servers import until


def send(pass_, numbers, partitions, padding=b""):
    with Sender(pass_.clients, pass_.decoded, Event()) as sender:
        for number in numbers:
            sender.send(b"%d " % number + padding, *address(number, partitions))
        sender.flush()


def take(blocks, count):
    taken = []
    until(lambda: taken.extend(int(each.split()[0]) for each in iter(blocks.take, None)) or len(taken) >= count)
    return taken


@pytest.mark.parametrize("partitions", [1, 3])
def test_any_disorder_and_repeats_give_each_once_in_order(kafka, tmp_path, partitions):
    pass_ = new_pass(kafka, tmp_path, f"parallelism = {partitions}")
    assert pass_.create() == partitions
    numbers = [*range(30), *range(0, 30, 2)]
    random.Random(partitions).shuffle(numbers)
    send(pass_, numbers, partitions)
    with InOrder(pass_.clients, pass_.decoded, partitions) as blocks:
        assert take(blocks, 30) == list(range(30))


def test_what_runs_ahead_of_a_late_block_waits_in_kafka(kafka, tmp_path, monkeypatch):
    monkeypatch.setattr(ordering, "_HELD", 100_000)
    pass_ = new_pass(kafka, tmp_path)
    pass_.create()
    send(pass_, [0, 1, *range(3, 200)], 2, bytes(20_000))
    with InOrder(pass_.clients, pass_.decoded, 2) as blocks:
        assert take(blocks, 2) == [0, 1]
        until(lambda: blocks.take() is None and blocks.is_exhausted())
        assert sum(lane.held for lane in blocks._lanes) < 400_000
        send(pass_, [2], 2)
        assert not blocks.is_exhausted()
        assert take(blocks, 198) == list(range(2, 200))
