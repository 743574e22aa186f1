"""Several users on one state, as the console has them."""

from contextlib import nullcontext

import pytest

from tests.feeds.web import item, rss
from waves.errors import InputError
from waves.feeds.formats import Document
from waves.feeds.items import Entry
from waves.feeds.service import COMMAND, Actor, Forbidden, Unknown, open_feeds

FIRST, SECOND, ADMIN = Actor("first"), Actor("second"), Actor("admin", is_admin=True)


@pytest.fixture
def feeds(desk):
    desk.settle("allow_private = true")
    with open_feeds(desk.state) as opened:
        source = desk.serve("a", "one", "two", "three", title="Cinema")
        opened.run_script(FIRST, f"CREATE FEED A AS RETURN {source}; SUBSCRIBE TO A OUTPUT READER")
        yield opened


def test_a_publication_is_private_until_it_is_shared(feeds):
    feeds.run_script(SECOND, 'CREATE FEED All AS RETURN collection("cinema"); SUBSCRIBE TO All OUTPUT READER')
    feeds.run_once()
    for attempt in ("CREATE FEED B AS RETURN A", "SUBSCRIBE TO A OUTPUT URL", "DROP FEED A"):
        with pytest.raises(InputError, match="no publication or source is called A"):
            feeds.run_script(SECOND, attempt)
    with pytest.raises(Unknown):
        feeds.read(SECOND, "A")
    with pytest.raises(Unknown):
        feeds.unsubscribe(SECOND, feeds.subscriptions(FIRST)[0].id)
    assert feeds.sources(SECOND) == feeds.read(SECOND, "All").results == feeds.publications(SECOND, "first") == []
    assert "source" not in {node.kind for node in feeds.drawing(SECOND).nodes}
    assert b"xmlUrl" not in feeds.export_opml(SECOND)
    assert len(feeds.subscriptions(ADMIN)) == 2

    feeds.share(FIRST, "A")
    feeds.run_once()
    assert [each.name for each in feeds.publications(SECOND, "FIRST retu")] == ["A"]
    assert len(feeds.read(SECOND, "All").results) == 3


def test_only_its_owner_changes_it_and_not_from_under_its_users(feeds):
    feeds.share(FIRST, "A")
    feeds.run_script(SECOND, "CREATE FEED Secret AS RETURN A; SUBSCRIBE TO A OUTPUT READER")
    for attempt in (
        lambda: feeds.drop(SECOND, "A"),
        lambda: feeds.share(SECOND, "A", False),
        lambda: feeds.run_script(SECOND, "CREATE FEED A AS RETURN Secret"),
        lambda: feeds.configure(SECOND, {"threads": 2}),
        lambda: feeds.drop(FIRST, "A"),
    ):
        with pytest.raises(Forbidden):
            attempt()
    with pytest.raises(InputError, match="still used by second"):
        feeds.share(FIRST, "A", False)
    feeds.run_script(SECOND, "UNSUBSCRIBE FROM A")
    with pytest.raises(InputError, match=r"^A is read by a publication of second"):
        feeds.drop(FIRST, "A")
    feeds.drop(ADMIN, "Secret")
    assert [(each.action, each.kind) for each in feeds.drop(FIRST, "A")] == [
        ("dropped", "feed"),
        ("dropped", "subscription"),
    ]


@pytest.mark.parametrize("name", ["A", "Unsubscribed"])
def test_pages(feeds, name):
    feeds.run_script(FIRST, "CREATE FEED Unsubscribed AS RETURN A")
    feeds.run_once()
    first = feeds.read(FIRST, name, 2)
    last = feeds.read(FIRST, name, 2, first.before)
    assert (len(first.results), last.before, last.is_preview) == (2, None, name != "A")
    assert first.results + last.results == feeds.read(FIRST, name).results


def test_naming_the_commands_private_source_does_not_read_it(desk, feeds):
    feeds.configure(ADMIN, {"allow_private": False})
    feeds.run_script(COMMAND, f'CREATE FEED B AS RETURN "{desk.web.url}/a"; SUBSCRIBE TO B OUTPUT READER')
    feeds.run_once()
    assert (len(feeds.read(COMMAND, "B").results), feeds.read(FIRST, "A").results) == (3, [])
    assert "private address" in feeds.sources(FIRST)[0].health.error
    assert desk.web.statuses("/a") == [200]
    feeds.share(COMMAND, "B")
    feeds.run_script(FIRST, "CREATE FEED C AS RETURN B")
    assert len(feeds.read(FIRST, "C").results) == 3


