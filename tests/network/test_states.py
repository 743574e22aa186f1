"""Green is only for what is known to be well."""

import numpy as np

from tests.boards import alert, tell
from tests.consoles import open_console
from tests.sites import deliver, make_site, run, town_flows


def states(client):
    return {row["name"]: row["state"] for row in client.get("/api/sectors").json()["sectors"]}


def test_old_results_are_not_shown_as_health(viewer):
    assert viewer.get("/api/sectors").json()["counts"] == {"loss": 1, "stale": 2}
    for path in ("/sectors", "/sensors", "/sectors/South", "/sensors/F1"):
        page = viewer.get(path).text
        assert "The last day analysed is Wednesday 10 April 2024." in page
        assert "badge calm" not in page
    assert "calm" not in viewer.get("/api/maps/network").text


def test_a_sector_being_learnt_or_behind_a_dead_meter_is_not_called_calm(tmp_path, next_morning):
    settings = """
    [sensors]
    F1 = { measures = "flow", unit = "m3/h" }
    F2 = { measures = "flow", unit = "m3/h" }
    [sectors]
    North = { in = ["F1"] }
    South = { in = ["F2"] }
    """
    folder, table = make_site(tmp_path, settings), town_flows("2024-04-08", "2024-04-10")
    table.loc["2024-04-10":, "F2"] = np.nan
    deliver(folder, table)
    run(folder, "2024-04-10")
    tell(folder, alert(None, None, hour=70 * 24, kind="sensor_fault", sensor="F2"), hour=70 * 24)
    with open_console(folder) as console:
        assert states(console.client()) == {"South": "unassessed", "North": "unsure"}
