import json
import shutil
from importlib import import_module

import pytest

import waves
from tests.consoles import add_account
from tests.feeds.web import Web, item, rss
from tests.ingest.test_customers import site_with_a_customer
from tests.keeping.lakes import holders, spoil
from tests.receivers import Mailbox, recipient
from tests.recovery.deaths import firsts, run_apart
from tests.recovery.stored_sites import NEXT_DAY, flows
from tests.sites import TOWN, alerts, commits, deliver, make_site, run
from tests.stores import set_triplestore
from waves import clock
from waves.access.audit import list_changes
from waves.pause import using
from waves.recovery import back_up
from waves.schedule import Morning
from waves.timeline import HOUR

STATUS = "SELECT ?status { ?alert waves:status ?status }"


@pytest.fixture
def shelf(tmp_path):
    return tmp_path / "shelf"


def move_on(cli, site):
    deliver(site, flows().loc[NEXT_DAY], "next.csv")
    (site / "rules").mkdir()
    (site / "rules/.keep").touch()
    (site / "rules.waves").write_text("# Edited.\n")
    run(site, NEXT_DAY)
    cli("alert", site, alerts(site)[-1]["id"], "--status", "dismissed")


def state_of(site):
    return commits(site), alerts(site), (site / "rules.waves").read_text(), (site / "rules/.keep").exists()


def test_it_goes_back_and_can_be_undone(cli, furnished, shelf):
    then, graph = state_of(furnished), cli("sparql", furnished, STATUS).out
    back_up(furnished, shelf)
    move_on(cli, furnished)
    (furnished / "plan.txt").write_text("mine")
    since = state_of(furnished)
    assert cli("sparql", furnished, STATUS).out != graph

    cli("restore", furnished, shelf)
    assert (state_of(furnished), cli("sparql", furnished, STATUS).out) == (then, graph)
    assert (furnished / "plan.txt").exists() and (furnished / "inbox/next.csv").exists()
    with pytest.raises(waves.WavesError, match="has not been replayed"):
        Morning(waves.load_site(furnished), flows().index[-1].date()).report()

    cli("restore", furnished, furnished / "var/replaced")
    assert state_of(furnished) == since
    assert [each.action for each in list_changes(waves.load_site(furnished), 3).values()].count("waves restore") == 2


def test_nothing_changes_if_the_backup_is_altered_or_a_command_goes_on(cli, furnished, shelf, monkeypatch):
    backup = back_up(furnished, shelf)
    cli("alert", furnished, alerts(furnished)[-1]["id"], "--status", "repaired")
    before = state_of(furnished)
    monkeypatch.setattr(import_module("waves.recovery.restore"), "PATIENCE_S", 0.1)
    with using(furnished):
        assert "nothing was restored" in cli("restore", furnished, shelf, code=1).err
    spoil(backup.tree / "var/amendments.json")
    assert "amendments.json: it is missing or altered" in cli("restore", furnished, shelf, code=2).err
    assert state_of(furnished) == before
    assert not (furnished / "var/restoring").exists()


def test_a_copy_leaves_the_outside_triplestore_to_its_original(cli, tmp_path, shelf):
    with Web() as web:
        set_triplestore(site := make_site(tmp_path / "town"), f'url = "{web.put("/water", b"")}"')
        back_up(site, shelf)
        assert "is left alone" in cli("restore", tmp_path / "copy", shelf).err
        assert web.statuses("/water") == []


def test_access_that_comes_back_is_told_and_the_audit_log_is_kept(cli, furnished, shelf):
    back_up(furnished, shelf)
    cli("token", "revoke", furnished, 1)
    add_account(furnished, "viewer", name="newcomer")
    said = cli("restore", furnished, shelf).err
    assert "as they were then: newcomer." in said and "work again: 1." in said
    actions = [each.action for each in list_changes(waves.load_site(furnished), 10).values()]
    assert actions == ["waves restore", "waves token revoke", "waves token add", "waves user add"]