def test_the_console_names_no_file_even_for_an_admin(desk, feeds):
    (file := desk.folder / "own.xml").touch()
    for statement in (
        f'CREATE FEED B AS RETURN "{file}"',
        f'CREATE SOURCE B AS SQL "sqlite:///{file}" WITH query = "SELECT 1"',
    ):
        with pytest.raises(InputError, match="files and databases cannot be read"):
            feeds.run_script(ADMIN, statement)
    with pytest.raises(InputError, match="no stylesheet"):
        feeds.run_script(ADMIN, f'CREATE MATERIALIZED FEED B AS RETURN A APPLY "{file}"')
    assert len(feeds.import_opml(ADMIN, f'<opml><outline xmlUrl="{file}"/></opml>'.encode(), "list").refused) == 1


def test_a_built_in_source_is_anyones(desk):
    with open_feeds(desk.state, wrappers={"waves:news": lambda _: Document(entries=(Entry("1", "one"),))}) as feeds:
        feeds.run_script(FIRST, 'CREATE FEED A AS RETURN "waves:news"')
        feeds.refresh(FIRST, "A")
        assert [each.item.entry.title for each in feeds.read(FIRST, "A").results] == ["one"]


def test_sharing_gives_away_no_secret(desk, feeds):
    address = desk.web.url.replace("//", "//user:sesame@") + "/a?api_key=sesame"
    script = f"""CREATE SOURCE S AS "{address}" -- it's paid for
                 WITH HEADER = 'X-Key: sesame', tag = "kept" """
    feeds.run_script(COMMAND, script)
    feeds.share(COMMAND, "S")
    feeds.run_script(SECOND, "SUBSCRIBE TO S OUTPUT READER")
    feeds.run_once()
    shown = feeds.publications(SECOND), feeds.sources(SECOND), feeds.drawing(SECOND), feeds.export_opml(SECOND)
    assert "sesame" not in repr((shown, feeds.read(SECOND, "S")))
    assert feeds.publication(SECOND, "S").text.endswith('''=***" -- it's paid for
                 WITH header = "***", tag = "kept"''')
    assert (feeds.publications(SECOND, "sesame"), len(feeds.publications(COMMAND, "sesame"))) == ([], 1)


def test_a_collection_does_not_get_round_the_filter_on_a_private_source(desk, feeds):
    feeds.run_script(COMMAND, f'CREATE MATERIALIZED FEED B AS RETURN "{desk.web.url}/a"[TITLE = "one"]')
    feeds.share(COMMAND, "B")
    feeds.run_script(SECOND, 'CREATE FEED All AS RETURN collection("cinema")')
    feeds.run_once()
    assert (len(feeds.read(SECOND, "B").results), feeds.read(SECOND, "All").results) == (1, [])


@pytest.mark.parametrize("has_runner", [False, True])
def test_only_the_command_has_a_source_polled_again_at_once(desk, feeds, has_runner):
    feeds.refresh(FIRST, "A")
    with desk.running() if has_runner else nullcontext():
        feeds.run_script(FIRST, f"CREATE FEED B AS RETURN A | {desk.serve('b', 'four')}")
        feeds.refresh(FIRST, "B")
        assert (desk.web.statuses("/a"), desk.web.statuses("/b")) == ([200], [200])
        feeds.refresh(COMMAND, "A")
        assert desk.web.statuses("/a") == [200, 304]


def test_a_token_shows_neither_in_an_address_nor_in_a_relative_link(desk, feeds):
    address = desk.web.put("/b", rss(item("one", link="#more"))).replace("//", "//sesame@")
    feeds.run_script(COMMAND, f'CREATE SOURCE S AS "{address}?auth=sesame"')
    feeds.share(COMMAND, "S")
    feeds.refresh(SECOND, "S")
    page = feeds.read(SECOND, "S")
    assert page.results[0].item.entry.link == f"{desk.web.url}/b#more"
    assert "sesame" not in repr((page, feeds.publications(SECOND), feeds.sources(SECOND)))
