from datetime import date

import pandas as pd
import pytest

import waves
from tests.sites import TOWN, ZONE, deliver, make_site, run, town_flows

DAY = date(2024, 1, 20)
FLOWS = town_flows(burst="2024-01-20 03:00").rename(columns={"F2": "Île 2"})
BODY = TOWN.replace("F2 =", '"F2" =').replace("F2", "Île 2")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = make_site(tmp_path_factory.mktemp("frames"), BODY)
    deliver(folder, FLOWS)
    run(folder, str(DAY))
    return waves.load_site(folder)


def test_readings_come_back_as_they_were_delivered(site):
    readings = waves.read_readings(site, date(2024, 1, 19), DAY).pivot(index="time", columns="sensor", values="value")
    pd.testing.assert_frame_equal(readings, FLOWS["2024-01-19":], check_names=False, check_freq=False)


def test_a_rules_results_and_the_days_agree_with_the_readings(site):
    north = (FLOWS["F1"] - FLOWS["Île 2"])["2024-01-20":]
    inflows = waves.read_results(site, "net-inflow", DAY).query("sector == 'North'")
    assert list(inflows["window_start"]) == list(north.index)
    assert list(inflows["inflow_m3h"]) == pytest.approx(list(north))
    days = waves.read_sector_days(site, date(2024, 1, 18), DAY).set_index(["day", "sector"])
    assert len(days) == 6
    assert days.loc[(DAY, "North"), "volume_m3"] == pytest.approx(north.sum())
    with pytest.raises(waves.InputError, match='Did you mean "net-inflow"'):
        waves.read_results(site, "net-inflows", DAY)


def test_a_day_may_be_text_and_anything_else_is_refused(site):
    pd.testing.assert_frame_equal(waves.read_sector_days(site, "2024-01-20"), waves.read_sector_days(site, DAY))
    for wrong in ("20/01/2024", pd.Timestamp("2024-01-20 03:00")):
        with pytest.raises(waves.InputError, match="is not a day"):
            waves.read_readings(site, wrong)


def test_alerts_have_typed_columns(site):
    (burst,) = waves.read_alerts(site).itertuples()
    assert (burst.kind, burst.sector, burst.started_at) == ("burst", "North", pd.Timestamp("2024-01-20 03:00", tz=ZONE))
    assert burst.ended_at is pd.NaT and burst.flow_m3h == pytest.approx(10, abs=1)


def test_a_site_that_has_not_run_gives_empty_frames_with_the_same_columns(site, tmp_path):
    def frames(site):
        yield waves.read_alerts(site)
        yield waves.read_readings(site, DAY)
        yield waves.read_sector_days(site, DAY)
        yield waves.read_results(site, "net-inflow", DAY)

    for empty, full in zip(frames(waves.load_site(make_site(tmp_path, BODY))), frames(site), strict=True):
        assert empty.empty and dict(empty.dtypes) == dict(full.dtypes)
