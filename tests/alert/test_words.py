"""What operators say of an alert, by the API and by the command."""

import json
import re

import pytest

from tests.sites import alerts

MARKUP = '<script>alert(1)</script> "{0}" {{ 7*7 }}\n=1+1'


def post(client, alert_id, what, **word):
    return client.post(f"/api/alerts/{alert_id}/{what}", json=word).raise_for_status().json()


def test_the_history_says_who_did_what(duty, ids):
    name = ids["Failed"]
    noted = post(duty, name, "notes", note=MARKUP)
    assert (noted["status"], noted["note"]) == ("open", MARKUP)
    assert post(duty, name.lower(), "assignee", assignee="  crew  <i>north</i> ")["status"] == "open"
    assert post(duty, name, "status", status="acknowledged")["assignee"] == "crew <i>north</i>"
    assert duty.get("/api/assignees").json()[0] == "crew <i>north</i>"
    assert not post(duty, name, "status", status="dismissed")["needs_action"]
    assert not post(duty, name, "notes", note="irrigation")["needs_action"]
    assert post(duty, name, "assignee")["assignee"] is None
    last = post(duty, name, "status", status="open")
    told = ("noted", "assigned", "acknowledged", "dismissed", "noted", "unassigned", "open")
    expected = [("began", None), ("detected", None), *((what, "duty") for what in told)]
    assert [(each["what"], each["by"]) for each in last["history"]] == expected
    page = duty.get(f"/alerts/{name}").text
    assert "&lt;script&gt;alert(1)" in page and "<script>alert" not in page and "<i>north" not in page


def test_a_note_or_a_crew_does_not_deny_planned_work(cli, console, duty, ids):
    cli("work", "add", console.folder, "--sector", "Quick", "--from", "2024-01-29", "--until", "2024-01-29")
    assert post(duty, ids["Quick"], "notes", note="seen")["explained_by"] == "W-1"
    assert post(duty, ids["Quick"], "assignee", assignee="crew-south")["explained_by"] == "W-1"
    assert "work" in {band["role"] for band in duty.get(f"/api/alerts/{ids['Quick']}/chart").json()["bands"]}
    assert post(duty, ids["Quick"], "status", status="open")["explained_by"] is None


def test_the_command_assigns_and_the_triplestore_has_the_crew(cli, console, ids):
    site, name = console.folder, ids["Old"]
    assert cli("alert", site, name, "--assign", "équipe 2", "--status", "acknowledged").out.endswith("and assigned\n")
    cli("alert", site, name, "--note", "valve shut")
    query = f'SELECT * {{ ?a waves:id "{name}" ; waves:assignee ?crew ; waves:note ?note }}'
    (found,) = json.loads(cli("sparql", site, query, "--format", "json").out)["results"]["bindings"]
    assert (found["crew"]["value"], found["note"]["value"]) == ("équipe 2", "valve shut")
    assert "assigned to équipe 2" in cli("alert", site, name).out
    cli("alert", site, name, "--assign", "")
    assert next(row for row in alerts(site) if row["id"] == name)["assignee"] is None
    assert (
        "takes a time such as" in cli("alert", site, name, "--status", "repaired", "--repaired-at", "noon", code=2).err
    )


@pytest.mark.parametrize(
    ("what", "word", "cause"),
    [
        ("status", {"status": "fixed"}, "status"),
        ("status", {"status": "repaired", "repaired_at": "0001-01-01T00:00"}, "before the alert began"),
        ("status", {"status": "repaired", "repaired_at": "9999-12-31T23:59"}, "in the future"),
        ("status", {"status": "open", "repaired_at": "2024-02-01T00:00"}, "goes with the status repaired"),
        ("notes", {"note": " \n"}, "empty"),
        ("notes", {"note": "x" * 10_001}, "at most 10000"),
        ("assignee", {"crew": "north"}, "crew"),
    ],
)
def test_a_mistake_records_nothing(duty, ids, what, word, cause):
    answer = duty.post(f"/api/alerts/{ids['Mended']}/{what}", json=word)
    assert answer.status_code in (400, 422) and cause in answer.json()["detail"]
    assert not any(each["by"] for each in duty.get(f"/api/alerts/{ids['Mended']}").json()["history"])


def test_next_goes_through_all_that_need_action(cli, console, duty):
    ranked = [row["id"] for row in json.loads(cli("alerts", console.folder, "--needs-action", "--format", "json").out)]
    walked = [duty.get(f"/api/alerts/{name}").json() for name in ranked]
    assert [each["next"] for each in walked] == [*ranked[1:], None]
    assert [each["previous"] for each in walked] == [None, *ranked[:-1]]
    closed = post(duty, ranked[1], "status", status="dismissed")
    assert (closed["previous"], closed["rank"], closed["next"]) == (ranked[0], None, ranked[2])


def test_a_customers_alert_needs_its_right_and_a_viewer_has_no_forms(console, duty, ids):
    operator, address = console.signed_in("operator"), f"/alerts/{ids['customer']}"
    for path in (address, f"/api{address}", f"/api{address}/chart", f"/api{address}/map"):
        assert (operator.get(path).status_code, duty.get(path).status_code) == (403, 200)
    assert operator.post(f"/api{address}/notes", json={"note": "x"}).status_code == 403
    assert operator.get(f"/api/alerts/{ids['Trunk']}").json()["next"] == ids["Frozen"]
    assert "data-api" not in console.signed_in("viewer").get(f"/alerts/{ids['Old']}").text.partition("<main")[2]
    assert operator.get("/alerts/A-0").status_code == 404


def test_a_customers_leak_leads_to_the_meter_s_name(duty, ids):
    link = re.search(r'href="(/sensors/[^"]+)"', duty.get(f"/alerts/{ids['customer']}").text)
    assert "Sensor Villa" in duty.get(link[1]).text
