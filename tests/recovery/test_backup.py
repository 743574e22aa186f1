import json
import shlex
import sqlite3
from contextlib import closing
from pathlib import Path
from threading import Event

import pytest

import waves
from tests.keeping.lakes import spoil
from tests.manual import examples
from tests.recovery.stored_sites import NEXT_DAY, flows
from tests.sites import alerts, commits, deliver, make_site, raw_exports, run
from tests.stores import eventually
from waves.background import in_background
from waves.recovery import back_up
from waves.serving.words import record


def rows(database, query):
    with closing(sqlite3.connect(database)) as db:
        return db.execute(query).fetchall()


def test_it_has_all_that_cannot_be_made_again_and_keeps_secrets_private(cli, furnished, tmp_path):
    cli("sparql", furnished, "ASK {}")
    for name in ("inbox/a.csv", ".git/HEAD", "var/logs/a.log", "var/servers/kafka/log", "keys/id", "var/later/store"):
        (furnished / name).parent.mkdir(parents=True, exist_ok=True)
        (furnished / name).touch(0o600)
    backup = Path(cli("backup", furnished, tmp_path / "shelf").out.strip())
    assert {each.name for each in (backup / "site").iterdir()} == {
        *("site.toml", "rules.waves", "roads.roses", "roads.rss", "keys", "var")
    }
    assert {each.stem for each in (backup / "site/var").iterdir()} == {
        *(
            "lake",
            "journal",
            "accounts",
            "audit",
            "outbox",
            "runs",
            "amendments",
            "reports",
            "feeds",
            "passes",
            "later",
        )
    }
    assert backup.stat().st_mode & 0o077 == 0
    cli("restore", copy := tmp_path / "copy", tmp_path / "shelf")
    for name in ("keys/id", "var/accounts.sqlite", "var/audit.sqlite", "var/feeds/feeds.sqlite"):
        assert {(each / name).stat().st_mode & 0o777 for each in (backup / "site", copy)} == {0o600}


def test_a_later_one_shares_what_has_not_changed_but_not_what_has_decayed(cli, furnished, tmp_path):
    first = back_up(furnished, shelf := tmp_path / "shelf")
    decayed, *sound = (name for name in first.files if name.endswith(".parquet"))
    spoil(first.tree / decayed)
    deliver(furnished, flows().loc[NEXT_DAY], "next.csv")
    run(furnished, NEXT_DAY)
    second = back_up(furnished, shelf)
    assert all((first.tree / name).samefile(second.tree / name) for name in sound)
    assert not any((furnished / name).samefile(second.tree / name) for name in sound)
    assert decayed in cli("restore", furnished, first.folder, "--dry-run", code=2).err

    third = Path(cli("backup", furnished, shelf, "--keep", 2).out.strip())
    assert sorted(shelf.glob("2*")) == [second.folder, third]
    assert all("has all its" in cli("restore", furnished, each, "--dry-run").out for each in (second.folder, third))


@pytest.mark.slow
def test_it_waits_for_a_run_and_has_what_the_run_made_and_each_note_whole(cli, furnished, tmp_path, monkeypatch):
    site, stop, burst = waves.load_site(furnished), Event(), alerts(furnished)[-1]["id"]

    def annotate():
        while not stop.wait(0.01):
            record(site, burst, status="open", assignee="crew", note="again")

    def publish_once_a_backup_waits(lake):
        begun.append(in_background(lambda: back_up(furnished, tmp_path / "shelf")))
        eventually(lambda: any(tmp_path.glob("shelf/.draft/site/var/reports/*/summary.json")))
        publish(lake)

    begun, publish = [], waves.morning.publish
    monkeypatch.setattr(waves.morning, "publish", publish_once_a_backup_waits)
    deliver(furnished, flows()["2024-01-20":] + 0.5, "corrected.csv")
    notes = in_background(annotate)
    try:
        run(furnished, NEXT_DAY)
        backup = begun[0].result(120)
    finally:
        stop.set()
    notes.result()
    assert backup.faults == []
    assert {each.name for each in backup.tree.glob("var/lake/results/*")} == set(commits(furnished).values())
    assert (backup.tree / f"var/reports/{NEXT_DAY}/index.html").exists()
    counts = dict(rows(backup.tree / "var/journal.sqlite", "SELECT act, count(*) FROM statuses GROUP BY act"))
    assert counts["status"] == counts["assign"] > 1


def test_a_damaged_site_is_copied_and_told_and_costs_no_earlier_backup(cli, furnished, tmp_path):
    good = back_up(furnished, shelf := tmp_path / "shelf")
    spoil(raw_exports(furnished)[0])
    next(furnished.glob("var/lake/readings/**/*.parquet")).unlink()
    spoil(furnished / "var/runs.sqlite", b"?" * 4096)
    (furnished / "site.toml").write_text("name =")
    said = cli("backup", furnished, shelf, "--keep", 1, code=1).err
    assert all(each in said for each in ("was altered", "is missing", "runs.sqlite cannot be read", "3 faults"))
    assert "Name this backup, or an earlier" in cli("restore", furnished, shelf, code=2).err
    cli("restore", furnished, good.folder)
    cli("lake", "verify", furnished)


@pytest.mark.parametrize(
    ("shelf", "harm", "problem"),
    [("results", Path.unlink, "is missing"), ("results", spoil, "was altered"), ("readings", spoil, "was altered")],
)
def test_a_damaged_table_is_told(furnished, tmp_path, shelf, harm, problem):
    harm(file := next(furnished.glob(f"var/lake/{shelf}/**/*.parquet")))
    assert back_up(furnished, tmp_path / "shelf").faults == [f"{file.relative_to(furnished)} {problem}"]


def test_places_that_are_refused(cli, furnished, tmp_path):
    backup = back_up(furnished, shelf := tmp_path / "shelf")
    other = make_site(tmp_path / "other", name="Other")
    for arguments, cause in (
        (("backup", furnished, furnished / "backups"), "inside the site"),
        (("backup", furnished, backup.folder), "not a folder of backups"),
        (("backup", other, shelf), 'the backups of "Town"'),
        (("backup", tmp_path / "nowhere", shelf), "no such file"),
        (("restore", other, shelf), 'this site is "Other"'),
        (("restore", shelf, furnished), "holds no backup"),
        (("restore", tmp_path, shelf), "not a site"),
        (("restore", backup.tree, shelf), "inside the backup"),
    ):
        assert cause in cli(*arguments, code=2).err
    record = json.loads((backup.folder / "backup.json").read_text())
    record["files"]["../outside"] = record["files"]["site.toml"]
    for text in (json.dumps(record), "[]", ""):
        (backup.folder / "backup.json").write_text(text)
        assert "backup.json: it is damaged" in cli("restore", furnished, shelf, code=2).err


def test_the_manuals_commands(cli, furnished, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = alerts(furnished)
    furnished.rename("riverside")
    for line in examples("docs/recovery.md", "sh")[0].splitlines():
        cli(*shlex.split(line, comments=True)[1:])
    assert alerts(tmp_path / "copy") == alerts(tmp_path / "riverside") == before
