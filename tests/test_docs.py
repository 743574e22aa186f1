"""The manual's examples work as written."""

import io
import json
import os
import re
import shlex
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest

from tests.conftest import skip_outside_ci
from tests.manual import PAGES, ROOT, blocks, examples, sections, serving
from tests.sites import alerts, deliver, run, town_flows
from waves.site.settings import Settings

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def run_listing(cli, page):
    """What each command of the page's first listing prints."""
    lines = examples(page, "sh")[0].replace(" SITE", " riverside").splitlines()
    return [cli(*shlex.split(line, comments=True)[1:]).out for line in lines]


def make_riverside(folder, *days):
    (folder / "inbox").mkdir(parents=True)
    (folder / "site.toml").write_text(examples("docs/reference/sites.md", "toml")[0])
    deliver(folder, town_flows(*days, burst="2024-01-20 03:00") / [1, 3.6], "jan.csv")
    return folder


@pytest.fixture
def riverside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return make_riverside(tmp_path / "riverside")


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    run(folder := make_riverside(tmp_path_factory.mktemp("manual") / "riverside"), "2024-01-20")
    return folder


@pytest.fixture
def after_a_run(first_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(first_run, tmp_path / "riverside")


def test_the_rule_the_python_and_the_query(cli, riverside):
    (riverside / "rules").mkdir()
    (riverside / "rules/high-flow.rspql").write_text(examples("docs/reference/queries.md", "rspql")[0])
    exec(examples("docs/reference/python.md", "python")[0], {})
    assert [(alert["kind"], alert["sensor"]) for alert in alerts(riverside)] == [("rule", "F1"), ("burst", None)]
    assert len(cli("sparql", riverside, examples("docs/reference/triplestore.md", "sparql")[0]).out.splitlines()) == 21


def test_the_rules_and_their_commands(cli, riverside):
    (riverside / "rules.waves").write_text(
        examples("docs/reference/rules.md", "waves")[0] + examples("README.md", "waves")[0].lstrip()
    )
    Path("high-flow.rspql").write_text(examples("docs/reference/queries.md", "rspql")[0])
    with (riverside / "site.toml").open("a") as settings:
        settings.write(
            examples("docs/reference/queries.md", "toml")[0].replace("https://gis.example.org", "http://127.0.0.1:9")
        )
    pages = ("rules", "queries", "cookbook")
    printed = [each for page in pages for each in run_listing(cli, f"docs/reference/{page}.md")]
    assert re.search(r"rule +F1", printed[4])
    assert "#breached>" in printed[7]


def test_the_commands_on_one_export_and_a_source(cli, riverside):
    Path("high-flow.rspql").write_text(examples("docs/reference/queries.md", "rspql")[0])
    with (riverside / "site.toml").open("a") as settings:
        settings.write(examples("docs/reference/exports.md", "toml")[0])
    (plant := riverside / "inbox/plant").mkdir()
    (plant / "a.txt").write_text("Werk\n\nTag;Uhrzeit;Durchfluss\n21.01.24;00:00;1,5\n21.01.24;01:00;Fehler\n")
    pages = ("exports", "cleaning", "commands")
    printed = [each for page in pages for each in run_listing(cli, f"docs/reference/{page}.md")]
    assert "Rows: 482 read = 482 kept + 0 set aside.\nThe lake has 961 readings" in printed[1]
    assert all(Path(name).stat().st_size for name in ("jan-clean.csv", "jan.nq.gz", "high.xlsx"))


def test_the_network_that_changes(cli, riverside):
    (riverside / "site.toml").write_text(examples("docs/reference/sites.md#networks-change", "toml")[0])
    assert "Sensors: 3. Sectors: 2." in cli("check", riverside).out


@pytest.mark.parametrize(
    "page", [page for page in PAGES if not page.name.startswith(("feed", "quickview"))], ids=lambda page: page.name
)
def test_each_piece_of_site_toml_is_valid(page):
    for language, content in blocks(page.read_text(encoding="utf-8")):
        if language == "toml":
            Settings.model_validate({"name": "Riverside", "timezone": "UTC"} | tomllib.loads(content))


def links(page):
    found = re.findall(r"\]\((?!https?://)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    return [((page.parent / target).resolve() if target else page, anchor) for target, anchor in found]


@each_page
def test_links_lead_somewhere(page):
    assert [file for file, _ in links(page) if not file.exists()] == []
    assert [(file.name, anchor) for file, anchor in links(page) if anchor and anchor not in sections(file)] == []


def test_every_page_is_linked_from_another():
    assert set(PAGES[1:]) - {file for page in PAGES for file, _ in links(page) if file != page} == set()


def test_lineage_and_the_catalogs_exports(cli, after_a_run):
    printed = run_listing(cli, "docs/reference/lineage.md")
    assert "readings: inbox/jan.csv@1" in printed[0]
    assert "20 days: days/2024-01-01@1 to days/2024-01-20@1" in printed[1]
    run_listing(cli, "docs/reference/lineage.md#exports")
    assert "inbox/jan.csv" in Path("catalog.ttl").read_text()
    assert "inbox/jan.csv" in cli("sparql", after_a_run, examples("docs/reference/lineage.md", "sparql")[0]).out


def test_files_in_the_catalog_and_their_log(cli, after_a_run):
    first = (after_a_run / "inbox/jan.csv").read_bytes()
    deliver(after_a_run, town_flows() / [1, 3.6], "jan.csv")
    cli("import", after_a_run)
    Path("repairs").mkdir()
    for name in ("repairs/2024.csv", "joined.csv", "join.sql", "scan.txt", "typed.txt", "english.txt"):
        Path(name).write_text(f"street,note\nMill Lane,{name}\n")
    cli("lake", "add", after_a_run, "scan.txt", "--name", "scan.pdf")
    run_listing(cli, "docs/reference/catalog.md")
    assert Path("first.csv").read_bytes() == first
    run_listing(cli, "docs/reference/catalog.md#adding-files")
    assert "english.txt" in cli("lake", "get", after_a_run, "files/scan.pdf:english").out
    assert "inbox/jan.csv" in run_listing(cli, "docs/retention.md#the-log")[1]


def test_swaps_and_exclusions(cli, after_a_run):
    printed = run_listing(cli, "docs/reference/sites.md#swaps-and-exclusions-without-an-edit")
    assert "K-2040" in printed[3] and "Chamber flooded" in printed[3]


def test_the_balance(cli, after_a_run):
    assert "System input" in run_listing(cli, "docs/reference/balance.md")[0]
    assert Path("north.xlsx").stat().st_size


def test_the_back_test_on_a_log_of_repairs(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_riverside(tmp_path / "riverside", "2023-12-01", "2024-01-25")
    Path("repairs.csv").write_text(examples("docs/reference/backtest.md", "csv")[0])
    line = examples("docs/reference/backtest.md", "sh")[0].splitlines()[1]
    assert "1/1" in cli(*shlex.split(line, comments=True)[1:]).out


def test_accounts_and_each_call_to_the_console(cli, after_a_run, monkeypatch):
    if not shutil.which("curl"):
        skip_outside_ci("no curl on PATH")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"a long enough password\n" * 2)))
    run_listing(cli, "docs/access.md")
    (token,) = run_listing(cli, "docs/reference/api.md")
    Path("repairs.csv").write_text("street\nMill Lane\n")
    calls = [line for page in PAGES for line in re.findall(r"(?m)^curl .*\$CONSOLE.*", page.read_text("utf-8"))]
    with serving("riverside") as (address, _):
        script = "\n".join(calls).replace("curl ", "curl --fail --silent --show-error ")
        variables = os.environ | {"CONSOLE": address, "TOKEN": token.strip()}
        done = subprocess.run(["sh", "-ec", script], env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    (burst,) = json.loads(Path("losses.geojson").read_text())["features"]
    assert burst["properties"]["id"] in done.stdout
    assert len(Path("north.csv").read_text().splitlines()) > 20 * 24
