"""What travels between operators, and how the copies of one item that arrive by several paths become one."""

from collections.abc import Sequence
from dataclasses import dataclass

from waves.feeds.evaluation.matching.passages import Fields
from waves.feeds.items import MOST_ANNOTATIONS, Item, Result


@dataclass(eq=False, slots=True)
class Message:
    rank: int
    """The item's place in its batch, the oldest first."""
    fields: Fields
    result: Result
    """Made once, however many publications give it."""
    queued: int = 1
    """In how many queues it waits, apart from those of windows and joins."""

    def __lt__(self, other: "Message") -> bool:
        return self.rank < other.rank


def seniority(item: Item) -> tuple[int, int, str, str]:
    """Of the copies of an article that several sources carry, the least is kept."""
    return item.seen_at, item.time, item.uid, item.source


def results_of(messages: Sequence[Message]) -> list[Result]:
    """One for each uid, the oldest first, with all that was attached on any path."""
    firsts: dict[str, Message] = {}
    attached: dict[str, list[Item]] = {}
    for message in messages:
        uid = message.result.item.uid
        if firsts.setdefault(uid, message).rank > message.rank:
            firsts[uid] = message
        if message.result.annotations:
            attached.setdefault(uid, []).extend(message.result.annotations)
    results = [
        Result(first.result.item, latest_first(attached[uid])) if uid in attached else first.result
        for uid, first in firsts.items()
    ]
    return sorted(results, key=lambda result: (result.item.time, result.item.uid))


def latest_first(items: list[Item]) -> tuple[Item, ...]:
    distinct = {item.uid: item for item in sorted(items, key=seniority, reverse=True)}
    return tuple(sorted(distinct.values(), key=lambda item: (item.time, item.uid), reverse=True)[:MOST_ANNOTATIONS])
