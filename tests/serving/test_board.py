"""Whatever is written, and in whatever order, following the journal gives what reading it anew would."""

import random
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from tests.boards import START, alert, assign, tell
from tests.sites import TOWN, make_site
from tests.stores import housed
from waves import load_site
from waves.rdf.identifiers import Identifiers
from waves.serving import set_status
from waves.serving.alert_graph import AlertGraph
from waves.serving.alerts import list_cases
from waves.serving.boards import BoardKeeper
from waves.serving.embedded import EmbeddedStore
from waves.serving.journal import Journal, open_journal
from waves.serving.publish import load_alerts
from waves.serving.records import STATUSES
from waves.serving.remote import RemoteStore, outside_store
from waves.timeline import HOUR, Span

NOTE = 'a "quote", a \\u0022, } ; DROP ALL #\né'


def writes(folder, seed, count):
    """Makes one write of any kind at each step."""
    site, draw, ids = load_site(folder), random.Random(seed), tell(folder, alert())
    for hour in range(2, 2 + count):
        sector, name = draw.choice(["North", "South"]), draw.choice(ids)
        with open_journal(site) as journal:
            match draw.randrange(8):
                case 0 | 1:
                    ids += tell(folder, alert(sector, draw.uniform(8, 12), 9 * hour, 9 * hour + 2), hour=9 * hour + 3)
                case 2:
                    kind = draw.choice(["customer_leak", "sensor_fault", "leak"])
                    ids += tell(folder, alert(sector, 1.0, 9 * hour, kind=kind, sensor=f"S{hour}"), hour=9 * hour)
                case 3:
                    set_status(site, name, draw.choice(STATUSES), NOTE)
                case 4:
                    assign(folder, name, draw.choice(["crew-north", None]))
                case 5:
                    start = START + 9 * draw.randrange(hour) * HOUR
                    journal.add_work([sector], Span(start, start + 30 * HOUR), None, None)
                case 6 if works := journal.works():
                    journal.remove_work(draw.choice(works).number)
                case _:
                    verdict, day = draw.choice(["confirmed", "retracted"]), f"2024-02-0{draw.randint(1, 3)}"
                    journal.save([replace(journal.alert(name), verdict=verdict, judged_on=day)])
        yield


def filled(board):
    return {shelf: cases for shelf, cases in board.shelves.items() if cases}


@pytest.mark.parametrize("seed", range(2))
def test_the_board_is_as_triage_has_it_after_each_write(tmp_path, seed):
    site, keeper = load_site(make_site(tmp_path)), BoardKeeper()
    for step, _ in enumerate(writes(tmp_path, seed, 50)):
        if step == 25:
            tell(tmp_path, alert(kind="customer_leak"))
        followed, anew = keeper.current(site), BoardKeeper().current(site)
        assert filled(followed.whole) == filled(anew.whole)
        assert filled(followed.public) == filled(anew.public)
        assert followed.whole.by_id == {case.id.lower(): case for case in list_cases(site)}
        assert keeper.current(site) is followed
    assert 0 < len(followed.public.cases) < len(followed.whole.cases)


def test_a_word_has_only_its_subject_read_again(tmp_path, monkeypatch):
    site, keeper = load_site(make_site(tmp_path)), BoardKeeper()
    first, *others = tell(tmp_path, *(alert(f"S{n}", n + 1.0) for n in range(600)))
    before = keeper.current(site).whole
    set_status(site, first, "repaired")
    monkeypatch.delattr(Journal, "alerts")
    monkeypatch.delattr(Journal, "statuses")
    after = keeper.current(site).whole
    assert (before.case(first).needs_action, after.case(first.upper()).needs_action) == (True, False)
    assert all(after.case(name) is before.case(name) for name in others)
    flows = [case.alert.flow_m3h for case in after.needing_action()]
    assert (len(flows), flows) == (599, sorted(flows, reverse=True))


def test_a_journal_that_is_restored_or_vacuumed_is_read_anew(tmp_path):
    site, keeper, file = load_site(make_site(tmp_path)), BoardKeeper(), tmp_path / "var/journal.sqlite"
    tell(tmp_path, alert())
    backup = file.read_bytes()
    tell(tmp_path, alert("South"))
    assert len(keeper.current(site).whole.cases) == 2
    file.write_bytes(backup)
    assert [case.alert.sector for case in keeper.current(site).whole.cases] == ["North"]
    with closing(sqlite3.connect(file)) as connection:
        connection.execute("VACUUM")
    tell(tmp_path, alert(flow=30.0), hour=2)
    assert [case.alert.flow_m3h for case in keeper.current(site).whole.cases] == [30]


def test_a_meter_that_is_declared_a_customers_leaves_the_public_board(tmp_path):
    keeper = BoardKeeper()
    tell(make_site(tmp_path), alert(kind="sensor_fault", sensor="C1"))
    assert keeper.current(load_site(tmp_path)).public.of_sensor("C1")
    make_site(
        tmp_path, TOWN.replace("[sectors]", 'C1 = { measures = "index", unit = "m3", customer = true }\n[sectors]')
    )
    boards = keeper.current(load_site(tmp_path))
    assert (len(boards.public.cases), len(boards.whole.cases)) == (0, 1)


@pytest.mark.parametrize("home", ["embedded", pytest.param("fuseki", marks=pytest.mark.slow)])
def test_the_amended_graph_is_the_one_that_would_be_written_whole(tmp_path, home, request, monkeypatch):
    def contents(store):
        return set(store.query("CONSTRUCT { ?s ?p ?o } FROM <graph/alerts> { ?s ?p ?o }", Identifiers("Town").base))

    with housed(make_site(tmp_path), home, request) as fuseki:
        site, keeper = load_site(tmp_path), BoardKeeper()
        graph = AlertGraph(site, is_personal=False)
        followed = RemoteStore(outside_store(site)) if fuseki else EmbeddedStore(tmp_path / "a")
        with closing(followed), closing(EmbeddedStore(tmp_path / "b")) as whole:
            graph.follow({}, followed)
            monkeypatch.setattr(followed, "put", lambda *_: pytest.fail("the whole graph was written"))
            for _ in writes(tmp_path, 0, 30):
                graph.follow(keeper.current(site).whole.by_id, followed)
                load_alerts(site, whole)
                assert contents(followed) == contents(whole)
