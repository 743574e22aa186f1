"""The site's side of the feeds: its alerts as a source, their context, and the catalog."""

import io
import json
import shlex
import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from threading import Event

import pypdf
import pytest

import waves
from tests.consoles import open_console
from tests.feeds.desk import SHOUTING, until
from tests.feeds.web import Web, item, rss
from tests.manual import examples
from tests.receivers import Mailbox, attachment, recipient, text
from tests.sites import alerts, commits, deliver, make_site, run, text_of, town_flows
from waves.background import in_background
from waves.care.checks import feeds as checks
from waves.care.doctor import examine
from waves.feeds.service import COMMAND, Actor, open_feeds
from waves.report import context as morning_context
from waves.report import report_page
from waves.schedule import Morning
from waves.serving.context import context_of, context_path
from waves.serving.journal import open_journal
from waves.timeline import HOUR

PAGE = "docs/reference/feed-context.md"
DAY = date(2024, 1, 20)
SENSORS = """
[sensors]
F1 = { measures = "flow", unit = "m3/h" }
F2 = { measures = "flow", unit = "m3/h" }
C7 = { measures = "volume", unit = "m3", customer = true }
"""
SECTORS = examples(PAGE, "toml")[0]
ALERTS_FIRST = 'CREATE FEED Near AS RETURN "waves:alerts" JOIN WITH {} LAST 1 WEEK ON WINDOW.ITEM CONTAINS PLACE;'
ALERTS_HELD = 'CREATE FEED Near AS RETURN {} JOIN WITH "waves:alerts" LAST 1 WEEK ON ITEM CONTAINS WINDOW.PLACE;'
READER = "SUBSCRIBE TO Near OUTPUT READER;"
ANN = Actor("ann")


def dated(title, day, **elements):
    link = f"https://city.example/{len(title)}-{day}"
    return item(title, **{"guid": title, "link": link, "pubDate": f"{day}T12:00:00Z"} | elements)


@dataclass
class Town:
    folder: Path
    web: Web
    cli: object

    @property
    def site(self):
        return waves.load_site(self.folder)

    @property
    def burst(self):
        with open_journal(self.site) as journal:
            return next(each for each in journal.alerts() if each.alert.kind == "burst")

    def settle(self, more="", sectors=SECTORS, head=""):
        make_site(self.folder, f'{SENSORS}{sectors}[schedule]\nengine = "duckdb"\n{more}', head)

    def serve(self, *items, name="works", title="Works"):
        return '"' + self.web.put(f"/{name}", rss(*items, title=title)) + '"'

    def feeds(self, *arguments, code=0):
        return self.cli("feeds", *arguments, "--site", self.folder, code=code)

    def opened(self):
        return open_feeds(self.site.feeds_state, self.site)

    def read(self, name):
        with self.opened() as feeds:
            return [each.item.entry for each in feeds.read(COMMAND, name).results]

    def save(self, published):
        with open_journal(self.site) as journal, journal.transaction():
            journal.save([published])

    def joined(self, alert=None):
        alert = alert or self.burst.id
        return [each.title for each in context_of(self.site, [alert]).get(alert, ())]

    @contextmanager
    def running(self):
        stop, ready = Event(), Event()

        def serve():
            with self.opened() as feeds:
                feeds.run(stop, ready.set)

        runner = in_background(serve)
        try:
            until(lambda: ready.is_set() or runner.done())
            yield
        finally:
            stop.set()
            runner.result(30)


@pytest.fixture(scope="module")
def mornings(tmp_path_factory):
    """The site on the eve of a burst in North, and after it. A customer's tap has been running for a week."""
    eve = tmp_path_factory.mktemp("eve")
    Town(eve, None, None).settle()
    table = town_flows(burst="2024-01-20 03:00")
    table["C7"] = 0.03 * (table.index.hour > 6) + 0.05 * (table.index >= "2024-01-14")
    deliver(eve, table)
    run(eve, "2024-01-19")
    after = shutil.copytree(eve, tmp_path_factory.mktemp("after"), dirs_exist_ok=True)
    run(after, "2024-01-20")
    return eve, after


@pytest.fixture
def web():
    with Web() as server:
        yield server


