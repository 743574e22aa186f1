"""Gathering a month's commits changes nothing that anyone can read."""

import errno
import shutil
from datetime import date

import pandas as pd
import pyarrow.parquet as pq
import pytest

import waves
from tests.recovery.deaths import firsts, run_apart
from tests.sites import assert_same_results, commits, deliver, make_site, manifest, results, run, town_flows
from waves.catalog import open_catalog
from waves.catalog.verifying import verify
from waves.lake import Days, compaction, open_lake
from waves.lake.store import read_lake
from waves.lineage import catalogued, cataloguing
from waves.lineage.days import day_of
from waves.rollup import fill, open_rollup
from waves.serving.live import last_publication
from waves.serving.store import open_store
from waves.upkeep import tidy

EVE, DAY = "2024-02-06", "2024-02-07"
JANUARY = date(2024, 1, 1), date(2024, 1, 31)


def flows(burst="2024-01-30 02:00"):
    return town_flows("2024-01-10", DAY, burst)


def january(site):
    return {folder for day, folder in commits(site).items() if day < "2024-02"}


def tidied(site):
    with open_lake(waves.load_site(site)) as lake, cataloguing(lake):
        tidy(lake)


def faults(site):
    return verify(waves.load_site(site)).faults


@pytest.fixture(scope="module")
def daily(tmp_path_factory):
    """January is in five commits, and is due once another day has run."""
    deliver(site := make_site(tmp_path_factory.mktemp("daily")), flows())
    run(site, "2024-01-28", "2024-02-01", slice="1d")
    run(site, "2024-02-02", EVE)
    assert len(january(site)) == 5
    return site


@pytest.fixture
def site(daily, tmp_path, monkeypatch):
    monkeypatch.setattr(compaction, "WAIT_DAYS", 6)
    return shutil.copytree(daily, tmp_path / "site")


def test_the_morning_of_the_seventh_does_it_and_a_late_export_still_redoes_a_day(daily, tmp_path):
    run(site := shutil.copytree(daily, tmp_path / "site"), DAY)
    assert len(january(site)) == 1
    assert {each.name for each in site.glob("var/lake/results/*")} == set(commits(site).values())
    deliver(fresh := make_site(tmp_path / "fresh"), late := flows(burst="2024-01-30 12:00"))
    deliver(site, late, "late.csv")
    run(fresh, DAY), run(site, DAY)
    assert_same_results(fresh, site, first="2024-01-01")
    assert not faults(site)


def test_results_stay_and_nothing_is_published_catalogued_or_copied_again(daily, site):
    def seen():
        with catalogued(loaded) as catalog, open_store(loaded) as store, read_lake(loaded) as lake:
            nodes = catalog.db.execute("SELECT count(*) FROM nodes").fetchone()[0]
            return nodes, store.versions(), Days(lake).committed(), Days(lake).commits(), last_publication(loaded)

    loaded = waves.load_site(site)
    with open_rollup(loaded) as rollup:
        assert next(iter([*fill(loaded, rollup)])) > 0
        before = seen()
        tidied(site)
        assert len(january(site)) == 1
        assert seen() == before and [*fill(loaded, rollup)] == [0]
    assert_same_results(daily, site)
    assert not faults(site)

    with open_catalog(loaded) as catalog:
        known = day_of(catalog, date(2024, 1, 30))
    (site / "var/lake/catalog.sqlite").unlink()
    with catalogued(loaded) as catalog:
        again = day_of(catalog, date(2024, 1, 30))
    assert (again.created_at, again.properties["results"]) == (known.created_at, known.properties["results"])


def test_a_compacted_month_comes_back_from_a_backup_with_the_times_of_its_days(cli, daily, site, tmp_path):
    def computed_at(folder):
        (folder / "var/lake/catalog.sqlite").unlink()
        with catalogued(waves.load_site(folder)) as catalog:
            return [day_of(catalog, day).created_at for day in (date(2024, 1, 30), date(2024, 2, 3))]

    tidied(site)
    cli("backup", site, tmp_path / "shelf")
    cli("restore", copy := tmp_path / "copy", tmp_path / "shelf")
    assert len(january(copy)) == 1 and not faults(copy)
    assert_same_results(daily, copy)
    assert computed_at(copy) == computed_at(site)


