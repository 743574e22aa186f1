"""Adaptive refresh beside a fixed period with as many requests, on the emulator's sources.

    python benchmarks/feed_refresh.py [--sources N] [--days N] [--seed N] [--requests-a-day N ...]

Each budget is in requests a source and day. Both policies are those of acquisition, and start knowing nothing: they see
only what their own polls show. The adaptive one runs first, and the fixed period is then set to make no fewer requests.
An item is missed if it leaves its source's document between two polls. Its delay runs from its publication to the poll
that finds it. Exits with 0 if adaptive refresh misses fewer items at every budget where the fixed period misses any.
"""

import argparse
import heapq
import sys
from bisect import bisect_right
from dataclasses import dataclass, field
from statistics import mean

from feed_emulator import START, Emulator

from waves.feeds.acquisition import AcquisitionSettings
from waves.feeds.acquisition.freshness import Activity, has_overflowed, periods
from waves.timeline import DAY, HOUR, MINUTE, Instant

# Sources have been publishing for this long when they are first polled.
HISTORY_DAYS = 7
# The service plans at every turn. Once an hour is cheaper to replay, and only handicaps the adaptive policy.
PLANNING = HOUR


@dataclass
class Outcome:
    requests: int = 0
    missed: int = 0
    delays: list[int] = field(default_factory=list)


@dataclass
class Followed:
    times: list[Instant]
    length: int
    polled_at: Instant = 0
    activity: Activity = field(default_factory=Activity)

    def shown(self, now: Instant) -> range:
        end = bisect_right(self.times, now)
        return range(max(0, end - self.length), end)

    def begin(self, now: Instant) -> None:
        dates = [self.times[number] for number in self.shown(now)]
        self.polled_at, self.activity = now, Activity().first(dates, len(dates), now)

    def poll(self, now: Instant, outcome: Outcome) -> None:
        before, shown = self.shown(self.polled_at), self.shown(now)
        new = range(max(shown.start, before.stop), shown.stop)
        outcome.missed += new.start - before.stop
        outcome.delays += (now - self.times[number] for number in new)
        overflow = has_overflowed(len(new), len(shown), len(before))
        self.polled_at, self.activity = now, self.activity.after(now - self.polled_at, len(new), len(shown), overflow)


def replay(sources: list[Followed], days: int, settings: AcquisitionSettings) -> Outcome:
    start, outcome = START + HISTORY_DAYS * DAY, Outcome()
    for source in sources:
        source.begin(start)
    for planned_at in range(start, start + days * DAY, PLANNING):
        plan = periods([source.activity for source in sources], settings)
        due = sorted((max(source.polled_at + plan[n], planned_at), n) for n, source in enumerate(sources))
        while due[0][0] < planned_at + PLANNING:
            now, number = due[0]
            heapq.heapreplace(due, (now + plan[number], number))
            sources[number].poll(now, outcome)
            outcome.requests += 1
    # A last poll, not counted, so that both policies answer for the same items.
    for source in sources:
        source.poll(start + days * DAY, outcome)
    return outcome


def compare(sources: list[Followed], days: int, requests_a_day: float) -> bool:
    budget = requests_a_day * len(sources) / 24
    adaptive = replay(sources, days, AcquisitionSettings.model_validate({"budget": budget, "longest_period": "1d"}))
    # The shortest period that gives each source its share of those requests, rounded up.
    period = days * DAY // (adaptive.requests // len(sources) + 2) + 1
    fixed = replay(
        sources, days, AcquisitionSettings(refresh="fixed", budget=1e9).model_copy(update={"period": period})
    )
    assert fixed.requests >= adaptive.requests
    for name, outcome in (("adaptive", adaptive), (f"every {period / MINUTE:.0f} min", fixed)):
        share = outcome.missed / (outcome.missed + len(outcome.delays))
        print(
            f"{requests_a_day:6g}  {name:16}{outcome.requests:10,}{outcome.missed:9,}{share:9.2%}"
            f"{mean(outcome.delays) / MINUTE:9.0f} min"
        )
    return adaptive.missed < fixed.missed or adaptive.missed == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sources", type=int, default=1_000)
    parser.add_argument("--days", type=int, default=14)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--requests-a-day", type=float, nargs="+", default=[2, 4, 12, 24])
    options = parser.parse_args()
    emulator = Emulator(options.sources, options.seed)
    sources = [
        Followed(list(emulator.times(each, HISTORY_DAYS + options.days)), each.length) for each in emulator.sources
    ]
    print(f"{len(sources):,} sources, {options.days} days")
    print(f"budget  {'policy':16}{'requests':>10}{'missed':>9}{'of all':>9}{'mean delay':>13}")
    holds = [compare(sources, options.days, each) for each in options.requests_a_day]
    sys.exit(0 if all(holds) else 1)


if __name__ == "__main__":
    main()
