"""The water saved, where the answer is known."""

from datetime import date

import pytest

from waves.serving.savings import like_nights


def repair(duty, alert_id, at):
    answer = duty.post(f"/api/alerts/{alert_id}/status", json={"status": "repaired", "repaired_at": at})
    return answer.raise_for_status().json()["saved"]


@pytest.mark.parametrize(
    ("sector", "at", "outcome", "method", "flow_m3h", "hours"),
    [
        ("Mended", "2024-01-25T14:00", "gone", "night_flow", 10, 26 * 24 + 10),
        ("Mended", "2024-02-01T00:00", "gone", "night_flow", 10, 20 * 24),
        ("Quick", "2024-01-29T20:00", "gone", "inflow", 25, 22 * 24 + 4),
        ("Slow", "2024-02-08T12:00", "gone", "night_flow", 6, 12 * 24 + 12),
        ("Halved", "2024-02-14T10:00", "partly", "night_flow", 10, 6 * 24 + 14),
    ],
)
def test_the_saving_is_the_flow_that_stopped(duty, ids, sector, at, outcome, method, flow_m3h, hours):
    saved = repair(duty, ids[sector], at)
    assert (saved["outcome"], saved["method"]) == (outcome, method)
    assert saved["flow_m3h"] == pytest.approx(flow_m3h, rel=0.1)
    assert saved["volume_m3"] == pytest.approx(flow_m3h * hours, rel=0.1)
    assert saved["value"] == pytest.approx(0.5 * saved["volume_m3"])
    assert saved["horizon_m3"] == pytest.approx(365 * 24 * saved["flow_m3h"])
    assert saved["method_text"] in duty.get(f"/alerts/{ids[sector]}").text


def test_a_repair_that_stopped_nothing_is_warned_of(duty, ids):
    saved = repair(duty, ids["Failed"], "2024-02-16T12:00")
    assert (saved["outcome"], saved["volume_m3"], saved["horizon_m3"]) == ("persists", None, None)
    assert "The loss has not gone" in duty.get(f"/alerts/{ids['Failed']}").text


def test_nothing_is_claimed_before_there_are_readings(duty, ids):
    saved = repair(duty, ids["Old"], "2024-02-20T22:00")
    assert (saved["outcome"], saved["flow_m3h"], saved["method"]) == ("not_yet", None, None)
    assert "Not yet measurable" in duty.get(f"/alerts/{ids['Old']}").text


def test_the_count_stops_at_the_horizon(duty, ids, monkeypatch):
    monkeypatch.setattr("waves.serving.savings.HORIZON_DAYS", 10)
    saved = repair(duty, ids["Mended"], "2024-01-25T14:00")
    assert saved["volume_m3"] == pytest.approx(240 * saved["flow_m3h"])


def test_a_weekend_is_compared_only_with_a_weekend():
    thursday, saturday, next_saturday, monday = (date(2024, 1, day) for day in (4, 6, 13, 15))
    assert like_nights({thursday: 40}, {saturday: 55}, ()) == ([], [])
    assert like_nights({thursday: 40, saturday: 65}, {next_saturday: 55}, ()) == ([65], [55])
    assert like_nights({thursday: 40, saturday: 65}, {next_saturday: 55, monday: 30}, ()) == ([40], [30])
    assert like_nights({thursday: 40}, {monday: 55}, {monday}) == ([], [])


def test_only_a_loss_has_a_saving(duty, ids):
    assert repair(duty, ids["P1"], "2024-02-20T12:00") is None


def test_the_command_tells_the_same(cli, console, ids):
    cli("alert", console.folder, ids["Mended"], "--status", "repaired", "--repaired-at", "2024-01-25 14:00")
    shown = " ".join(cli("alert", console.folder, ids["Mended"]).out.split())
    assert "repaired_at 2024-01-25T14:00:00+01:00 repair The loss has gone" in shown
    assert float(shown.partition("saved_m3")[2].split()[0]) == pytest.approx(6340, rel=0.1)