def test_a_reader_that_had_found_the_old_folders_follows_their_rows(daily, site, monkeypatch):
    read = Days._read

    def overtaken(*arguments):
        monkeypatch.setattr(Days, "_read", read)
        tidied(site)
        return read(*arguments)

    monkeypatch.setattr(Days, "_read", overtaken)
    with read_lake(waves.load_site(site)) as lake:
        (part,) = Days(lake).results("sector_days", lake.site.calendar.span(*JANUARY))
    pd.testing.assert_frame_equal(part.to_pandas(), results(daily, "sector_days", last="2024-01-31"))


def test_a_day_that_had_no_rows_in_a_table_still_has_none(site):
    """A detector whose rule failed that day takes up an earlier state, and not an empty one."""
    (site / "var/lake/results" / commits(site)["2024-01-30"] / "state_losses.parquet").unlink()
    with open_lake(waves.load_site(site)) as lake:
        compaction.compact(lake, {})
        assert Days(lake).results("state_losses", lake.site.calendar.span(date(2024, 1, 30))) == []
    assert len(january(site)) == 1


def test_days_under_a_rule_with_other_columns_stay_apart_and_a_run_writes_one_folder(site):
    for day in ("2024-01-30", "2024-01-31"):
        file = site / "var/lake/results" / commits(site)[day] / "rule_night_flow.parquet"
        table = pq.ParquetFile(file).read()
        pq.write_table(table.append_column("extra", [[1] * len(table)]), file)
    before, counts = results(site, "rule_night_flow"), []
    for _ in range(3):
        with open_lake(waves.load_site(site)) as lake:
            compaction.compact(lake, {})
        counts.append(len(january(site)))
    assert counts == [3, 2, 2] and manifest(site, "SELECT min(day) FROM days WHERE NOT is_settled") == [("2024-02-01",)]
    pd.testing.assert_frame_equal(results(site, "rule_night_flow"), before)


@pytest.mark.parametrize("problem", ["was altered", "is missing"])
def test_damage_is_not_hidden_in_a_copy(site, caplog, problem):
    file = site / "var/lake/results" / commits(site)["2024-01-29"] / "sector_days.parquet"
    pd.read_parquet(file).assign(volume_m3=1.0).to_parquet(file) if problem == "was altered" else file.unlink()
    tidied(site)
    assert "is damaged, and is not compacted" in caplog.text and len(january(site)) == 2
    (fault,) = faults(site)
    assert fault.names == ["days/2024-01-29"] and fault.problem.endswith(problem)


def test_large_commits_are_left_alone(site, monkeypatch):
    monkeypatch.setattr(compaction, "SMALL_BYTES", 1000)
    before = commits(site)
    tidied(site)
    with open_lake(waves.load_site(site)) as lake:
        assert not compaction.months_due(lake)
    assert commits(site) == before


def test_a_failure_leaves_it_for_the_next_run(site, monkeypatch, caplog):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patched:
        patched.setattr(compaction, "flush", full)
        tidied(site)
    assert "Compaction is left for the next run" in caplog.text
    assert {each.name for each in site.glob("var/lake/results/*")} == set(commits(site).values())
    tidied(site)
    assert len(january(site)) == 1


@pytest.mark.slow
@pytest.mark.parametrize("within", ["lake/compaction", "lake/sweeping"])
def test_a_run_killed_at_any_step_of_it_loses_nothing(daily, tmp_path, within):
    def morning(name, dying_at=None):
        site = shutil.copytree(daily, tmp_path / name)
        return site, *run_apart(["run", site, "--day", DAY, "--engine", "duckdb"], dying_at, within)

    undisturbed, steps, _ = morning("undisturbed")
    assert steps
    for place in firsts(steps):
        site, _, was_killed = morning(f"killed-{place}", place)
        assert was_killed and not faults(site)
        assert_same_results(undisturbed, site)
        run(site, DAY)
        assert len(january(site)) == 1 and not faults(site)
        assert {each.name for each in site.glob("var/lake/results/*")} == set(commits(site).values())
        assert_same_results(undisturbed, site)
