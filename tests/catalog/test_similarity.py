from itertools import combinations
from random import Random

import pytest

from tests.catalog.indexed import enter, new_catalog
from waves import clock
from waves.catalog.index import similar
from waves.catalog.index.minhash import jaccard, sketch_of
from waves.catalog.index.similarity import MOST_LINKS, THRESHOLD

WORDS = [f"w{rank}" for rank in range(5000)]
ZIPF = [1 / (rank + 1) for rank in range(5000)]


@pytest.fixture
def catalog(tmp_path):
    with new_catalog(tmp_path) as catalog:
        yield catalog


def exact(one, other):
    return len(one & other) / len(one | other)


def links(catalog, owner, **options):
    return [(each.object.name, each.measure, each.value) for each in similar(catalog, owner, **options)]


def test_recall_and_precision_against_every_pair(catalog):
    random, sets = Random(1), {}
    with catalog.transaction():
        originals = [random.choices(WORDS, ZIPF, k=random.randint(30, 200)) for _ in range(70)]
        for number, original in enumerate(originals * 4):
            edited = random.uniform(0, 0.25)
            words = [random.choice(WORDS) if random.random() < edited else word for word in original]
            sets[enter(catalog, f"files/{number}", " ".join(words)).id] = set(words)
    truth = {pair: value for pair in combinations(sets, 2) if (value := exact(*map(sets.get, pair))) >= THRESHOLD}
    found = {
        (one, other): value for one, other, value in catalog.db.execute("SELECT one, other, value FROM similarities")
    }
    assert len(truth) > 150 and found.items() <= truth.items()
    assert len(found) >= 0.95 * len(truth)


@pytest.mark.parametrize(
    ("shared", "own", "other"), [(20_000, 2000, 5000), (900, 0, 300), (3000, 3000, 3000), (0, 9, 5000)]
)
def test_large_sets_are_estimated_closely(shared, own, other):
    sets = [{f"w{n}" for n in numbers} for numbers in (range(own + shared), range(own, own + shared + other))]
    assert jaccard(*(sketch_of(each, "content") for each in sets)) == pytest.approx(exact(*sets), abs=0.04)


def test_a_link_has_its_measure_value_and_date_and_follows_a_new_version(catalog):
    start = clock.now()
    first = enter(catalog, "inbox/a", "1 2 3 4 5 6 7 8", ["Time", "Débit", "F2"])
    second = enter(catalog, "inbox/b", "there are quite other words in this file", ["time", "debit", "F2", "F3"])
    assert links(catalog, first) == [("inbox/b", "schema", 0.75)]
    assert start <= similar(catalog, second)[0].measured_at <= clock.now()
    enter(catalog, "inbox/b", "8 7 6 5 4 3 2 1", ["x", "y"], personal=True)
    assert links(catalog, first, personal=True) == [("inbox/b", "content", 1)] and not links(catalog, first)
    assert catalog.object(first.id).revision > first.revision
    assert catalog.db.execute("SELECT count(*), count(DISTINCT sketch) FROM buckets").fetchone()[:] == (60, 3)


@pytest.mark.parametrize("twins", [True, False], ids=["one schema", "nearly one"])
def test_work_and_links_are_bounded_however_many_are_alike(catalog, twins):
    columns, steps, costs = [f"c{n}" for n in range(20)], [], []
    cousin = enter(catalog, "inbox/cousin", columns=[*columns, "x", "y", "z"])
    catalog.db.set_progress_handler(lambda: steps.append(1), 20)
    with catalog.transaction():
        for number in range(250):
            steps.clear()
            last = enter(catalog, f"inbox/{number}", columns=columns + [f"own{number}"] * (not twins))
            costs.append(len(steps))
    assert sorted(costs[-50:])[25] <= 1.2 * sorted(costs[30:80])[25]
    assert all(1 <= len(similar(catalog, each)) <= MOST_LINKS for each in catalog.objects(""))
    assert len(similar(catalog, last)) == 5 and similar(catalog, cousin)