@pytest.fixture
def eve(mornings, tmp_path, web, cli):
    return Town(shutil.copytree(mornings[0], tmp_path / "riverside"), web, cli)


@pytest.fixture
def town(mornings, tmp_path, web, cli):
    return Town(shutil.copytree(mornings[1], tmp_path / "riverside"), web, cli)


def test_the_manuals_example(eve, web, cli, monkeypatch):
    monkeypatch.chdir(eve.folder.parent)
    works = dated("Mill Lane closed for resurfacing", "2024-01-15"), dated("Quay Street narrowed", "2024-01-18")
    eve.serve(*works, name="works.rss", title="City road works")
    weather = ("Severe frost tonight", "2024-01-19"), ("Gales", "2024-01-19"), ("Light frost", "2024-01-12")
    home = eve.serve(*(dated(*each) for each in weather), name="warnings.atom", title="Weather warnings")
    home = home.strip('"').removesuffix("warnings.atom")
    eve.settle(f'[feeds.mirrors]\n"https://city.example/" = "{home}"\n"https://weather.example/" = "{home}"\n')
    Path("context.roses").write_text(examples(PAGE, "roses")[0])

    first, _, catalog = examples(PAGE, "sh")
    for arguments in (shlex.split(line)[1:] for line in first.splitlines()):
        cli(*arguments, *(["--engine", "duckdb"] if arguments[0] == "run" else []))
    report = text_of(report_page(eve.site, DAY))
    assert all(line in report for line in examples(PAGE, "text")[0].splitlines())
    assert not any(word in report for word in ("Quay", "Gales", "Light frost"))

    host = home.removeprefix("http://").replace(":", "-")
    printed = [cli(*shlex.split(line.replace("city.example/", host))[1:]).out for line in catalog.splitlines()]
    assert "works.rss" in printed[0] and "warnings" not in printed[0]
    assert sorted(each.title[:4] for each in eve.read("Leaks") if each.link.startswith("https")) == ["Mill", "Quay"]


def test_an_alert_is_one_item_for_good_and_a_customers_is_none(town):
    assert {each["kind"] for each in alerts(town.folder)} == {"burst", "customer_leak"}
    town.settle(head='language = "fr"')
    town.feeds("run", f'CREATE FEED Near AS RETURN "waves:alerts"; {READER}', "--once")
    [entry], burst = town.read("Near"), town.burst
    assert (entry.title, entry.categories, entry.language) == ("Casse dans le secteur North", ("burst",), "fr")
    assert (entry.places, entry.published) == (("North", "Mill Lane", "Station Road"), burst.alert.started_at)
    assert entry.link.endswith(f"/alerts/{burst.id}")

    town.settle('[console]\nurl = "https://waves.example"')
    town.save(
        replace(burst, alert=replace(burst.alert, kind="leak", flow_m3h=3, started_at=burst.alert.started_at - HOUR))
    )
    for name, sensor, verdict in (
        ("A-1", "F2", "provisional"),
        ("A-2", "C7", "provisional"),
        ("A-3", "F1", "retracted"),
    ):
        fault = replace(burst.alert, kind="sensor_fault", sector=None, sensor=sensor, evidence=None)
        town.save(replace(burst, id=name, alert=fault, layer="speed", verdict=verdict))
    town.feeds("run", "--once")
    assert {each.id: each.places[-1] for each in town.read("Near")} == {burst.id: "Station Road", "A-1": "Quay Street"}
    assert len(town.read("Near")) == 2
    assert b"customer" not in (town.site.feeds_state / "feeds.sqlite").read_bytes()


def test_with_no_site_the_source_is_refused(desk):
    assert "run with --site" in desk.run('CREATE FEED A AS RETURN "waves:alerts";', code=2).err


