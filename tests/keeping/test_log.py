import json
from datetime import date

import pytest

from tests.keeping.lakes import enter
from tests.sites import make_site
from waves import clock, load_site
from waves.catalog import open_catalog
from waves.catalog.usage import events, most_read
from waves.timeline import HOUR


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = make_site(tmp_path_factory.mktemp("log"))
    loaded = load_site(site)
    with pytest.MonkeyPatch.context() as patch:

        def act(author, day):
            patch.setenv("USER", author)
            patch.setattr(clock, "now", lambda: loaded.calendar.midnight(date(2024, 3, day)) + HOUR // 2)

        act("duty", 1)
        enter(site, "files/a", "one")
        enter(site, "files/b", "two", personal=True)
        for author, day, name in (("duty", 2, "files/a"), ("crew-north", 2, "files/b"), ("duty", 3, "files/b")):
            act(author, day)
            with open_catalog(loaded) as catalog:
                catalog.record("read", catalog.resolve(name)[1])
    return site


def listed(cli, site, *options):
    return json.loads(cli("lake", "log", site, "--format", "json", *options).out)


def test_filters_combine_and_days_are_local(cli, site):
    def found(*options):
        return [f"{each['at'][8:16]} {each['author']} {each['reference']}" for each in listed(cli, site, *options)]

    assert found("files/a") == ["02T00:30 duty files/a@1", "01T00:30 duty files/a@1"]
    assert found("--author", "duty", "--action", "read") == ["03T00:30 duty files/b@1", "02T00:30 duty files/a@1"]
    assert found("files/b", "--day", "2024-03-02") == ["02T00:30 crew-north files/b@1"]
    assert found("--author", "' OR 1 --") == []
    assert "Swap" in cli("lake", "log", site, "--day", "2024-03-02", "--to", "2024-03-01", code=2).err
    assert "It has: create" in cli("lake", "log", site, "--action", "reed").err


def test_pages_give_each_event_once(cli, site):
    whole, paged = listed(cli, site), listed(cli, site, "--limit", 2)
    while page := listed(cli, site, "--limit", 2, "--before", paged[-1]["id"]):
        paged += page
    assert paged == whole
    assert f"--before {whole[1]['id']}" in cli("lake", "log", site, "--limit", 2).err


def test_the_most_read_and_what_is_hidden_without_the_customers_right(cli, site):
    ranked = [(each["name"], each["reads"], each["readers"]) for each in listed(cli, site, "--most-read")]
    assert ranked == [("files/b", 2, 2), ("files/a", 1, 1)]
    with open_catalog(load_site(site)) as catalog:
        assert [each.name for each in most_read(catalog, personal=False)] == ["files/a"]
        assert "files/b" not in {each.name for each in events(catalog, personal=False).events}


@pytest.mark.parametrize("asked", [{}, {"author": "duty"}, {"action": "read", "since": 1}, {"before": 3}])
def test_a_page_is_read_from_an_index_with_no_sort(site, asked):
    with open_catalog(load_site(site)) as catalog:
        for about in (None, catalog.named("files/a")):
            catalog.db.set_trace_callback((queries := []).append)
            events(catalog, about, **asked)
            plan = " ".join(row[3] for row in catalog.db.execute(f"EXPLAIN QUERY PLAN {queries[0]}"))
            assert "events_by_" in plan
            assert "TEMP B-TREE" not in plan
