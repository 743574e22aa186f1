"""The alert's page in Chromium, on a real `waves serve`."""

import pytest
from playwright.sync_api import expect

from tests.sites import commits, deliver, make_site, run, town_flows
from tests.stores import Server

MARKUP = "<img src=x onerror=document.title='run'><b>valve</b>"


@pytest.fixture
def page(browser):
    with browser.new_context(timezone_id="Asia/Tokyo") as context:
        page, errors = context.new_page(), []
        page.on("pageerror", errors.append)
        yield page
        assert not errors


def test_an_acknowledgement_outlasts_a_rerun_and_a_restart(page, tmp_path):
    deliver(make_site(tmp_path), town_flows(burst="2024-01-20 03:00"))
    run(tmp_path, "2024-01-20")
    with Server(tmp_path) as server:
        page.goto(server.url)
        page.get_by_role("link", name="Burst in sector North").first.click()
        path = page.url.removeprefix(server.url)

        period = page.locator(".chart [aria-live]")
        expect(period).to_contain_text("21 Jan 2024, 00:00. Measured inflow: from", timeout=30_000)
        whole = period.inner_text()
        page.locator(".chart .plot").press("+")
        expect(period).not_to_contain_text("21 Jan 2024")
        page.get_by_role("button", name="Reset").click()
        expect(period).to_have_text(whole)

        page.get_by_role("button", name="Acknowledge").press("Enter")
        expect(page.locator("#state")).to_contain_text("Acknowledged", timeout=30_000)
        expect(page.locator("#actions")).to_be_focused()
        page.get_by_text("Add a note").click()
        page.get_by_role("textbox", name="Note").fill(MARKUP)
        page.get_by_role("button", name="Save the note").click()
        expect(page.locator("#history blockquote")).to_have_text(MARKUP, timeout=30_000)

        before = commits(tmp_path)["2024-01-20"]
        deliver(tmp_path, town_flows(burst="2024-01-20 03:00").loc["2024-01-20"] + 0.01, "corrected.csv")
        run(tmp_path, "2024-01-20")
        assert commits(tmp_path)["2024-01-20"] != before

    with Server(tmp_path) as server:
        page.goto(server.url + path)
        expect(page.locator("#state")).to_contain_text("Acknowledged")
        expect(page.locator("#history blockquote")).to_have_text(MARKUP)
        expect(page.locator("#history :is(img, b)")).to_have_count(0)
