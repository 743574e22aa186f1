import shutil
import sqlite3
from contextlib import closing
from datetime import date

import pytest

from tests.sites import TOWN, deliver, make_site, results, run, town_flows
from waves import WavesError, load_site
from waves.rollup import Keeper, fill, open_rollup

FIRST, LAST = date(2024, 1, 1), date(2024, 1, 5)


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    folder = make_site(tmp_path_factory.mktemp("rollup"))
    deliver(folder, town_flows(last=str(LAST)))
    run(folder, str(LAST))
    return folder


@pytest.fixture
def folder(ran, tmp_path):
    return shutil.copytree(ran, tmp_path / "site")


def filled(folder):
    """How many days were copied, and the means of North and F2."""
    site = load_site(folder)
    with open_rollup(site) as rollup:
        copied, *_ = fill(site, rollup)
        north, meter = rollup.sector_days("North", FIRST, LAST), rollup.sensor_days("F2", FIRST, LAST)
    return copied, [day.mean_inflow_m3h for day in north], [day.mean for day in meter]


def test_only_the_days_that_were_redone_are_copied_again(folder):
    (copied, _, before), again = filled(folder), filled(folder)
    assert (copied, again[0]) == (5, 0)
    deliver(folder, town_flows(last=str(LAST))["2024-01-05":] * 2, "corrected.csv")
    run(folder, str(LAST))
    copied, north, after = filled(folder)
    assert copied == 2
    assert north == results(folder, "sector_days").query("sector == 'North'")["mean_inflow_m3h"].tolist()
    assert after == pytest.approx([*before[:4], 2 * before[4]])


def test_a_meter_that_becomes_a_customer_s_leaves_and_can_come_back(folder):
    _, _, means = filled(folder)
    make_site(folder, TOWN.replace("F2 = {", "F2 = { customer = true,"))
    assert filled(folder)[2] == [None] * 5
    make_site(folder)
    assert filled(folder)[2] == means


@pytest.mark.parametrize("damage", ["garbage", "newer"])
def test_one_that_cannot_be_opened_is_made_again(folder, damage):
    site = load_site(folder)
    if damage == "newer":
        with open_rollup(site) as rollup:
            rollup.connection.execute("PRAGMA user_version = 99")
    else:
        (folder / "var/rollup.sqlite").write_bytes(b"not a database" * 100)
    with closing(Keeper()) as keeper:
        keeper.follow(site)
    with open_rollup(site) as rollup:
        assert rollup.connection.execute("PRAGMA user_version").fetchone() == (1,)
    assert filled(folder)[1][0] == pytest.approx(50, rel=0.02)


def test_it_is_made_again_for_its_own_damage_and_not_for_another_file_s(folder):
    site, path = load_site(folder), folder / "var/rollup.sqlite"
    with closing(Keeper()) as keeper:
        keeper.follow(site)
    with pytest.raises(sqlite3.OperationalError), keeper.reading(site):
        raise sqlite3.OperationalError("database is locked")
    assert path.exists()
    with pytest.raises(WavesError, match="was damaged"), keeper.reading(site) as rollup:
        rollup.connection.execute("DROP TABLE days")
        rollup.extent()
    assert not path.exists()