def test_places_redo_no_day_and_a_site_with_no_feeds_imports_none(town):
    before = commits(town.folder)
    town.settle(sectors=SECTORS.replace("Mill Lane", "Miller's Way"))
    assert town.site.version(DAY) == waves.load_site(make_site(town.folder / "bare", SENSORS + SECTORS)).version(DAY)
    shutil.rmtree(town.folder / "bare")
    code = (
        "import sys, waves, datetime; site = waves.load_site(sys.argv[1]);"
        "waves.run(site, datetime.date(2024, 1, 20), engine='duckdb');"
        "assert 'waves.feeds' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, town.folder], check=True)
    assert {day: each for day, each in commits(town.folder).items() if day < str(DAY)}.items() <= before.items()
    assert not context_path(town.site).exists() and not town.site.feeds_state.exists()


@pytest.mark.parametrize("script", [ALERTS_FIRST, ALERTS_HELD])
def test_either_side_and_either_order(town, script):
    burst = replace(town.burst, recorded_at=town.burst.alert.detected_at)
    town.save(replace(burst, verdict="retracted"))
    works = town.serve(dated("Digging in Mill Lane", "2024-01-17"), dated("Mill Lane long ago", "2024-01-05"))
    town.feeds("run", script.format(works) + READER, "--once")
    town.serve(dated("Elsewhere", "2024-01-19"))
    town.feeds("run", "--once")

    town.save(burst)
    town.feeds("run", "--once")
    assert town.joined() == ["Digging in Mill Lane"]
    town.serve(dated("Station Road flooded", "2024-01-20"), dated("Station Road in spring", "2024-03-01"))
    town.feeds("run", "--once")
    assert town.joined() == ["Station Road flooded", "Digging in Mill Lane"]

    town.settle(sectors=SECTORS.replace("Mill Lane", "Miller's Way"))
    town.feeds("context")
    assert town.joined() == ["Station Road flooded"]
    town.feeds("drop", "Near")
    assert town.joined() == []


def test_only_what_speaks_for_the_site_counts(town):
    town.settle("[feeds]\nallow_private = true")
    with town.opened() as feeds:
        feeds.run_script(ANN, ALERTS_FIRST.format(town.serve(dated("Mill Lane", "2024-01-19"))) + READER)
        feeds.run_once()
        assert feeds.read(ANN, "Near").results and town.joined() == []
        assert "Near" not in town.cli("lake", "search", town.folder, "--where", "kind=publication").out
        feeds.share(ANN, "Near")
        feeds.join_alerts()
        assert town.joined() == ["Mill Lane"]
        assert "feeds/publications/Near" in town.cli("lake", "search", town.folder, "JOIN WEEK").out
        feeds.share(ANN, "Near", False)
    assert town.joined() == []
    assert "Near" not in town.cli("lake", "search", town.folder, "JOIN WEEK", "--earlier").out
    assert "WEEK" not in town.cli("lake", "show", town.folder, "feeds/publications/Near@1").out


def test_through_a_stylesheet_and_a_window_of_items(town):
    (sheet := town.folder / "shout.xsl").write_text(SHOUTING)
    works = town.serve(*(dated(f"Mill Lane {n}", f"2024-01-{n:02}") for n in range(1, 20)))
    script = f'CREATE MATERIALIZED FEED Loud AS RETURN {works} APPLY "{sheet}";' + ALERTS_FIRST.format("Loud")
    town.feeds("run", script.replace("1 WEEK", "12 ITEMS"), "--once")
    assert town.joined() == [f"Mill Lane {n} flash" for n in range(19, 9, -1)]

    news = town.serve(dated("Station Road is old", "2024-01-05"), name="news")
    town.feeds("add", ALERTS_FIRST.format(news).replace("Near", "News").replace("1 WEEK", "3 WEEKS"))
    town.feeds("context")
    assert town.joined()[:2] == ["Mill Lane 19 flash", "Station Road is old"] and len(town.joined()) == 10


@pytest.mark.slow
def test_every_edition_the_mail_and_the_page_beside_a_runner(eve):
    hostile = dated("Mill Lane &amp;lt;script&amp;gt;x", "2024-01-18", link="javascript:alert(1)")
    with Mailbox() as box:
        eve.settle(box.settings + recipient("ann@example.org", language="fr"))
        eve.feeds("add", ALERTS_HELD.format(eve.serve()) + READER)
        with eve.running():
            until(lambda: eve.web.statuses("/works"))
            eve.serve(dated("Digging in Mill Lane", "2024-01-19"), hostile)
            morning = Morning(eve.site, DAY)
            morning.replay(), morning.publish(), morning.report()
            assert "Feeds running, 2 sources, 0 failing" in " ".join(eve.cli("status", eve.folder).out.split())
        eve.cli("outbox", "report", eve.folder, "--day", DAY)
        [mail] = box.to("ann@example.org")
    link = "https://city.example/20-2024-01-19"
    pages = list(report_page(eve.site, DAY).parent.glob("*.html"))
    assert len(pages) == 5
    with open_console(eve.folder) as console:
        pages = [*(each.read_text() for each in pages), console.client().get(f"/alerts/{eve.burst.id}").text]
        assert console.client().get(f"/api/alerts/{eve.burst.id}").json()["context"][0]["link"] == link
    for page in pages:
        assert f'href="{link}"' in page and "Digging in Mill Lane" in page
        assert "javascript:" not in page and "<script>x" not in page
    assert "Digging in Mill Lane (Works, " in text(mail) and link in text(mail)
    printed = pypdf.PdfReader(io.BytesIO(attachment(mail).get_content())).pages[0]
    assert "Digging in Mill Lane" in printed.extract_text()
    assert link in [each.get_object().get("/A", {}).get("/URI") for each in printed["/Annots"]]


def test_a_runner_follows_live_alerts_and_the_catalogs_tags(town):
    works = town.serve(dated("Quay Street dug up", "2024-01-19"))
    town.feeds("add", f"CREATE SOURCE Roads AS {works};" + ALERTS_FIRST.format('collection("tag:fuites")') + READER)
    with town.running():
        town.save(replace(town.burst, id="A-1", alert=replace(town.burst.alert, sector="South"), layer="speed"))
        town.cli("lake", "tag", town.folder, "feeds/sources/Roads", "leakage")
        until(lambda: town.joined("A-1") == ["Quay Street dug up"])
    with open_console(town.folder) as console:
        assert "Feed source" in console.client().get("/lake/objects/feeds/sources/Roads").text
    for command in (
        ["verify"],
        ["reindex"],
        ["export"],
        ["lineage", "feeds/sources/Roads"],
        ["impact", "feeds/publications/Near"],
    ):
        town.cli("lake", command[0], town.folder, *command[1:])


@pytest.mark.slow
def test_slow_or_broken_feeds_cost_no_report(town, monkeypatch):
    town.feeds("add", ALERTS_FIRST.format(town.serve(dated("Mill Lane", "2024-01-19"))))
    town.feeds("context")
    release = Event()
    town.web.on("/works", lambda request: release.wait(60))
    monkeypatch.setattr(morning_context, "PATIENCE_S", 1)
    assert "The feeds took over 1 s" in town.cli("report", town.folder).err
    assert "Mill Lane" in text_of(report_page(town.site, DAY))
    release.set()

    monkeypatch.undo()
    town.settle("[feeds]\nthreds = 2")
    assert "threads" in town.cli("report", town.folder).err
    assert "Mill Lane" in text_of(report_page(town.site, DAY))
    assert [each.kind for each in examine(town.site, [checks.settings])] == ["settings"]

    context_path(town.site).write_bytes(b"damaged" * 100)
    assert "context.sqlite cannot be read" in town.cli("report", town.folder).err
    assert "Burst in sector North" in text_of(report_page(town.site, DAY))


def test_status_and_doctor_tell_of_a_failing_source(town):
    assert json.loads(town.cli("status", town.folder, "--format", "json").out)["feeds"] is None
    gone = town.web.put("/gone", b"", status=404) + "?token=hush"
    town.feeds("run", f'CREATE FEED Near AS RETURN "{gone}"; {READER}', "--once", code=1)
    assert "not running, 1 source, 1 failing" in town.cli("status", town.folder).out
    found = examine(town.site, [checks.sources])
    assert [(each.kind, each.level) for each in found] == [("feeds", "note"), ("feed_source", "note")]
    with town.opened() as feeds:
        for _ in range(4):
            feeds.run_once()
    worst = examine(town.site, [checks.sources])[0]
    assert worst.level == "fault" and "/gone" in worst.problem and "404" in worst.problem
    assert "hush" not in worst.problem
    assert b"hush" not in (town.site.var / "lake/catalog.sqlite").read_bytes()
