"""Scripts, run again and edited, through the command."""

import json
import re
import shlex
import shutil
import sqlite3
from dataclasses import replace

import pytest

from tests.feeds.desk import SHOUTING
from tests.feeds.web import item, rss
from tests.manual import examples
from tests.receivers import Hook
from waves.feeds.service import Actor, open_feeds

TO_FILE = 'SUBSCRIBE TO A OUTPUT FILE "a.rss" EVERY 1 DAY;'


def count(desk, table):
    with sqlite3.connect(desk.state / "feeds.sqlite") as db:
        return db.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def test_a_second_run_adds_only_what_is_new(desk):
    assert "Created feed A" in desk.run(f"CREATE FEED A AS RETURN {desk.serve('a', 'one')}; {TO_FILE}").err
    first = desk.listed("subscriptions")[0]["id"]
    desk.serve("a", "two")
    assert desk.run().err == "Sources polled: 1. New items: 1.\n"
    assert desk.written("a.rss") == ["one", "two"]
    assert [each["id"] for each in desk.listed("subscriptions")] == [first]


def test_paths_start_from_the_script(desk):
    (desk.folder / "in").mkdir()
    (desk.folder / "in/news.xml").write_bytes(rss(item("one")))
    desk.run(f'CREATE FEED A AS RETURN "news.xml"; {TO_FILE}', "in/script.roses")
    assert desk.written("in/a.rss") == ["one"]


def test_an_edit_redoes_the_results_from_history_and_from_what_is_held(desk):
    source = desk.serve("a", "red car", "red bus")
    desk.run(f'CREATE FEED B AS RETURN {source}[TITLE CONTAINS "red"]; CREATE FEED A AS RETURN B; {TO_FILE}')
    desk.serve("a", "blue car")
    desk.run()
    desk.run(f'CREATE FEED B AS RETURN {source}[TITLE CONTAINS "car"]; CREATE FEED A AS RETURN B; {TO_FILE}')
    assert desk.written("a.rss") == ["blue car", "red car"]


def test_what_leaves_a_script_is_dropped_unless_it_is_needed(desk):
    a, b = desk.serve("a", "one"), desk.serve("b", "two")
    desk.run(f"CREATE FEED A AS RETURN {a}; CREATE FEED B AS RETURN {b}; {TO_FILE}")
    desk.run("CREATE FEED C AS RETURN B;", "other.roses")
    told = desk.run(f"CREATE FEED D AS RETURN {b};").err
    assert "Dropped feed A\n" in told
    assert "Feed B has left the script, but stays" in told
    assert desk.listed("subscriptions") == []
    assert [count(desk, table) for table in ("results", "items", "polled_sources")] == [0, 0, 0]
    desk.run("")
    assert [each["name"] for each in desk.listed("list")] == ["B", "C", "D"]


def test_a_script_that_drops_can_run_twice(desk):
    desk.run(f"CREATE FEED A AS RETURN {desk.serve('a')}; CREATE FEED B AS RETURN A; CREATE FEED C AS RETURN 'c';")
    desk.run("DROP FEED A; DROP FEED B;", "drop.roses")
    assert "There is no feed A to drop" in desk.run(name="drop.roses").err
    assert "Did you mean" in desk.feeds("drop", "Cc", code=2).err


def test_unsubscribing(desk):
    desk.run(
        f"CREATE FEED A AS RETURN {desk.serve('a')}; {TO_FILE} SUBSCRIBE TO A OUTPUT READER SUBSCRIBE TO A OUTPUT URL"
    )
    desk.run('UNSUBSCRIBE FROM A OUTPUT FILE "./a.rss"', "less.roses")
    reader, url = desk.listed("subscriptions")
    desk.feeds("unsubscribe", reader["id"])
    assert desk.listed("subscriptions") == [url]
    desk.feeds("add", "UNSUBSCRIBE FROM A")
    assert desk.listed("graph")["nodes"] == []


