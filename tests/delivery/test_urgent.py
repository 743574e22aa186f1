from dataclasses import replace

import feedparser
import pytest

import waves
from tests.consoles import open_console
from tests.live_sites import play, wait_for, workers_apart
from tests.receivers import recipient, text
from tests.sites import TOWN, deliver, make_site, run, town_flows
from tests.stores import Server
from waves import clock
from waves.care.watch import keeping_watch
from waves.delivery.state import delivery_state
from waves.delivery.urgent import IN_AN_HOUR, PAUSE
from waves.results import Alert
from waves.serving import set_status
from waves.serving.journal import open_journal
from waves.serving.live import record_live
from waves.timeline import DAY, HOUR, Span

ONSET = 19_742 * DAY
DUTY = recipient("duty@example.org")


def alert(kind="burst", sector="North", sensor=None, hour=0):
    return Alert("losses", kind, sector, sensor, ONSET + hour * HOUR, ONSET + (hour + 1) * HOUR, flow_m3h=10.0)


def tell(site, *alerts):
    return record_live(site, "losses", 1, alerts, max(each.detected_at for each in alerts))


def judge(site, published, verdict):
    with open_journal(site) as journal, journal.transaction():
        journal.save([replace(published, verdict=verdict, layer="batch", judged_at=clock.now())])


def subjects(box, address="duty@example.org"):
    return [mail["Subject"].removeprefix("[Town] ") for mail in box.to(address)]


@pytest.fixture
def town(tmp_path, box):
    return lambda *recipients: waves.load_site(make_site(tmp_path, TOWN + box.settings + "".join(recipients)))


def test_an_alert_is_told_once_and_its_retraction_to_the_same_people(town, box, hook, cli):
    people = DUTY, recipient(hook.url), recipient("south@example.org", sectors="South")
    (burst,) = tell(site := town(*people), alert())
    with keeping_watch(site):
        box.wait_for(1), hook.wait_for(1)
    for verdict in ("confirmed", "retracted", "retracted", "confirmed"):
        judge(site, burst, verdict)
        cli("outbox", "send", site.folder)
        if verdict == "retracted":
            town(*people, recipient("new@example.org"))
    burst_of = "Burst in sector North, 10.0 m³/h"
    assert subjects(box) == [f"Urgent: {burst_of}", "Retracted: Burst in sector North", f"Stands again: {burst_of}"]
    assert subjects(box, "new@example.org") == [f"Urgent: {burst_of}"] and not box.to("south@example.org")
    assert f"/alerts/{burst.id}" in text(box.received[0]) and "will confirm or retract it" in text(box.received[0])
    told = [(event["type"], each["id"]) for event in hook.events for each in event["data"]["alerts"]]
    assert told == [(f"alert.{news}", burst.id) for news in ("raised", "retracted", "restored")]


def test_what_is_not_urgent_or_is_set_aside_is_not_told(town, box, cli):
    site = town(DUTY, recipient("leaks@example.org", urgent_kinds=["leak"]))
    with open_journal(site) as journal:
        journal.add_work(["South"], Span(ONSET - HOUR, ONSET + 9 * HOUR), None, None)
    (false,) = tell(site, replace(alert(hour=-24), ended_at=ONSET - 21 * HOUR))
    set_status(site, false.id, "dismissed")
    tell(site, alert(), alert(sector="South"), alert("leak", "East"), alert("pressure", sensor="customer/3"))
    cli("outbox", "send", site.folder)
    assert not subjects(box) and subjects(box, "leaks@example.org") == ["Urgent: Leak in sector East, 10.0 m³/h"]


def test_a_storm_is_gathered_and_nothing_is_dropped(town, box, cli, later):
    site = town(DUTY)
    for number in range(IN_AN_HOUR + 1):
        tell(site, alert(sector=f"S{number}"))
        cli("outbox", "send", site.folder)
    tell(site, *(alert(sector=f"T{number}") for number in range(200)))
    cli("outbox", "send", site.folder)
    assert len(box.received) == IN_AN_HOUR and "every 10 minutes" in text(box.received[-1])
    for _ in range(2):
        later(PAUSE)
        cli("outbox", "send", site.folder)
    assert subjects(box)[IN_AN_HOUR:] == ["201 urgent alerts"]