@pytest.mark.parametrize("witness", ["the site", pytest.param("a later backup", marks=pytest.mark.slow)])
def test_what_was_purged_since_does_not_come_back(cli, tmp_path, shelf, witness):
    site = site_with_a_customer(tmp_path / "town")
    (site / "inbox/odd.csv").write_text("Qwyjibo complains\n")
    (letter := tmp_path / "Zwyxkowski.txt").write_text("Zwyxkowski complains")
    run(site, "2024-01-02")
    cli("lake", "add", site, letter)
    first = back_up(site, shelf)
    words = "0.777", "Zwyxkowski", "Qwyjibo"
    assert all(holders(first.tree, word) for word in words)

    for file in site.glob("inbox/*"):
        file.unlink()
    cli("lake", "purge", site, "files/Zwyxkowski.txt")
    cli("lake", "purge", site, "inbox/odd.csv")
    (site / "site.toml").write_text("customer_retention_days = 3\n" + (site / "site.toml").read_text())
    run(site, "2024-01-08")
    left = {word: holders(site, word) for word in words}
    if witness == "a later backup":
        back_up(site, shelf)
        shutil.rmtree(site)
    assert "is purged again" in cli("restore", site, first.folder).err
    shutil.rmtree(site / "var/replaced")
    assert max(commits(site)) == "2024-01-02"
    assert not any(site.glob("var/lake/customers/*/*/*")) and not holders(site, "Zwyxkowski")
    for word in words:
        assert not [each for each in holders(site, word) - left[word] if not each.startswith("lake/results")]
    cli("lake", "verify", site)


@pytest.fixture
def mailing(tmp_path):
    with Mailbox() as box, Web() as web:
        yield make_site(tmp_path / "town", TOWN + box.settings + recipient("duty@example.org")), box, web


@pytest.mark.parametrize("is_lost", [False, True])
def test_a_message_that_waited_in_the_backup_is_not_sent_twice(cli, mailing, shelf, monkeypatch, is_lost):
    site, box, _ = mailing
    box.stop()
    cli("outbox", "test", site, code=1)
    back_up(site, shelf)
    box.start()
    cli("outbox", "retry", site)
    cli("outbox", "test", site)
    if is_lost:
        shutil.rmtree(site)
    assert ("held back: 1" in cli("restore", site, shelf).err) == is_lost
    now = clock.now
    monkeypatch.setattr(clock, "now", lambda: now() + HOUR)
    cli("outbox", "send", site)
    assert len(box.received) == 2
    listed = json.loads(cli("outbox", "list", site, "--format", "json").out)["messages"]
    assert [(each["id"], each["state"]) for each in listed] == (
        [(1, "failed")] if is_lost else [(2, "sent"), (1, "sent")]
    )


@pytest.mark.parametrize("is_lost", [False, True])
def test_a_subscriber_misses_no_item_and_has_none_twice_unless_the_feeds_are_lost(cli, mailing, shelf, is_lost):
    site, box, web = mailing

    def publish(*titles):
        return web.put("/news", rss(*(item(title, guid=title) for title in titles)))

    def poll(*titles):
        publish(*titles)
        cli("feeds", "run", "--once", "--site", site)

    script = f'CREATE FEED N AS RETURN "{publish()}"; SUBSCRIBE TO N OUTPUT EMAIL "duty@example.org"'
    cli("feeds", "add", script, "--site", site)
    poll("Anise")
    back_up(site, shelf)
    poll("Anise", "Basil")
    if is_lost:
        shutil.rmtree(site / "var/feeds")
    assert ("may be sent once more" in cli("restore", site, shelf).err) == is_lost
    poll("Anise", "Basil", "Chive")
    bodies = [mail.get_body(["plain"]).get_content() for mail in box.received]
    assert [sum(title in body for body in bodies) for title in ("Anise", "Basil", "Chive")] == [1, 1 + is_lost, 1]
    read = json.loads(cli("feeds", "read", "N", "--site", site, "--format", "json").out)["items"]
    assert sorted(each["title"] for each in read) == ["Anise", "Basil", "Chive"]


@pytest.mark.slow
def test_killed_at_any_step_it_leaves_the_old_site_or_the_new(cli, furnished, shelf, tmp_path):
    then = state_of(furnished)
    back_up(furnished, shelf)
    move_on(cli, furnished)
    since, outcomes = state_of(furnished), []
    steps, _ = run_apart(["restore", shutil.copytree(furnished, tmp_path / "whole"), shelf], within="site/swap.py")
    for place in firsts(steps):
        site = shutil.copytree(furnished, tmp_path / str(place))
        assert run_apart(["restore", site, shelf], place, within="site/swap.py")[1]
        outcomes.append([since, then].index(state_of(site)))
        cli("lake", "verify", site)
        if outcomes[-1]:
            assert state_of(*site.glob("var/replaced/*/site")) == since
    assert outcomes == [0] + [1] * (len(outcomes) - 1) and len(outcomes) > 8