@pytest.mark.parametrize(
    ("statement", "column", "cause"),
    [
        ("CREATE FEED X AS RETURN Sprot", 25, 'no publication or source is called Sprot. Did you mean "Sport"?'),
        ("CREATE FEED X AS RETURN", 24, "ends too early"),
        ("CREATE FEED X AS RETURN Y; CREATE FEED Y AS RETURN X", None, "cannot read itself"),
        ("CREATE FEED New AS RETURN Sport", 1, "already defined on line 1"),
        ("DROP FEED Sport", 1, "Sport is read by New"),
        ("DROP SOURCE Sport", 1, "Write DROP FEED Sport"),
        ("SUBSCRIBE TO Nothing OUTPUT READER", 1, "called Nothing"),
        ('SUBSCRIBE TO New APPLY "none.xsl" OUTPUT FILE "n.rss"', 1, "none.xsl: cannot be read"),
        ('CREATE MATERIALIZED FEED X AS RETURN New APPLY "none.xsl"', 1, "none.xsl: cannot be read"),
        ('SUBSCRIBE TO New OUTPUT FILE "x"; SUBSCRIBE TO Sport OUTPUT FILE "x"', 35, "file"),
        (
            'CREATE SOURCE X AS "x.xml"; SUBSCRIBE TO New OUTPUT FILE "./x.xml"',
            29,
            "is a source, and would be overwritten",
        ),
        ('CREATE FEED X AS RETURN "ftp://127.0.0.1/x"', 25, "http or https"),
        ('CREATE FEED X AS RETURN "waves:weather"', 25, "no source waves:weather"),
        ('CREATE FEED X AS RETURN collection("categorie:sport")', 25, 'Did you mean "category"?'),
        ('CREATE FEED X AS RETURN collection("sport OR")', 25, "lacks a word"),
        ('CREATE SOURCE X AS JSON "x.json" WITH titel = "name"', 1, "Did you mean title?"),
    ],
)
def test_a_mistake_has_its_place_and_changes_nothing(desk, statement, column, cause):
    desk.feeds("add", 'CREATE FEED Sport AS RETURN "sport.xml"')
    told = desk.run(f"CREATE FEED New AS RETURN Sport;\n{statement}", code=2).err
    assert told.startswith(f"{desk.folder}/script.roses, line 2, column {column or ''}")
    assert cause in told
    assert [each["name"] for each in desk.listed("list")] == ["Sport"]


@pytest.mark.parametrize("stream", ["F{n}", "F{n} | F{n}"])
def test_a_tower_of_publications_is_refused(desk, stream):
    tower = (f"CREATE FEED F{n + 1} AS RETURN {stream.format(n=n)};" for n in range(200))
    assert "at most 100,000 operators" in desk.run('CREATE FEED F0 AS RETURN "a";' + "\n".join(tower), code=2).err


def test_check_changes_nothing(desk):
    desk.feeds("add", 'CREATE FEED A AS RETURN "a.xml"')
    assert re.search(r"feed +A +replaced", desk.feeds("check", 'CREATE FEED A AS RETURN "b.xml"').out)
    assert desk.feeds("show", "A").out == 'CREATE FEED A AS RETURN "a.xml";\n'
    assert "is valid" in desk.cli("feeds", "check", 'CREATE FEED A AS RETURN "b.xml"').out


def test_a_failed_source_is_told_and_the_others_go_on(desk):
    told = desk.run(f'CREATE FEED A AS RETURN "{desk.web.url}/gone" | {desk.serve("a", "one")}; {TO_FILE}').err
    assert re.search(r"/gone: .*404", told)
    assert desk.written("a.rss") == ["one"]
    assert [each["status"] for each in desk.listed("sources")] == ["ok", "failing"]


def test_an_output_that_cannot_be_written_fails_the_pass(desk):
    desk.run(f"CREATE FEED A AS RETURN {desk.serve('a', 'one')}; {TO_FILE.replace('a.rss', 'out/a.rss')}")
    (desk.folder / "out").rename(desk.folder / "moved")
    (desk.folder / "out").touch()
    assert "cannot be written" in desk.feeds("run", "--once", code=1).err


def test_with_no_subscriber_nothing_is_polled_until_it_is_read(desk):
    assert "SUBSCRIBE TO" in desk.run(f"CREATE FEED A AS RETURN {desk.serve('a', 'one')};").err
    assert (desk.titles("A"), desk.web.requests) == ([], [])
    assert desk.titles("A", "--fetch") == ["one"]
    desk.run(TO_FILE, "late.roses")
    assert (desk.written("a.rss"), desk.web.statuses("/a")) == (["one"], [200, 304])