def test_the_feed(town):
    site = town()
    with open_console(site.folder) as console:
        viewer = console.signed_in("viewer")

        def titles(query="", client=viewer):
            feed = feedparser.parse(client.get(f"/feed.atom{query}").raise_for_status().content)
            assert (feed.version, feed.bozo, feed.feed.author) == (
                "atom10",
                False,
                "WAVES",
            ) and feed.feed.updated_parsed
            assert all(each.id.startswith("urn:uuid:") and "/alerts/A-" in each.link for each in feed.entries)
            return [each.title.partition(",")[0] for each in feed.entries]

        assert titles() == []
        north, *_ = tell(site, alert(), alert("leak", "South", hour=1), alert(sector="<i>\x01&", hour=2))
        tell(site, alert("pressure", "South", "customer/3"))
        assert titles() == ["Burst in sector <i> &", "Burst in sector North"]
        assert titles("?sector=South") == [] and titles("?sector=South&kind=leak") == ["Leak in sector South"]
        assert len(titles("?sector=South", console.signed_in("viewer", customers=True))) == 1
        judge(site, north, "retracted")
        assert titles("?sector=North") == ["Retracted: Burst in sector North"]
        refused = (viewer.get(f"/feed.atom?{query}") for query in ("sector=West", "kind=x", "kind=customer_leak"))
        assert [each.status_code for each in refused] == [404, 422, 403]
        assert console.client().get("/feed.atom").status_code == 401


def test_the_outbox_in_the_console(town, box, cli):
    site = town(recipient("duty@example.org", customers=True))
    box.refusals["duty@example.org"] = "550 <b>no</b>"
    tell(site, alert("pressure", sensor="customer/3"))
    cli("outbox", "send", site.folder)
    with open_console(site.folder) as console:
        admin, operator = console.signed_in("admin"), console.signed_in("operator")
        page = admin.get("/outbox?state=failed").text
        assert "550 &lt;b&gt;no" in page and "customer/3" not in page + admin.get("/api/outbox").text
        assert "customer/3" in console.signed_in("admin", customers=True).get("/api/outbox").text
        assert operator.get("/api/outbox").status_code == operator.post("/api/outbox/retry").status_code == 403
        box.refusals.clear()
        assert admin.post("/api/outbox/1/retry").json()[0]["retried_by"] == "admin"
        assert admin.post("/api/outbox/7/retry").status_code == 404
        assert admin.post("/api/outbox/test", json={"to": "stranger@example.org"}).status_code == 400
        assert admin.post("/api/outbox/test", json={}).status_code == 200
        assert "admin sent this" in text(box.wait_for(2)[1])
        assert admin.get("/api/outbox?limit=1").json()["before"] == 2


@pytest.mark.slow
def test_the_server_tells_what_a_dead_worker_left_in_the_journal(town, box):
    tell(site := town(DUTY), alert())
    with Server(site.folder):
        assert "Burst in sector North" in box.wait_for(1)[0]["Subject"]
        tell(site, alert(sector="South"))
        assert "Burst in sector South" in box.wait_for(2)[1]["Subject"]


@pytest.mark.slow
def test_a_worker_alone_tells_of_a_burst_and_the_morning_of_its_retraction(live_site, tmp_path, box):
    folder, true = live_site(tmp_path, TOWN + box.settings + DUTY), town_flows()
    deliver(folder, true[:"2024-01-18"])
    run(folder, "2024-01-18")
    with workers_apart(folder) as start:
        start()
        play(folder, town_flows(burst="2024-01-19 10:00")["2024-01-19":"2024-01-19 20:00"])
        wait_for(lambda: delivery_state(waves.load_site(folder)).sent)
    deliver(folder, true["2024-01-19":], "true.csv")
    run(folder, "2024-01-19", "2024-01-20")
    assert [each.partition(",")[0] for each in subjects(box)] == [
        "Urgent: Burst in sector North",
        "Retracted: Burst in sector North",
    ]


def test_the_watch_learns_from_the_list_of_sensors_that_a_meter_is_a_customer_s(tmp_path, box):
    def list_meter(customer):
        (tmp_path / "sensors.csv").write_text(f"id,measures,unit,customer\nF1,flow,m3/h,{customer}\n")

    list_meter("false")
    billing = recipient("billing@example.org", customers=True)
    settings = f'sensors = "sensors.csv"\n{box.settings}{DUTY}{billing}'
    site = waves.load_site(make_site(tmp_path, settings))
    with keeping_watch(site):
        tell(site, alert())
        box.wait_for(2)
        list_meter("true")
        tell(site, alert("pressure", sensor="F1"))
        wait_for(lambda: len(box.to("billing@example.org")) == 2)
    assert len(box.to("duty@example.org")) == 1
