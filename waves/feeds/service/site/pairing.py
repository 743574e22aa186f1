"""Pairs alerts with the items that a publication joins to them, whichever came first.

A running join meets only what its window holds when an item arrives. Yet road works are announced before the burst,
and the news tells of it afterwards. So the publication is evaluated again, with all that is known as one batch.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from waves.feeds.algebra import Join, Source, Stream, leaves, nodes
from waves.feeds.evaluation import Graph
from waves.feeds.items import Item
from waves.feeds.service.resolve import Resolved
from waves.feeds.service.site.alerts import ALERTS
from waves.timeline import DAY, FOREVER

# A window of so many items says nothing of time.
_REACH_OF_A_COUNT = 7 * DAY
# At this instant no window has let anything go.
_BEFORE_ALL = 0


@dataclass(frozen=True)
class Pairing:
    resolved: Resolved
    reaches: Mapping[str, int]
    """For each source on either side of a join, the longest of its windows."""

    @classmethod
    def of(cls, resolved: Resolved) -> "Pairing | None":
        """None unless it joins the alerts with something else."""
        if not any(ALERTS in one | other and len(one | other) > 1 for one, other in resolved.joins):
            return None
        reaches: dict[str, int] = {}
        for join in _joins(resolved.stream):
            for key in (leaf.address for leaf in leaves(join) if isinstance(leaf, Source)):
                reaches[key] = max(reaches.get(key, 0), join.window.duration or _REACH_OF_A_COUNT)
        return cls(resolved, reaches)

    def pairs(self, alerts: Sequence[Item], others: Sequence[Item]) -> Iterator[tuple[Item, Item]]:
        """A window bounds a pair in one direction of time. Here it bounds the other too."""
        by_id = {each.uid: each for each in alerts}

        def alert_of(item: Item) -> Item | None:
            # A stylesheet's copy of an alert is still that alert. A stranger's item with its id is not.
            is_own = item.source == ALERTS or item.source not in self.resolved.polled
            return by_id.get(item.entry.id or "") if is_own else None

        if all(join.window.duration for join in _joins(self.resolved.stream)):
            # Most alerts are older than any item could explain.
            since = min((each.time for each in others), default=FOREVER) - max(self.reaches.values())
            alerts = [each for each in alerts if each.seen_at > since]
        graph = Graph()
        graph.add("", self.resolved.stream)
        for result in graph.evaluate([*alerts, *others], _BEFORE_ALL).get("", ()):
            item, own = result.item, alert_of(result.item)
            for held in result.annotations:
                alert, reach = alert_of(held), self.reaches[held.source]
                if own and not alert and held.time < own.seen_at + reach:
                    yield own, held
                elif alert and not own and item.time > alert.time - reach:
                    yield alert, item


def _joins(stream: Stream) -> Iterator[Join]:
    return (node for node in nodes(stream) if isinstance(node, Join))
