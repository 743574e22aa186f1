"""However readings are saved, they are read back the same. WAVES_TEST_SEEDS=0-500 tries more."""

import random

import numpy as np
import pandas as pd
import pytest

import waves
from tests.ingest.dialects import each_way, random_dialect, save
from tests.seeds import seeds
from tests.sites import make_site
from waves.ingest import read_export
from waves.ingest.formats import delimited
from waves.site.units import STORED_UNITS

SENSORS = """
[sensors]
"Débit Nord" = { measures = "flow", unit = "m3/h" }
P1 = { measures = "pressure", unit = "bar" }
"T 2" = { measures = "level", unit = "m" }
"""
MARKERS = (-999, -999.9, -9999, -9999.9, -9999.99, -99999)
WAYS = each_way()


def assert_read_back(site, table, dialect, folder, seed=0):
    units = {sensor.id: STORED_UNITS[sensor.entry.measures] for sensor in site.sensors}
    (folder / "export").write_bytes(save(table, units, dialect, random.Random(seed)))
    with read_export(site, folder / "export") as preview:
        assert (preview.export.problems, preview.unknown_tags) == ([], []), dialect
        found = preview.db.sql(
            "SELECT url_decode(sensor) AS sensor, time, value, quality FROM readings ORDER BY 2, 1"
        ).df()
    expected = table[sorted(table)].set_axis(table.index.as_unit("us").asi8).stack().dropna()
    assert list(zip(found["time"], found["sensor"], strict=True)) == list(expected.index), dialect
    np.testing.assert_allclose(found["value"], expected, rtol=1e-9, atol=1e-9, err_msg=str(dialect))
    assert set(found["quality"]) == {"good"}


@pytest.mark.parametrize("seed", seeds(60))
def test_random_readings_in_a_random_dialect(tmp_path, monkeypatch, seed):
    draw, numbers = random.Random(seed), np.random.default_rng(seed)
    zone = draw.choice(["Europe/Paris", "UTC", "America/Chicago", "Australia/Adelaide"])
    # The changes of the clocks in those zones, a leap day, a new year, and days that could be months.
    start = draw.choice(["03-30", "10-26", "03-09", "11-02", "04-06", "10-05", "02-28", "12-31", "07-12"])
    step = draw.choice(["1h", "30min", "20min", "37min13s"])
    index = pd.date_range(f"2024-{start}", periods=draw.randint(2, 150), freq=step, tz=zone)
    table = pd.DataFrame(
        {
            name: numbers.normal(0, 10 ** draw.randint(0, 4), len(index)).round(draw.randint(0, 4))
            for name in ("Débit Nord", "P1", "T 2")
        },
        index,
    )
    table = table.mask(
        (numbers.random(table.shape) < 0.1)
        | np.any([(table * each).round(6).isin(MARKERS) for each in (1, 24, 100)], axis=0)
    )
    # Whole numbers beside 1,250 prove nothing of the decimal mark.
    table.iloc[0] = 0.25, 0.125, 0.0625
    dialect = random_dialect(draw)
    order = "mdy" if dialect.stamp == "american" else "dmy"
    site = waves.load_site(make_site(tmp_path, SENSORS, f'date_order = "{order}"', zone))
    monkeypatch.setattr(delimited, "_CHUNK", draw.choice([701, 4096, 10**6]))
    assert_read_back(site, table, dialect, tmp_path, seed)


@pytest.fixture(scope="module")
def real(outside_data):
    """Each site, and its readings as pandas reads them."""
    ltown = pd.concat(
        [
            pd.read_csv(file, sep=";", decimal=",", index_col=0, parse_dates=True)
            for file in (outside_data / "ltown/inbox").iterdir()
        ],
        axis=1,
    )
    bwdf = pd.read_excel(outside_data / "bwdf/inbox/InflowData.xlsx", index_col=0, engine="calamine").astype(float)
    bwdf.index = pd.to_datetime(bwdf.index, dayfirst=True).tz_localize("Europe/Rome", ambiguous="infer")
    bwdf = bwdf.rename(columns=lambda name: name.removesuffix(" (L/s)"))
    return {"ltown": ltown.tz_localize("UTC"), "bwdf": 3.6 * bwdf}


def check_real(real, outside_data, name, way, folder, part=slice(None)):
    site = waves.load_site(outside_data / name)
    # The tables are in stored units, which BWDF's site.toml is not.
    sensors = {
        key: (entry.model_copy(update={"unit": STORED_UNITS[entry.measures]}),)
        for key, (entry,) in site.settings.sensors.items()
    }
    site = type(site)(folder, site.settings.model_copy(update={"sensors": sensors}))
    assert_read_back(site, real[name].loc[part], WAYS[way], folder)


@pytest.mark.parametrize("way", WAYS)
def test_days_of_real_data_saved_again(real, outside_data, tmp_path, way):
    check_real(real, outside_data, "ltown", way, tmp_path, slice("2019-01-15 22:00", "2019-01-16 02:00"))
    check_real(real, outside_data, "bwdf", way, tmp_path, slice("2021-10-30", "2021-10-31"))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ltown", "bwdf"])
@pytest.mark.parametrize("way", WAYS)
def test_all_of_the_real_data_saved_again(real, outside_data, tmp_path, name, way):
    check_real(real, outside_data, name, way, tmp_path)