def test_an_item_comes_once_though_a_second_source_brings_it_later(desk):
    article = item("Frost tonight", guid="https://example.org/1", link="https://example.org/1")
    desk.web.put("/a", rss(article))
    desk.run(f'CREATE FEED A AS RETURN "{desk.web.url}/a" | {desk.serve("b")}; {TO_FILE}')
    desk.web.put("/b", rss(article))
    desk.run()
    assert desk.written("a.rss") == ["Frost tonight"]


def test_a_window_survives_a_restart_and_goes_with_its_join(desk):
    news, works = desk.serve("news"), desk.serve("works", "Works in Mill Lane")
    desk.run(f"CREATE FEED A AS RETURN {news} JOIN WITH {works} LAST 2 ITEMS ON TITLE SIMILAR WINDOW.TITLE; {TO_FILE}")
    desk.serve("works", "Fair on the green")
    desk.run()
    desk.serve("news", "Works in Mill Lane again", "Rain")
    desk.run()
    assert re.search(r"again\n  \+ \S+  Works in Mill Lane\n$", desk.feeds("read", "A").out)
    assert "window LAST 2 ITEMS  (2 held)" in desk.feeds("graph").out
    desk.run(f"CREATE FEED A AS RETURN {news}; {TO_FILE}")
    assert [count(desk, table) for table in ("windows", "annotations", "items")] == [0, 0, 2]


def test_a_collection_learns_from_polls_and_follows_new_sources(desk):
    cinema, sport = desk.serve("c", "film", category="Cinéma"), desk.serve("s", "match", title="Sport")
    desk.run(
        f'CREATE SOURCE C AS {cinema} CREATE SOURCE S AS {sport} CREATE FEED A AS RETURN collection("cinema") {TO_FILE}'
    )
    assert desk.written("a.rss") == ["film"]
    desk.run(f'CREATE SOURCE M AS {desk.serve("m", "short")} WITH tag = "cinema"', "more.roses")
    assert desk.written("a.rss") == ["film", "short"]
    assert desk.web.statuses("/s") == [200]


@pytest.mark.parametrize(
    ("search", "names"),
    [
        ("monde", "M"),
        ("mond", ""),
        ("lang:fr", "M Q"),
        ("category = 'arts et cinéma' AND language=FR", "M"),
        ("tag:sport OR title:times", "Q T"),
        ("lang:fr -sport", "M"),
        ("NOT lang:fr", "T"),
        ("xml", ""),
        ("address:q.xml", "Q"),
    ],
)
def test_searches(desk, search, names):
    script = """CREATE SOURCE M AS "m.xml" WITH title = "Le Monde", language = "fr-FR", category = "Arts et Cinema"
                CREATE SOURCE Q AS "q.xml" WITH language = "fr", tag = "Sport"
                CREATE SOURCE T AS "t.xml" WITH title = "The Times" """
    desk.feeds("add", script)
    assert [each["name"] for each in desk.listed("sources", search)] == names.split()


def test_a_materialised_publication_needs_no_subscriber_and_others_read_its_transformed_items(desk):
    (desk.folder / "s.xsl").write_text(SHOUTING)
    materialised = f'CREATE MATERIALIZED FEED M AS RETURN {desk.serve("m", "one")} APPLY "s.xsl";'
    desk.run(materialised)
    assert desk.titles("M") == ["one flash"]
    desk.serve("m", "two")
    probe = desk.serve("p", "one flash", "two flash", "two")
    desk.run(f"{materialised} CREATE FEED A AS RETURN {probe} JOIN WITH M LAST 1 DAY ON TITLE = WINDOW.TITLE {TO_FILE}")
    assert desk.written("a.rss") == ["one flash", "two flash"]
    assert "source M" in desk.feeds("graph").out
    (desk.folder / "s.xsl").write_text(SHOUTING.replace(" flash", ""))
    desk.run()
    assert (desk.titles("M"), desk.written("a.rss")) == (["two"], ["two"])


