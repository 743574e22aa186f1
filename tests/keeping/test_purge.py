import io
import json
import shutil

import pytest

from tests.ingest.test_customers import site_with_a_customer
from tests.keeping.lakes import enter, holders, spoil, wait_days
from tests.sites import deliver, make_site, run, town_flows
from tests.stores import Server, eventually
from waves import load_site
from waves.catalog import Profile, open_catalog, purging
from waves.catalog.contents import keep_bytes
from waves.catalog.entering import add_version
from waves.catalog.forms import write_form
from waves.catalog.index import search, similar, tag
from waves.console.lake.desk import Reading
from waves.errors import InputError
from waves.ingest import retention
from waves.ingest.rewrites import manifest_of

NAME, VALUE = "Zwyxkowski", "8675309"
LETTER = f"{NAME} complains of a leak at the meter, whose index reads {VALUE} since the last visit of the crew"
TITLES = "SELECT ?title { ?object dcat:hasCurrentVersion ?version ; dct:title ?title }"


def plant(site):
    """In a name, two versions, a representation, a script, a description, a tag and an attribute."""
    enter(site, "files/notice.txt", LETTER.replace(NAME, "someone").replace(VALUE, "little"))
    enter(site, f"files/{NAME}.txt", LETTER, personal=True, form=f"{NAME} {VALUE}", properties={"path": NAME})
    enter(site, f"files/{NAME}.txt", f"{LETTER}!", personal=True, description=f"Signed by {NAME}", script=VALUE)
    with open_catalog(load_site(site)) as catalog:
        letter = catalog.named(f"files/{NAME}.txt")
        tag(catalog, letter, NAME)
        tag(catalog, letter, VALUE, "index")
        assert similar(catalog, letter, personal=True)


def purges(cli, site):
    events = json.loads(cli("lake", "log", site, "--action", "purge", "--format", "json").out)
    return [(each["reference"], each["detail"]) for each in reversed(events)]


def test_a_run_leaves_no_byte_of_expired_customers_data(cli, tmp_path, monkeypatch):
    site = site_with_a_customer(tmp_path, head="customer_retention_days = 3")
    export = site / "inbox/export.csv"
    export.write_text(export.read_text().replace("0.777", "0.5550123").replace("0.5550123", f"{NAME}?", 1))
    run(site, "2024-01-02")
    plant(site)
    assert NAME in cli("sparql", site, TITLES).out
    places = holders(site, NAME)
    assert {"lake/catalog.sqlite", "lake/manifest.sqlite", "lake/set-aside/1.csv"} <= places
    assert any(each.startswith("triplestore/") and each.endswith(".sst") for each in places)
    assert any(each.startswith("lake/customers/") for each in holders(site, "0.5550123"))

    wait_days(monkeypatch, 4)
    run(site, "2024-01-06")
    assert holders(site, NAME) | holders(site, VALUE) == set()
    # Past results stay, and a steady meter's lowest hour is any of its readings.
    assert all(each.startswith("lake/results/") for each in holders(site, "0.5550123"))
    record = dict(purges(cli, site))
    assert set(record.values()) == {"customers' data, kept for over 3 days"}
    assert "inbox/export.csv@1" in record
    assert sorted(each.partition("@")[2] for each in record if each.startswith("purged/")) == ["1", "1:summary", "2"]
    with open_catalog(load_site(site)) as catalog:
        assert not similar(catalog, catalog.named("files/notice.txt"), personal=True)
        assert [hit.name for hit in search(catalog, "complains").hits] == ["files/notice.txt"]
    assert "files/notice.txt" in cli("sparql", site, TITLES).out
    assert "Nothing is wrong" in cli("lake", "verify", site).out
    assert "has been purged" in cli("lake", "add", site, export, code=2).err
    with pytest.raises(InputError, match="does not take them back"):
        keep_bytes(load_site(site), export.read_bytes())
    assert holders(site, NAME) == set()


@pytest.mark.slow
def test_a_purge_reaches_a_running_servers_store_and_snapshots(cli, tmp_path):
    plant(site := make_site(tmp_path))
    with Server(site) as server:
        eventually(lambda: server.column(TITLES).count("files/notice.txt"))
        assert any(each.startswith("snapshots/") for each in holders(site, NAME))
        assert NAME not in server.ask("CONSTRUCT WHERE { ?s ?p ?o }", "text/turtle").text
        cli("lake", "purge", site, f"files/{NAME}.txt")
        assert holders(site, NAME) == set()
        assert "files/notice.txt" in server.column(TITLES)


