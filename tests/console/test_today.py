"""Today tells what to do, what has changed, and what is not known."""

from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from streaming.servers.addresses import claim
from tests.boards import alert, assign, tell
from tests.consoles import open_console
from tests.sites import ZONE, deliver, make_site, run, town_flows
from waves import clock, load_site
from waves.console.activity import live_gap
from waves.delivery.outbox import Envelope, open_outbox
from waves.live.state import FilterState, SpeedLayer, Traffic
from waves.serving import set_status
from waves.serving.journal import open_journal
from waves.timeline import HOUR, MINUTE, instant


@pytest.fixture
def console(tmp_path):
    with open_console(make_site(tmp_path)) as console:
        yield console


def changes(client):
    return {each["change"]: [one["id"] for one in each["first"]] for each in client.get("/api/today").json()["changes"]}


def test_a_site_that_has_not_run_is_not_called_healthy(console):
    page = console.client().get("/").text
    assert "No day has been analysed yet" in page
    assert "No alert needs action" not in page


def test_losses_come_first_by_the_water_to_recover(console):
    folder, client = console.folder, console.client()
    tell(folder, alert(kind="sensor_fault", sensor="F1", flow=None), alert("North", 5.0))
    (largest,) = tell(folder, alert("<b>Sud</b>", 20.0))
    assign(folder, largest, "crew-north")
    today = client.get("/api/today").json()
    assert [(group["name"], group["count"]) for group in today["groups"]] == [("loss", 2), ("sensor_fault", 1)]
    assert [each["alert"]["flow_m3h"] for each in today["groups"][0]["first"]] == [20, 5]
    assert (today["loss_m3h"], today["cost_per_day"]) == (25, 480)
    page = client.get("/").text
    for words in ("3 alerts need action", "sector &lt;b&gt;Sud", "€384 a day", "assigned to crew-north", "Provisional"):
        assert words in page

    set_status(load_site(folder), largest, "repaired")
    assert client.get("/api/today").json()["loss_m3h"] == 5


def test_each_person_is_told_what_has_changed_since_their_own_review(console):
    folder, site = console.folder, load_site(console.folder)
    mine, theirs = console.signed_in("viewer"), console.signed_in("operator")
    names = ("grown", "ended", "retracted", "set_aside", "wandered")
    ids = {name: tell(folder, alert(name)) for name in names}
    assert mine.post("/api/today/review", json={}).status_code == 200
    assert changes(mine) == {}

    tell(folder, alert("grown", 15.0), alert("ended", ended=1), alert("wandered", 12.0), hour=2)
    ids["new"] = tell(folder, alert("new"), hour=2)
    ids["came_and_went"] = tell(folder, alert("brief", ended=1), hour=2)
    set_status(site, *ids["set_aside"], "dismissed")
    with open_journal(site) as journal:
        journal.save([replace(journal.alert(*ids["retracted"]), verdict="retracted")])
    del ids["wandered"]
    assert changes(mine) == ids
    assert "1 has grown" in mine.get("/").text
    mine.cookies.set("waves_language", "fr")
    assert "aggravée" in mine.get("/").text

    theirs.post("/api/today/review", json={})
    assert (changes(theirs), changes(mine)) == ({}, ids)


def test_an_alert_raised_while_the_page_was_read_stays_new_even_after_a_restart(console):
    client = console.client()
    tell(console.folder, alert("North"))
    mark = client.get("/api/today").json()["mark"]
    unseen = tell(console.folder, alert("South"))
    client.post("/api/today/review", json={"mark": mark})
    with open_console(console.folder) as restarted:
        assert changes(restarted.client()) == {"new": unseen}


def test_customers_alerts_are_counted_but_not_shown(console):
    without, holder = console.signed_in("admin"), console.signed_in("viewer", customers=True)
    without.post("/api/today/review", json={})
    tell(console.folder, alert(kind="customer_leak", sensor="customer/7", flow=0.02))
    page = without.get("/").text
    assert "1 alert on a customer’s meter is hidden" in page
    assert "customer/7" not in page + without.get("/api/today").text
    assert "customer/7" in holder.get("/").text


def test_old_results_and_unassessed_sectors_are_told(tmp_path, monkeypatch):
    def page_at(when):
        monkeypatch.setattr(clock, "now", lambda: instant(datetime.fromisoformat(when).replace(tzinfo=ZoneInfo(ZONE))))
        return client.get("/").text

    flows = town_flows("2024-01-01", "2024-01-21")
    flows.loc["2024-01-21", "F1"] = np.nan
    deliver(make_site(tmp_path), flows)
    run(tmp_path, "2024-01-01", "2024-01-20")
    with open_console(tmp_path) as console:
        client = console.client()
        assert "No alert needs action" in page_at("2024-01-22 08:00")
        late = page_at("2024-01-22 09:30")
        assert "The last day analysed is Saturday 20 January 2024" in late
        assert "No alert needs action" not in late

        run(tmp_path, "2024-01-21")
        page, today = page_at("2024-01-22 09:30"), client.get("/api/today").json()
    assert today["days_missing"] == 0
    (blind,) = today["assessment"]["blind"]
    assert (blind["sector"], blind["reason"]) == ("North", "not_assessed")
    assert blind["meters"] == [{"sensor": "F1", "share": 0, "excluded": None}]
    assert "could not be assessed" in page
    assert "No alert needs action" not in page


def test_a_speed_layer_that_has_run_is_told_when_it_is_down(console):
    client = console.client()
    assert client.get("/api/today").json()["live"] is None
    with claim(console.served.site):
        pass
    assert client.get("/api/today").json()["live"] == {"state": "down", "reached": None}
    assert "Live alerts have stopped" in client.get("/").text


@pytest.mark.parametrize(
    ("read", "native", "losses", "state"),
    [(9, 0, 0, None), (0, 30, 30, None), (9, 3, 3, "behind"), (9, 0, 3, "behind")],
    ids=["in step", "no live sensors", "readings stopped", "a filter lags"],
)
def test_a_speed_layer_is_behind_once_it_has_had_readings(console, read, native, losses, state):
    def hours_behind(name, hours, problem=None):
        return FilterState(name, "worker", clock.now() - hours * HOUR, problem, 0, 0, Traffic(read))

    filters = hours_behind("native", native), hours_behind("losses", losses), hours_behind("own", 99, "it failed.")
    gap = live_gap(console.served.site, SpeedLayer(filters))
    assert (gap and gap.state) == state


def test_messages_that_do_not_go_are_told(console, monkeypatch):
    client, later = console.client(), clock.now() + 20 * MINUTE
    with open_outbox(load_site(console.folder).var) as outbox:
        outbox.add(["urgent"], Envelope("mail", "duty@example.org", "duty", "urgent", "Burst", "1", False), b"")
    assert "waiting to be sent" not in client.get("/").text
    monkeypatch.setattr(clock, "now", lambda: later)
    assert "waiting to be sent" in client.get("/").text
