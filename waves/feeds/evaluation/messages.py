"""What travels between operators, and how the copies of one item that arrive by several paths become one."""

from collections.abc import Sequence
from dataclasses import dataclass

from waves.feeds.evaluation.matching.passages import Fields
from waves.feeds.items import Item, Result


@dataclass(eq=False, slots=True)
class Message:
    rank: int
    """The item's place in its batch, the oldest first."""
    fields: Fields
    annotations: tuple[Item, ...] = ()


def seniority(item: Item) -> tuple[int, int, str, str]:
    """Of the copies of an article that several sources carry, the least is kept."""
    return item.seen_at, item.time, item.uid, item.source


def results_of(messages: Sequence[Message]) -> list[Result]:
    """One for each uid, the oldest first, with all that was attached on any path."""
    if len(messages) == 1 and not messages[0].annotations:
        return [Result(messages[0].fields.item)]
    firsts: dict[str, Message] = {}
    attached: dict[str, list[Item]] = {}
    for message in messages:
        uid = message.fields.item.uid
        if firsts.setdefault(uid, message).rank > message.rank:
            firsts[uid] = message
        if message.annotations:
            attached.setdefault(uid, []).extend(message.annotations)
    results = [
        Result(first.fields.item, _latest_first(attached[uid]) if uid in attached else ())
        for uid, first in firsts.items()
    ]
    return sorted(results, key=lambda result: (result.item.time, result.item.uid))


def _latest_first(items: list[Item]) -> tuple[Item, ...]:
    distinct = {item.uid: item for item in sorted(items, key=seniority, reverse=True)}
    return tuple(sorted(distinct.values(), key=lambda item: (item.time, item.uid), reverse=True))