def test_a_stylesheet_that_fails_stops_nothing_else_and_catches_up(desk):
    failing = SHOUTING.replace("<title>", '<title><xsl:message terminate="yes">no</xsl:message>')
    (desk.folder / "s.xsl").write_text(failing)
    source = desk.serve("m", "one")
    told = desk.run(
        f'CREATE MATERIALIZED FEED M AS RETURN {source} APPLY "s.xsl" CREATE FEED A AS RETURN {source} {TO_FILE}'
    )
    assert "M leaves out 1 items" in told.err
    assert desk.written("a.rss") == ["one"]
    (desk.folder / "s.xsl").write_text(SHOUTING)
    desk.run()
    assert desk.titles("M") == ["one flash"]


def test_wrappers_on_one_address_are_two_sources(desk):
    (desk.folder / "d.json").write_text(json.dumps([{"id": 1, "en": "frost", "fr": "gel"}]))
    sources = (f'CREATE SOURCE {key} AS JSON "d.json" WITH title = "{key}", tag = "ice";' for key in ("en", "fr"))
    desk.run(f"{''.join(sources)} SUBSCRIBE TO en OUTPUT READER; SUBSCRIBE TO fr OUTPUT READER;")
    assert (desk.titles("en"), desk.titles("fr")) == (["frost"], ["gel"])


def test_storage_follows_the_settings_and_not_the_history(desk):
    desk.settle("keep = 3\nremember = 4\n[outputs]\nitems = 2")
    desk.run(f"CREATE FEED A AS RETURN {desk.serve('a')}; {TO_FILE}")
    for turn in range(8):
        desk.serve("a", *(f"n{turn} x{n}" for n in range(5)))
        desk.feeds("run", "--once")
    assert count(desk, "items") == 3
    assert count(desk, "results") <= 14
    assert all(title.startswith("n7") for title in desk.titles("A"))


def test_opml_goes_in_and_comes_out(desk):
    feed = f'<outline text="L\'Équipe &quot;1&quot;" xmlUrl={desk.serve("s", "match")}/>'
    others = '<outline text="20 minutes" xmlUrl="m.xml"/><outline text="Old" xmlUrl="gopher://127.0.0.1/"/>'
    (desk.folder / "in.opml").write_text(f'<opml><body><outline text="Sport">{feed}</outline>{others}</body></opml>')
    first = desk.feeds("import", desk.folder / "in.opml")
    assert (first.out, first.err[:12]) == ("New sources: 2. Already there: 0. Left out: 1.\n", "Left out Old")
    assert [each["name"] for each in desk.listed("list")] == ["LÉquipe1", "Source20Minutes"]
    (desk.folder / "out.opml").write_text(desk.feeds("export").out)
    assert desk.feeds("import", desk.folder / "out.opml").out.startswith("New sources: 0. Already there: 2.")
    desk.run(f'CREATE FEED A AS RETURN collection("category:sport") {TO_FILE}')
    assert desk.written("a.rss") == ["match"]


def test_settings_lie_over_the_file(desk):
    desk.settle("threads = 3")
    desk.feeds("settings", "strategy=oldest", "threads=2", "period=5min")
    assert desk.listed("graph") == {"nodes": [], "strategy": "oldest", "threads": 2}
    assert re.search(r"threads +3 *\n(.*\n)*period +5 minutes +here", desk.feeds("settings", "threads=").out)
    assert "threads: must" in desk.feeds("settings", "threads=0", code=2).err
    assert "cannot be set here" in desk.feeds("settings", "allow_files=true", code=2).err
    desk.settle("\nthreds = 3")
    assert 'feeds.toml, line 2: threds: unknown key. Did you mean "threads"?' in desk.feeds("list", code=2).err


def test_a_site_has_its_own_state_and_settings(desk):
    settings = 'name = "Town"\ntimezone = "UTC"\n[feeds]\nstrategy = "{}"'
    (desk.folder / "site.toml").write_text(settings.format("oldest"))
    desk.cli("feeds", "add", 'CREATE FEED A AS RETURN "a.xml"', "--site", desk.folder)
    assert '"oldest"' in desk.cli("feeds", "graph", "--format", "json", "--state", desk.folder / "var/feeds").out
    assert "--site" in desk.cli("feeds", "list", "--state", desk.folder, code=2).err
    (desk.folder / "site.toml").write_text(settings.format("newest"))
    assert "site.toml, line 4: feeds.strategy" in desk.cli("feeds", "list", "--site", desk.folder, code=2).err
    assert "feeds.strategy" in desk.cli("check", desk.folder, code=2).err