@pytest.mark.parametrize("step", ["waves.catalog.purging.delete_files", "waves.retention.erase_traces"])
def test_a_purge_that_is_cut_short_is_finished_by_the_next(cli, tmp_path, monkeypatch, step):
    plant(site := make_site(tmp_path))
    cli("sparql", site, TITLES)
    original = purging.purge

    def purge_then_die(*arguments):
        original(*arguments)
        patch.setattr(step, lambda *_: 1 / 0)

    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(purging, "purge", purge_then_die)
        cli("lake", "purge", site, f"files/{NAME}.txt", "--reason", "erasure asked")
    assert holders(site, NAME)
    assert not json.loads(cli("lake", "verify", site, "--format", "json").out)["faults"]
    cli("lake", "purge", site)
    assert holders(site, NAME) == set()
    assert [why for _, why in purges(cli, site)] == ["on request: erasure asked"] * 3


@pytest.mark.slow
def test_an_export_rewritten_just_before_a_crash_is_sound_and_its_loss_can_be_mended(cli, tmp_path, monkeypatch):
    site = site_with_a_customer(tmp_path, head="customer_retention_days = 3")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(retention, "_mark_purged", lambda *_: 1 / 0)
        run(site, "2024-01-06")
    cli("lake", "verify", site)
    assert "inbox/export.csv holds customers' readings" in cli("lake", "purge", site).err
    (raw,) = (each for each in site.glob("var/lake/raw/*/*") if each.read_bytes().startswith(b"sensor,time"))
    spoil(raw)
    assert "inbox/export.csv: its file was altered" in cli("lake", "verify", site, code=1).out
    (site / "inbox/export.csv").touch()
    run(site, "2024-01-06")
    cli("lake", "verify", site)
    assert raw.read_bytes().startswith(b"sensor,time")


@pytest.mark.slow
def test_bytes_that_something_else_names_stay(cli, tmp_path):
    site = site_with_a_customer(tmp_path)
    (site / "inbox/junk.csv").write_text(f"{NAME};is;no;export\n")
    run(site, "2024-01-02")
    delivered = enter(site, "files/copy.csv", (site / "inbox/export.csv").read_text())
    twin = enter(site, "files/a", "same")
    enter(site, "files/b", "same")
    assert "inbox/export.csv@1" in cli("lake", "purge", site, "files/copy.csv").out
    assert "files/b@1" in cli("lake", "purge", site, "files/a").out
    assert delivered.exists()
    assert twin.exists()
    cli("lake", "purge", site, "files/b")
    assert not twin.exists()

    assert "days are redone from" in cli("lake", "purge", site, "inbox/export.csv", code=2).err
    assert "is the last version" in cli("lake", "purge", site, "site.toml", code=2).err
    cli("lake", "purge", site, "inbox/junk.csv")
    assert {each.partition("/")[0] for each in holders(site, NAME)} <= {"reports"}
    cli("lake", "verify", site)


def test_an_add_that_a_purge_overtakes_leaves_no_entry_without_its_data(cli, tmp_path):
    enter(site := make_site(tmp_path), "files/a", "same")
    with open_catalog(load_site(site)) as catalog:
        content = keep_bytes(catalog.site, b"same")
        cli("lake", "purge", site, "files/a")
        with pytest.raises(InputError, match="Add them again"):
            add_version(catalog, "files/b", "file", content, Profile())
        assert catalog.named("files/b") is None
    assert enter(site, "files/b", "same").read_text() == "same"


def test_a_form_that_a_purge_overtakes_is_not_kept(cli, tmp_path):
    site = make_site(tmp_path / "site")
    (tmp_path / "letter.txt").write_text(LETTER)
    cli("lake", "add", site, tmp_path / "letter.txt")
    with open_catalog(load_site(site)) as catalog:
        # As the console does, which enters what it has made a little later.
        reading = Reading(catalog.site, catalog.db)
        write_form(reading, catalog.resolve("files/letter.txt")[1], "words", io.BytesIO())
        cli("lake", "purge", site, "files/letter.txt")
        for write, values in reading.asides:
            catalog.aside(write, *values)
    cli("lake", "purge", site)
    assert holders(site, NAME) == set()


