import io
import json
import random
import shutil
import subprocess
import sys
import time

import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from tests.keeping.lakes import enter, execute, spoil
from tests.sites import COMMAND, deliver, make_site, run, town_flows
from waves import load_site
from waves.catalog import open_catalog
from waves.catalog.contents import keep_stream, sweep_drafts


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    site = make_site(tmp_path_factory.mktemp("sound"))
    deliver(site, town_flows(last="2024-01-02"))
    run(site, "2024-01-02")
    enter(site, "files/log", "first", form="short")
    enter(site, "files/log", "second")
    return site


@pytest.fixture
def site(sound, tmp_path):
    return shutil.copytree(sound, tmp_path / "site")


def verdict(cli, site, code):
    return json.loads(cli("lake", "verify", site, "--format", "json", code=code).out)


def faults(cli, site):
    return {name: fault["problem"] for fault in verdict(cli, site, 1)["faults"] for name in fault["names"]}


def stored(site, content):
    return next(each for each in site.glob("var/lake/raw/*/*") if each.read_bytes() == content)


def test_missing_and_altered_files_are_named_and_mended_by_the_right_bytes(cli, site):
    assert "Nothing is wrong" in cli("lake", "verify", site).out
    stored(site, b"first").unlink()
    spoil(stored(site, b"short"), b"shorT")
    spoil(stored(site, (site / "inbox/export.csv").read_bytes()))
    assert faults(cli, site) == {
        "files/log@1": "its file is missing",
        "files/log@1:summary": "its file was altered",
        "inbox/export.csv@1": "its file was altered",
    }
    for text in ("first", "short"):
        (site / text).write_text(text)
        cli("lake", "add", site, site / text)
    (site / "inbox/export.csv").touch()
    run(site, "2024-01-02")
    cli("lake", "verify", site)


def test_lost_readings_and_results_are_named_by_their_days(cli, site):
    for file in site.glob("var/lake/results/*/sector_days.parquet"):
        spoil(file, file.read_bytes()[:-20])
    assert faults(cli, site)["days/2024-01-02"].endswith("sector_days.parquet cannot be read")
    run(site, "2024-01-01", "2024-01-02")
    next(site.glob("var/lake/readings/*/day=2024-01-01/*.parquet")).unlink()
    assert [(day, problem[-10:]) for day, problem in faults(cli, site).items()] == [("days/2024-01-01", "is missing")]


def test_an_altered_reading_and_one_lost_table_of_results_are_found(cli, site):
    file = next(site.glob("var/lake/readings/*/day=2024-01-01/*.parquet"))
    table = pq.ParquetFile(file).read()
    pq.write_table(table.set_column(3, "value", pc.add(table["value"], 1)), file)
    assert [(day, problem[-11:]) for day, problem in faults(cli, site).items()] == [("days/2024-01-01", "was altered")]
    for file in site.glob("var/lake/results/*/sector_days.parquet"):
        file.unlink()
    assert faults(cli, site)["days/2024-01-02"].endswith("sector_days.parquet is missing")


def test_a_run_whose_readings_are_lost_says_what_to_do(cli, site):
    next(site.glob("var/lake/readings/*/day=2024-01-02/*.parquet")).unlink()
    said = cli("run", site, "--day", "2024-01-02", "--engine", "duckdb", code=1).err
    assert "day=2024-01-02" in said
    assert "Restore it from a backup" in said


@pytest.mark.parametrize("start", [0, 8192])
def test_a_damaged_catalog_is_told_with_the_other_faults(cli, site, start):
    file = site / "var/lake/catalog.sqlite"
    file.write_bytes(file.read_bytes()[:start].ljust(file.stat().st_size, b"\xa5"))
    stored(site, (site / "inbox/export.csv").read_bytes()).unlink()
    assert faults(cli, site).keys() == {"var/lake/catalog.sqlite", "inbox/export.csv"}
    assert "goes without the catalog" in cli("rebuild", site).err


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ("version = 3 WHERE version = 2", "a gap"),
        ("parent = id WHERE version = 2", "does not descend"),
        ("parent = id - 1, parent_form = 'summary' WHERE version = 2", "derives from a representation"),
        ("version = 2 WHERE form = 'summary'", "under another version"),
        ("script = NULL WHERE form = 'summary'", "no script or description"),
    ],
)
def test_a_broken_tree_is_found(cli, tmp_path, change, problem):
    enter(make_site(tmp_path), "files/log", "first", form="short")
    enter(tmp_path, "files/log", "second")
    execute(tmp_path, f"PRAGMA ignore_check_constraints = ON; UPDATE nodes SET {change}")
    assert problem in faults(cli, tmp_path)["files/log"]


def test_a_draft_that_is_being_written_is_not_swept(tmp_path):
    site, swept = load_site(make_site(tmp_path)), []

    class Watched(io.BytesIO):
        def read(self, size):
            swept.append(sweep_drafts(site))
            return super().read(size)

    assert keep_stream(site, Watched(bytes(2**21))).size == 2**21
    assert swept == [0, 0, 0]


DYING = """
import io, os, sys, waves
from waves.catalog import Catalog, Profile, contents, entering, open_catalog
site = waves.load_site(sys.argv[1])
if os.fork() == 0:
    contents.flush = lambda _: os.kill(os.getpid(), 9)
    contents.keep_stream(site, io.BytesIO(b"half way"))
os.wait()
Catalog.record = lambda *_: os.kill(os.getpid(), 9)
with open_catalog(site) as catalog:
    entering.add_version(catalog, "files/late", "file", contents.keep_bytes(site, b"nearly"), Profile())
"""


def test_a_kill_leaves_a_draft_or_a_file_but_no_entry(cli, site):
    assert subprocess.run([sys.executable, "-c", DYING, site], check=False).returncode == -9
    found = verdict(cli, site, 0)
    assert (found["drafts_swept"], found["unnamed"]) == (1, [str(stored(site, b"nearly").relative_to(site))])
    assert not list(site.glob("var/lake/raw/.*"))
    with open_catalog(load_site(site)) as catalog:
        assert catalog.named("files/late") is None


@pytest.mark.slow
def test_adds_killed_at_any_moment_leave_no_entry_without_its_data(cli, tmp_path):
    site, chance, counts = make_site(tmp_path / "site"), random.Random(8), set()
    (folder := tmp_path / "papers").mkdir()
    for turn in range(6):
        for number in range(12):
            (folder / f"{number}.txt").write_text(f"repair {turn} {number} " * chance.randrange(1, 2000))
        before = len(list(site.glob("var/lake/raw/*/*")))
        with subprocess.Popen([COMMAND, "lake", "add", site, folder], stdout=subprocess.DEVNULL) as process:
            goal = before + chance.randrange(1, 10)
            while process.poll() is None and len(list(site.glob("var/lake/raw/*/*"))) < goal:
                time.sleep(0.005)
            time.sleep(chance.uniform(0, 0.02))
            process.kill()
        counts.add(process.returncode)
        assert verdict(cli, site, 0)["faults"] == []
    assert -9 in counts
    cli("lake", "add", site, folder)
    for file in folder.iterdir():
        assert cli("lake", "get", site, f"files/papers/{file.name}").out == file.read_text()