def test_a_wrong_place_is_told_and_makes_no_folder(desk):
    assert "no feeds here" in desk.feeds("list", code=2).err
    assert "cannot be read" in desk.run(code=2).err
    desk.run("CREATE FEAD", code=2)
    assert not desk.state.exists()
    desk.state.touch()
    assert "cannot hold" in desk.run("", code=2).err


def test_the_manual(desk, monkeypatch):
    monkeypatch.chdir(desk.folder)
    desk.serve("culture.xml", "Cannes opens", "Rain")
    desk.serve("films.atom", "A film")
    desk.settle(examples("docs/reference/feeds.md", "toml")[0].replace("http://127.0.0.1:8000", desk.web.url))
    (desk.folder / "news.roses").write_text(examples("docs/reference/feeds.md", "roses")[0])
    for line in examples("docs/reference/feeds.md", "sh")[0].splitlines():
        printed = desk.cli(*shlex.split(line, comments=True)[1:]).out
    assert desk.written("cannes.rss") == ["A film", "Cannes opens"]
    assert printed == examples("docs/reference/feeds.md", "text")[0].replace("https://news.example.org", desk.web.url)
    assert desk.feeds("graph", "--format", "dot").out.count(" -> ") == 4


def test_a_feed_with_no_dates_keeps_its_order(desk):
    titles = [f"number {n}" for n in range(9)]
    desk.run(f"CREATE FEED A AS RETURN {desk.serve('a', *titles)}; CREATE FEED B AS RETURN A; {TO_FILE}")
    assert re.findall(r"<title>(number \d)", (desk.folder / "a.rss").read_text()) == titles
    assert re.findall(r"number \d", desk.feeds("read", "B").out) == titles


def test_a_pass_in_which_every_source_fails_has_failed_and_loses_nothing(desk):
    desk.run(f'CREATE FEED A AS RETURN {desk.serve("a", "one")} | "absent.xml"; SUBSCRIBE TO A OUTPUT FILE "a.rss"')
    desk.web.put("/a", b"", status=500)
    told = desk.run(code=1).err
    assert "answers 500" in told and "No source could be read" in told
    assert desk.written("a.rss") == ["one"]


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
def test_a_folder_that_is_moved_goes_on_and_writes_nothing_where_it_was(desk, move):
    old, new = (replace(desk, folder=desk.folder / name) for name in ("old", "new"))
    old.folder.mkdir()
    (old.folder / "local.xml").write_bytes(rss(item("local")))
    old.run(f'CREATE FEED A AS RETURN {desk.serve("a", "one")} | "local.xml"; SUBSCRIBE TO A OUTPUT FILE "a.rss"')
    move(old.folder, new.folder)
    desk.serve("a", "two")
    assert "Created" not in new.run().err
    assert new.written("a.rss") == ["local", "one", "two"]
    assert "two" not in old.written("a.rss") and len(new.listed("subscriptions")) == 1


def test_a_state_that_is_moved_alone_keeps_its_scripts_and_takes_its_users_files(desk):
    desk.settle("allow_private = true")
    desk.run(f'CREATE FEED A AS RETURN {desk.serve("a", "one")}; SUBSCRIBE TO A OUTPUT FILE "a.rss"')
    with open_feeds(desk.state) as feeds:
        feeds.run_script(Actor("duty", is_admin=True), 'SUBSCRIBE TO A OUTPUT FILE "mine.rss"')
    desk.serve("a", "two")
    desk.cli("feeds", "run", "--once", "--state", shutil.move(desk.state, desk.folder / "far" / "away"))
    assert desk.written("a.rss") == desk.written("far/away/outputs/duty/mine.rss") == ["one", "two"]
    assert not desk.state.exists()


def test_a_subscription_tells_of_its_unsent_message_and_hides_its_token(desk):
    with Hook() as hook:
        hook.answers.append((500, {}))
        desk.run(f'CREATE FEED A AS RETURN {desk.serve("a", "one")} SUBSCRIBE TO A OUTPUT WEBHOOK "{hook.url}?token=a"')
        (row,) = desk.listed("subscriptions")
        assert row["to"].endswith("?token=***") and "message 1 is not sent: the webhook answers 500" in row["error"]
        desk.cli("outbox", "retry", desk.state)
        desk.run()
        assert not desk.listed("subscriptions")[0]["error"]