def test_one_version_or_one_form_can_go_alone(cli, tmp_path):
    first = enter(site := make_site(tmp_path), "files/log", "earliest", form="digestone")
    second = enter(site, "files/log", "latest", form="digesttwo")
    assert "files/log@1:summary" in cli("lake", "purge", site, "files/log@1", "--dry-run").out
    assert first.exists()
    cli("lake", "purge", site, "files/log@1")
    cli("lake", "purge", site, "files/log:summary")
    assert not holders(site, "digestone") | holders(site, "digesttwo")
    assert (first.exists(), second.exists()) == (False, True)
    assert [name for name, _ in purges(cli, site)] == ["files/log@1", "files/log@1:summary", "files/log@2:summary"]
    assert "no stored form" in cli("lake", "purge", site, "files/log:other", code=2).err
    cli("lake", "purge", site, "files/log@2")
    (site / "log").write_text("latest")
    cli("lake", "add", site, site / "log")
    assert cli("lake", "get", site, "files/log").out == "latest"


def test_retention_is_off_by_default_and_spares_what_days_are_redone_from(cli, tmp_path, monkeypatch):
    site = make_site(tmp_path)
    for kind in ("file", "export", "rule", "report"):
        for number in "12":
            enter(site, f"{kind}s/x", kind + number, kind)
    wait_days(monkeypatch, 5000)

    def purged(table):
        make_site(site, head=f"retention = {table}")
        return {each["reference"] for each in json.loads(cli("lake", "purge", site, "--format", "json").out)}

    assert purged("{}") == purged("{ superseded_days = 6000, days = { file = 6000 } }") == set()
    assert purged("{ days = { rule = 9, report = 9 } }") == {"rules/x@1", "reports/x@1", "reports/x@2"}
    assert purged("{ superseded_days = 9 }") == {"files/x@1"}
    make_site(site, head="retention = { days = { export = 9 } }")
    assert "exports are kept" in cli("lake", "purge", site, code=2).err
    make_site(site, head="retention = { days = { fiel = 9 } }")
    assert "Check its spelling" in cli("lake", "purge", site).err


@pytest.fixture(scope="module")
def once_run(tmp_path_factory):
    """A copy of its settings has strayed into the inbox."""
    site = make_site(tmp_path_factory.mktemp("once"), head="[retention]\ndays = { report = 3 }")
    deliver(site, town_flows(last="2024-01-02"))
    shutil.copy(site / "site.toml", site / "inbox/stray.csv")
    run(site, "2024-01-02")
    return site


def test_purging_an_export_never_takes_the_settings_in_use(cli, once_run):
    assert "has the same bytes as site.toml@1" in cli("lake", "purge", once_run, "inbox/stray.csv", code=2).err
    assert cli("lake", "get", once_run, "site.toml").out == (once_run / "site.toml").read_text()


def test_no_failure_of_the_catalogs_purge_costs_the_report(cli, once_run, tmp_path):
    site = shutil.copytree(once_run, tmp_path / "site")
    (site / "var/lake/raw/.stuck.draft").mkdir()
    shutil.rmtree(site / "var/reports")
    assert "purge is left for the next run" in cli("report", site).err
    assert (site / "var/reports/2024-01-02/index.html").exists()


def test_a_report_that_expires_takes_its_pages_with_it_and_can_be_written_again(cli, once_run, tmp_path, monkeypatch):
    site = shutil.copytree(once_run, tmp_path / "site")
    page = site / "var/reports/2024-01-02/index.html"
    cli("lake", "purge", site)
    wait_days(monkeypatch, 4)
    cli("lake", "purge", site, "--dry-run")
    assert page.exists()
    cli("lake", "purge", site)
    assert not page.parent.exists()
    cli("report", site)
    assert page.exists()


def test_a_report_that_expires_does_not_have_the_whole_index_written_again(once_run, tmp_path, monkeypatch):
    site, statements = load_site(shutil.copytree(once_run, tmp_path / "site")), []
    with open_catalog(site) as catalog, manifest_of(site) as manifest:
        assert search(catalog, "North", {"kind": ["report"]}).total == 1
        wait_days(monkeypatch, 4)
        catalog.db.set_trace_callback(statements.append)
        purging.purge(catalog, purging.expired(catalog, manifest))
        assert search(catalog, "North", {"kind": ["report"]}).total == 0
    assert not [each for each in statements if "'rebuild'" in each]
