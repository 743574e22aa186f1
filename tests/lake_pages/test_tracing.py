"""From an alert to its files, and from a correction to what it changed."""

from hashlib import sha256

import pytest
from playwright.sync_api import expect

from tests.consoles import bearer
from tests.stores import Server


def test_from_an_alert_to_the_very_bytes(browser, site, burst):
    delivered = (site / "inbox/jan.csv").read_bytes()
    with Server(site) as server, browser.new_context(extra_http_headers=bearer(site, "operator")) as context:
        page, errors = context.new_page(), []
        page.on("pageerror", errors.append)
        page.goto(f"{server.url}/alerts/{burst}")
        page.get_by_role("link", name="Where did this figure come from?").press("Enter")
        expect(page.locator("#readings")).to_contain_text(sha256(delivered).hexdigest())
        page.locator("svg.across a", has_text="inbox/jan.csv").filter(has_text="version 2").press("Enter")
        with page.expect_download() as download:
            page.locator("#download").click()
        assert (download.value.suggested_filename, download.value.path().read_bytes()) == ("jan.csv", delivered)

        page.set_viewport_size({"width": 390, "height": 800})
        context.add_cookies([{"name": "waves_language", "value": "fr", "url": server.url}])
        page.goto(server.url)
        assert page.locator(".top nav").evaluate("menu => menu.scrollWidth <= menu.clientWidth")
        page.get_by_role("link", name="Lac", exact=True).click()
        page.locator("[type=file]").set_input_files({"name": "é #1.txt", "mimeType": "text/plain", "buffer": b"Vanne"})
        page.get_by_role("button", name="Ajouter").click()
        expect(page.locator("h1")).to_have_text("files/é #1.txt", timeout=60_000)
        page.get_by_label("Nouvelle étiquette").fill("rue & quai")
        page.keyboard.press("Enter")
        page.on("dialog", lambda question: question.accept())
        page.get_by_role("button", name="Retirer rue & quai").click()
        expect(page.locator("#log")).to_contain_text("Étiquette retirée", timeout=30_000)
        assert not errors


def test_a_lineage_names_the_rule_and_the_settings(operator, site, burst):
    page = operator.get(f"/lake/lineage/{burst}").text
    assert "rules/losses" in page and sha256((site / "site.toml").read_bytes()).hexdigest() in page
    lineage = operator.get(f"/api/lake/lineage/{burst}").json()
    assert lineage["subject"]["properties"]["started_at"].endswith("+01:00")
    assert {each["role"]: each["days"] for each in lineage["parents"] if each["days"]} == {
        "evidence": 1,
        "baseline": 19,
    }


def test_an_impact_names_the_day_and_the_alert_that_changed(operator, burst):
    impact = operator.get("/api/lake/impact/inbox/jan.csv").json()
    assert [each["day"] for each in impact["days"]] == ["2024-01-20"]
    assert [each["after"]["name"] for each in impact["alerts"]] == [f"alerts/{burst}"]
    page = operator.get("/lake/impact/inbox/jan.csv").text
    assert "Saturday 20 January 2024" in page and burst in page


def test_two_versions_of_an_export_are_compared_by_their_readings(operator):
    readings = operator.get("/api/lake/diff", params={"after": "inbox/jan.csv"}).json()["readings"]
    assert (readings["changed"], readings["examples"][0]["read_at"]) == (21, "2024-01-20T03:00:00+01:00")
    assert operator.get("/lake/diff?after=inbox/jan.csv@1").status_code == 422


def test_what_the_pipeline_says_of_a_version_is_in_the_readers_language(console):
    client = console.signed_in("viewer")
    client.cookies["waves_language"] = "fr"
    assert "Livré de nouveau" in client.get("/lake/objects/inbox/jan.csv").text
    day = client.get("/lake/objects/days/2024-01-20").text
    assert "les mesures." in day and "North" in day.partition('id="sectors"')[2].partition("</section>")[0]


@pytest.mark.parametrize("language", ["en", "fr"])
def test_every_kind_has_its_pages(console, burst, language):
    client = console.signed_in("admin", customers=True)
    client.cookies["waves_language"] = language
    kinds = [each["value"] for each in client.get("/api/lake/groupings/kind").json()["collections"]]
    assert {"export", "day", "alert", "rule", "settings", "run", "report"} <= set(kinds)
    addresses = ["/lake?group=tag&page=2", "/lake/log", "/lake/keeping", "/lake/diff?after=days/2024-01-20"]
    addresses.append(f"/lake/diff?before=site.toml&after=alerts/{burst}")
    for kind in kinds:
        name = client.get(f"/api/lake/search?facet=kind={kind}").json()["hits"][0]["name"].replace("#", "%23")
        addresses += [f"/lake/{page}/{name}" for page in ("objects", "lineage", "impact")]
    assert {address: client.get(address).status_code for address in addresses} == dict.fromkeys(addresses, 200)
