"""Random publications on random items: the shared graph gives what each query gives alone."""

import random
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

from tests.feeds.queries import NOW, item, stream
from waves.feeds.algebra import And, Filter, Join, Not, Or, Source, Union, Window
from waves.feeds.evaluation import Graph, evaluate_alone
from waves.feeds.evaluation.plans import WIDEST_INLINED
from waves.feeds.items import Item
from waves.timeline import HOUR

WORDS = ["Cannes", "canne", "été", "ETE", "fuite", "fuites", "gel", "Muse", "de", "the", "2010", "東京", "京都", "C++"]
FIELDS = ["TITLE", "DESCRIPTION", "ITEM", "AUTHOR", "CATEGORY", "LANG", "PLACE"]
SOURCES = [f"s{n}" for n in range(WIDEST_INLINED + 4)]


class Chance(random.Random):
    def words(self, least, most):
        return " ".join(self.choices(WORDS, k=self.randint(least, most)))

    def comparison(self, is_join):
        if self.random() < 0.08:
            other = "WINDOW.DATE" if is_join else self.choice(['"2010-05-29"', '"2010-05-29T03:00"'])
            sides, operator = ["DATE", other], self.choice(["<", "<=", "=", "!=", ">"])
        else:
            text = self.choice([self.words(1, 1), self.words(1, 3), "fui*", "fr", "-"])
            other = f"WINDOW.{self.choice(FIELDS)}" if is_join else self.choice([f'"{text}"'] * 9 + FIELDS[:2])
            sides = [self.choice(FIELDS), other]
            operator = self.choice(["CONTAINS", "CONTAINS", "CONTAINS", "SIMILAR", "SIMILAR", "=", "!=", "<"])
            if operator.isalpha():
                sides = [f"KEYWORDS({side})" if self.random() < 0.2 else side for side in sides]
        left, right = sides if self.random() < 0.8 else reversed(sides)
        clause = 'JOIN WITH "b" LAST 1 ITEMS ON' if is_join else "WHERE"
        return stream(f'"a" {clause} {left} {operator} {right}').predicate

    def predicate(self, comparisons, depth=2):
        kind = self.choice([And, Or, Or, Not, None, None, None]) if depth else None
        if kind is Not:
            return Not(self.predicate(comparisons, depth - 1))
        if kind:
            return kind(tuple(self.predicate(comparisons, depth - 1) for _ in range(self.randint(2, 3))))
        return self.choice(comparisons)

    def streams(self, count):
        """Each is made of earlier ones, and from few comparisons, so that much is shared or nearly so."""
        filters, joins = ([self.comparison(is_join) for _ in range(12)] for is_join in (False, True))
        made = [*map(Source, SOURCES[:4]), Union(tuple(map(Source, SOURCES)))]
        plain = tuple(made)
        for _ in range(count):
            one, other = (self.choice(self.choice([made, made, plain])) for _ in range(2))
            window = self.choice([Window(other, duration=self.choice([1, 3]) * HOUR), Window(other, count=4)])
            filtered = Filter(one, self.predicate(filters))
            joined = Join(one, window, self.predicate(joins + filters[:2]))
            united = Union((one, other, self.choice([*made, Union(())])))
            made.append(self.choice([filtered, filtered, joined, joined, united, united]))
        return made

    def item(self, now):
        """Uids repeat, within a batch and later, with other contents."""
        return item(
            self.words(0, 4),
            self.choice(SOURCES[:4] * 5 + SOURCES),
            uid=str(self.randrange(120)),
            seen_at=now - self.choice([0, 0, HOUR]),
            time=now - self.randint(1, 5) * HOUR,
            description=f"<p>{self.words(0, 4)}</p>",
            authors=tuple(self.sample(WORDS, self.randint(0, 2))),
            categories=tuple(self.sample(WORDS, self.randint(0, 2))),
            places=(self.words(1, 2),),
            language=self.choice([None, "fr", "fr-FR", "de"]),
        )


def restarted(streams, stored):
    graph = Graph()
    for name, each in streams.items():
        graph.add(name, each)
    assert {key for key, held in stored.items() if held} <= graph.windows
    for key, held in stored.items():
        graph.restore(key, map(Item.from_json, held.values()))
    return graph


@pytest.mark.parametrize("seed", range(25))
def test_sharing_threads_restarts_and_other_publications_change_no_result(seed, monkeypatch):
    if seed % 2:
        # These replays are too short for a window to earn an index.
        monkeypatch.setattr("waves.feeds.evaluation.windows.SCANS_AN_INDEX", 0)
    chance = Chance(seed)
    made = chance.streams(45)
    streams = {f"P{n}": each for n, each in enumerate(chance.sample(made, 30))}
    times = range(NOW, NOW + 10 * HOUR, HOUR)
    batches = [([chance.item(now) for _ in range(chance.choice([0, 5, 15, 30]))], now) for now in times]
    expected = {name: list(evaluate_alone(each, batches)) for name, each in streams.items()}
    assert any(result.annotations for each in expected.values() for batch in each for result in batch)

    stored, passing = defaultdict(dict), {}
    graph = restarted(streams, stored)
    for number, (items, now) in enumerate(batches):
        if chance.random() < 0.2:
            graph = restarted(streams | passing, stored)
        for name in chance.sample("ABCDEF", 3):
            passing[name] = chance.choice(made)
            graph.add(name, passing[name])
        graph.remove(name := chance.choice("ABCDEF"))
        passing.pop(name, None)
        graph.configure(chance.choice(["fullest", "oldest"]), chance.choice([1, 2, 5]))
        results = graph.evaluate(items, now)
        for name in streams:
            assert results.get(name, []) == expected[name][number], name
        for change in graph.window_changes():
            for uid in change.dropped:
                del stored[change.key][uid]
            stored[change.key] |= {each.uid: each.to_json() for each in change.added}

    for name in graph.publications:
        graph.remove(name)
    assert not graph.sources | graph.windows


def test_the_benchmark_s_replay_gives_the_same_results_every_way():
    benchmark = Path(__file__).parents[2] / "benchmarks" / "feeds.py"
    command = [sys.executable, benchmark, "--publications", "200", "--sources", "40", "--long-days", "0"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.stdout.count("same") == 6, done.stdout + done.stderr
    assert " give 0 results" not in done.stdout
