"""Every stored format has a version. A newer one is refused, and left as it is."""

import json
import re
import sqlite3
from contextlib import closing

import pyarrow.parquet as pq
import pytest

import waves
from tests.recovery.stored_sites import DAY, NEXT_DAY
from waves.database import open_sqlite
from waves.ingest.live_files import parse_live
from waves.lake import open_lake
from waves.quickview.status import read_status
from waves.recovery import back_up
from waves.recovery.contents import SCHEMAS
from waves.resources import SQL
from waves.site.layout import is_derived

REFUSAL = r"newer WAVES.*Upgrade WAVES"
RUN = f"run SITE --day {NEXT_DAY} --engine duckdb"


def database(file):
    with closing(sqlite3.connect(file)) as db:
        assert db.execute("PRAGMA user_version").fetchone()[0] > 0
        db.execute("PRAGMA user_version = 99")


def document(key):
    def stamp(file):
        content = json.loads(file.read_text())
        assert content[key] >= 1
        file.write_text(json.dumps(content | {key: 99}))

    return stamp


def parquet(key):
    def stamp(file):
        table = pq.ParquetFile(file).read()
        assert int(table.schema.metadata[key]) >= 1
        file.chmod(0o600)
        pq.write_table(table.replace_schema_metadata({key: "99"}), file)

    return stamp


# The manifest's version covers the readings and results that it names, and a pass's status covers its folder.
FORMATS = {
    "lake/manifest.sqlite": (database, RUN),
    "lake/catalog.sqlite": (database, "lake search SITE main"),
    "lake/live.sqlite": (database, RUN),
    "lake/results/*/state_losses.parquet": (parquet(b"format"), RUN),
    "journal.sqlite": (database, "alerts SITE"),
    "accounts.sqlite": (database, "user list SITE"),
    "audit.sqlite": (database, "token revoke SITE 1"),
    "outbox.sqlite": (database, "outbox list SITE"),
    "feeds/feeds.sqlite": (database, "feeds read Roads --site SITE"),
    "amendments.json": (document("format"), "meter list SITE"),
    "reports/*/summary.json": (document("version"), f"outbox report SITE --day {DAY}"),
    "passes/*/status.json": (document("format"), lambda site: read_status(site.passes / "first")),
    "runs.sqlite": (database, lambda site: open_sqlite(site.var / "runs.sqlite", "runs")),
    "reviews.sqlite": (database, lambda site: open_sqlite(site.var / "reviews.sqlite", "reviews")),
    "context.sqlite": (database, lambda site: open_sqlite(site.var / "context.sqlite", "context")),
    "collected.sqlite": (database, lambda site: open_sqlite(site.var / "collected.sqlite", "collected")),
}


@pytest.mark.parametrize("pattern", FORMATS)
def test_a_newer_one_is_refused_and_left_as_it_is(cli, furnished, pattern):
    (stamp, use), site = FORMATS[pattern], waves.load_site(furnished)
    if schema := SCHEMAS.get(f"var/{pattern}"):
        open_sqlite(site.var / pattern, schema).close()
    files = list(site.var.glob(pattern))
    assert files
    for file in files:
        stamp(file)
    before = [file.read_bytes() for file in files]
    if callable(use):
        with pytest.raises(waves.WavesError, match=REFUSAL):
            use(site)
    else:
        assert re.search(REFUSAL, cli(*(furnished if each == "SITE" else each for each in use.split()), code=1).err)
    assert [file.read_bytes() for file in files] == before


def test_the_table_has_every_database_and_document(furnished):
    schemas = {each.name for each in (SQL / "migrations").iterdir() if not is_derived(f"{each.name}.sqlite")}
    assert schemas == set(SCHEMAS.values())
    assert {name.removeprefix("var/") for name in SCHEMAS} <= FORMATS.keys()
    stored = {file for ending in ("json", "sqlite") for file in furnished.glob(f"var/**/*.{ending}")}
    (other,) = stored - {file for pattern in FORMATS for file in furnished.glob(f"var/{pattern}")}
    assert (other.name, json.loads(other.read_text())["format"]) == ("summary.json", 1)


def test_the_raw_file_of_live_readings(furnished):
    with open_lake(waves.load_site(furnished)) as lake:
        delivery = lake.manifest.execute("SELECT * FROM deliveries WHERE archive IS NOT NULL").fetchone()
        parquet(b"waves.live")(file := lake.raw_file(delivery["sha256"]))
        with pytest.raises(waves.InputError, match=REFUSAL):
            parse_live(lake, delivery, file)


def test_a_backup_and_the_stores_in_it(cli, furnished, tmp_path):
    database(furnished / "var/journal.sqlite")
    backup = back_up(furnished, tmp_path / "shelf")
    said = cli("restore", tmp_path / "copy", backup.folder, code=1).err
    assert re.search(f"{re.escape(str(backup.tree))}/var/journal.sqlite .*{REFUSAL}", said)
    document("format")(backup.folder / "backup.json")
    assert re.search(f"backup.json .*{REFUSAL}", cli("restore", tmp_path / "copy", backup.folder, code=1).err)
