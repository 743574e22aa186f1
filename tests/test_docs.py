"""The manual's examples work as written."""

import re
import shlex
from pathlib import Path

import pytest

from tests.sites import alerts, deliver, town_flows

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def sections(file):
    """The text from each heading to the end of the page, by the heading's anchor."""
    text = file.read_text(encoding="utf-8")
    headings = (found for found in re.finditer(r"(?ms)^```.*?^```|^#+ ([^\n]+)", text) if found[1])
    return {re.sub(r"[^\w -]", "", each[1].lower()).replace(" ", "-"): text[each.start() :] for each in headings}


def examples(page, language):
    """The page's blocks in that language. With `page#anchor`, those from that heading on."""
    file, _, anchor = page.partition("#")
    text = sections(ROOT / file)[anchor] if anchor else (ROOT / file).read_text(encoding="utf-8")
    found = re.findall(rf"```{language}\n(.*?)```", text, re.S)
    assert found
    return found


@pytest.fixture
def riverside(tmp_path, monkeypatch):
    (tmp_path / "riverside/inbox").mkdir(parents=True)
    (tmp_path / "riverside/site.toml").write_text(examples("README.md", "toml")[0])
    deliver(tmp_path / "riverside", town_flows(burst="2024-01-20 03:00") / [1, 3.6], "jan.csv")
    monkeypatch.chdir(tmp_path)
    return tmp_path / "riverside"


def test_the_readmes_commands(cli, riverside):
    for line in examples("README.md", "sh")[1].splitlines():
        _, *arguments = shlex.split(line, comments=True)
        printed = cli(*arguments, *(["--engine", "duckdb"] if arguments[0] == "run" else [])).out
    assert re.search(r"burst +North", printed)


def test_the_rule_the_python_and_the_query(cli, riverside):
    (riverside / "rules").mkdir()
    (riverside / "rules/high-flow.rspql").write_text(examples("docs/reference/queries.md", "rspql")[0])
    exec(examples("docs/reference/running.md", "python")[0], {})
    assert [(alert["kind"], alert["sensor"]) for alert in alerts(riverside)] == [("rule", "F1"), ("burst", None)]
    assert len(cli("sparql", riverside, examples("docs/reference/triplestore.md", "sparql")[0]).out.splitlines()) == 21


def test_the_rules_and_their_commands(cli, riverside):
    (riverside / "rules.waves").write_text(
        examples("docs/reference/rules.md", "waves")[0] + examples("README.md", "waves")[0]
    )
    Path("high-flow.rspql").write_text(examples("docs/reference/queries.md", "rspql")[0])
    with (riverside / "site.toml").open("a") as settings:
        settings.write(
            examples("docs/reference/queries.md", "toml")[0].replace("https://gis.example.org", "http://127.0.0.1:9")
        )
    lines = (
        line
        for page in ("rules", "queries", "cookbook")
        for line in examples(f"docs/reference/{page}.md", "sh")[0].splitlines()
    )
    printed = [cli(*shlex.split(line, comments=True)[1:]).out for line in lines]
    assert re.search(r"rule +F1", printed[4])
    assert "#breached>" in printed[7]


def test_the_commands_on_one_export_and_a_source(cli, riverside):
    Path("high-flow.rspql").write_text(examples("docs/reference/queries.md", "rspql")[0])
    with (riverside / "site.toml").open("a") as settings:
        settings.write(examples("docs/reference/exports.md", "toml")[0])
    (plant := riverside / "inbox/plant").mkdir()
    (plant / "a.txt").write_text("Werk\n\nTag;Uhrzeit;Durchfluss\n21.01.24;00:00;1,5\n21.01.24;01:00;Fehler\n")
    lines = (
        line
        for page in ("exports", "cleaning", "commands")
        for line in examples(f"docs/reference/{page}.md", "sh")[0].splitlines()
    )
    printed = [cli(*shlex.split(line, comments=True)[1:]).out for line in lines]
    assert "Rows: 482 read = 482 kept + 0 set aside.\nThe lake has 961 readings" in printed[1]
    assert all(Path(name).stat().st_size for name in ("jan-clean.csv", "jan.nq.gz", "high.xlsx"))


def test_the_network_that_changes(cli, riverside):
    (riverside / "site.toml").write_text(examples("docs/reference/sites.md", "toml")[0])
    assert "Sensors: 3. Sectors: 2." in cli("check", riverside).out


def links(page):
    found = re.findall(r"\]\((?!https?://)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    return [((page.parent / target).resolve() if target else page, anchor) for target, anchor in found]


@each_page
def test_links_lead_somewhere(page):
    assert [file for file, _ in links(page) if not file.exists()] == []
    assert [(file.name, anchor) for file, anchor in links(page) if anchor and anchor not in sections(file)] == []


def test_the_commands_on_lineage(cli, riverside):
    cli("run", riverside, "--day", "2024-01-20", "--engine", "duckdb")
    lines = examples("docs/reference/lineage.md", "sh")[0].splitlines()
    printed = [cli(*shlex.split(line, comments=True)[1:]).out for line in lines]
    assert "readings: inbox/jan.csv@1" in printed[0]
    assert "20 days: days/2024-01-01@1 to days/2024-01-20@1" in printed[1]
