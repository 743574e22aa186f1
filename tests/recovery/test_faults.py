"""After each fault the run has completed or said what to do, and the next gives the undisturbed result."""

import json
import math
import shutil
import subprocess
import sys
from datetime import date
from pathlib import Path

import pytest

from tests.recovery.deaths import firsts, run_apart
from tests.recovery.stored_sites import NEXT_DAY, flows
from tests.sites import alerts, deliver, manifest, readings, run, text_of
from tests.stores import Fuseki, Server, damage, set_triplestore
from waves import load_site
from waves.lake import Days, open_lake
from waves.recovery import back_up
from waves.site.triplestore import PASSWORD

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
MORNING = "--day", NEXT_DAY, "--engine", "duckdb"
GRAPHS = """
    SELECT ?graph (COUNT(*) AS ?triples) { GRAPH ?graph { ?s ?p ?o } FILTER (!CONTAINS(STR(?graph), "/catalog")) }
    GROUP BY ?graph ORDER BY ?graph"""
OBJECTS = """
    SELECT ?title { ?object dcat:hasCurrentVersion ?version ; dct:title ?title FILTER (!STRSTARTS(?title, "runs/")) }
    ORDER BY ?title"""


def rounded(value):
    """The order of a sum may differ. The offset keeps readings' own decimals away from a tie."""
    if isinstance(value, dict):
        return {key: rounded(each) for key, each in value.items()}
    if isinstance(value, list):
        return [*map(rounded, value)]
    return f"{value + math.pi / 1e8:.6f}" if isinstance(value, float) else value


@pytest.fixture
def morning(cli, furnished, tmp_path):
    """A site before a morning that also corrects two days, and a check of a copy that has been through a fault."""
    cli("sparql", furnished, "ASK {}")
    deliver(furnished, flows()["2024-01-19":].add([0.5, 0, 0]), "next.csv")
    undisturbed = shutil.copytree(furnished, tmp_path / "undisturbed")

    def outcome(site):
        report = run(site, NEXT_DAY).report
        with open_lake(load_site(site)) as lake:
            span = lake.site.calendar.span(date(2024, 1, 1), date.fromisoformat(NEXT_DAY))
            tables = {file.stem for file in lake.folder.glob("results/*/*.parquet")}
            results = {
                name: [row for part in Days(lake).results(name, span) for row in part.to_pylist()] for name in tables
            }
        return {
            "results": rounded(results),
            "alerts": rounded(alerts(site)),
            "readings": readings(site, "2024-01-01", NEXT_DAY).to_csv(),
            "deliveries": manifest(site, "SELECT name, readings, refused_by FROM deliveries"),
            "graphs": cli("sparql", site, GRAPHS).out,
            "objects": cli("sparql", site, OBJECTS).out,
            "notes": cli("alert", site, alerts(site)[-1]["id"]).out.rpartition("\n\n")[2],
            "bursts": text_of(report).count("Burst in sector North"),
        }

    def check(site):
        assert outcome(site) == expected
        cli("lake", "verify", site)

    expected = outcome(undisturbed)
    assert expected["results"]["sector_days"] and "Water on Mill Lane" in expected["notes"] and expected["bursts"]
    return furnished, check


@pytest.mark.parametrize("third", range(3))
def test_a_kill_before_and_after_each_step_that_changes_the_disk(morning, tmp_path, third):
    start, check = morning
    steps, _ = run_apart(["run", shutil.copytree(start, tmp_path / "whole"), *MORNING])
    places = firsts(steps)
    assert len(places) > 25
    for place in places[third::3]:
        site = shutil.copytree(start, tmp_path / "killed")
        assert run_apart(["run", site, *MORNING], place)[1]
        print(steps[place])
        check(site)
        shutil.rmtree(site)


def on_a_small_disk(work, stride, *arguments):
    """`work/start` is copied to DISK. Yield what each try left there, its exit code and what it said."""
    unshare = "unshare", "--user", "--map-root-user", "--mount"
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("this system gives no user a mount namespace")
    command = [*unshare, sys.executable, "-m", "tests.recovery.full_disk", work, str(stride), *arguments]
    outcomes = json.loads(subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout)
    assert sum(code for code, _ in outcomes) >= 3
    for number, (code, said) in enumerate(outcomes):
        print(said)
        assert "Traceback" not in said and "from a backup" not in said
        assert code == 0 or (code == 1 and " is full. " in said.splitlines()[-1])
        yield work / str(number), code


def test_a_disk_that_fills_during_a_run(morning, tmp_path):
    start, check = morning
    shutil.copytree(start, tmp_path / "work/start/town")
    for disk, _ in on_a_small_disk(tmp_path / "work", 1.4, "run", "DISK/town", *MORNING):
        check(disk / "town")


def test_a_disk_that_fills_during_a_backup(cli, furnished, tmp_path):
    first = back_up(furnished, tmp_path / "work/start/shelf")
    for disk, code in on_a_small_disk(tmp_path / "work", 2.5, "backup", furnished, "DISK/shelf", "--keep", "1"):
        (only,) = (each for each in (disk / "shelf").iterdir() if each.is_dir())
        assert (only.name == first.folder.name) == bool(code)
        cli("restore", furnished, only, "--dry-run")


def test_a_disk_that_fills_during_a_restore(cli, furnished, tmp_path):
    back_up(furnished, tmp_path / "shelf")
    cli("alert", furnished, alerts(furnished)[-1]["id"], "--status", "repaired")
    shutil.copytree(furnished, tmp_path / "work/start/town")
    for disk, code in on_a_small_disk(tmp_path / "work", 2, "restore", "DISK/town", tmp_path / "shelf"):
        assert alerts(disk / "town")[-1]["status"] == ("repaired" if code else "acknowledged")
        cli("lake", "verify", disk / "town")


@pytest.mark.parametrize("fault", ["deleted", "damaged"])
def test_an_embedded_triplestore_taken_away(cli, morning, fault):
    site, check = morning
    damage(site) if fault == "damaged" else shutil.rmtree(site / "var/triplestore")
    assert ("is made anew" in cli("run", site, *MORNING).err) == (fault == "damaged")
    check(site)


def test_the_server_that_has_the_triplestore_dies_in_mid_publication(morning, monkeypatch):
    site, check = morning
    with Server(site) as server, monkeypatch.context() as patch:
        kill_at_a_day(patch, server.process)
        assert run(site, NEXT_DAY).report.exists()
        assert server.process.poll() is not None
    check(site)


def test_an_outside_triplestore_dies_in_mid_publication_and_comes_back_empty(cli, morning, tmp_path, monkeypatch):
    site, check = morning
    monkeypatch.setenv(PASSWORD, Fuseki.password)
    with Fuseki(tmp_path) as fuseki, monkeypatch.context() as patch:
        set_triplestore(site, f'url = "{fuseki.url}"\nuser = "waves"')
        kill_at_a_day(patch, fuseki.process)
        done = cli("run", site, *MORNING)
    assert "goes on without the triplestore" in done.err and Path(done.out.strip()).exists()
    with Fuseki(tmp_path) as fuseki:
        set_triplestore(site, f'url = "{fuseki.url}"\nuser = "waves"')
        check(site)


def kill_at_a_day(patch, process):
    publishing = sys.modules["waves.serving.publish"]
    day_graph = publishing.day_graph

    def deadly(*arguments):
        process.kill()
        process.wait()
        return day_graph(*arguments)

    patch.setattr(publishing, "day_graph", deadly)
