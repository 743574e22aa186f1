"""The editor and the live graph, in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.filters.test_failures import HIGH
from tests.live_sites import play, worker_here
from tests.sites import deliver, make_site, run, town_flows
from tests.stores import Server

PATIENCE = {"timeout": 45_000}


def test_a_rule_is_mended_and_tried_by_keyboard(browser, tmp_path):
    folder = make_site(tmp_path)
    deliver(folder, town_flows(last="2024-01-02"))
    run(folder, "2024-01-02")
    with Server(folder) as server, browser.new_page() as page:
        page.goto(f"{server.url}/rules/editor")
        page.fill("#text", "# A first try\nalert high when agv(flow) over 1 h > 60 m3/h")
        page.keyboard.press("Control+Enter")
        expect(page.get_by_role("alert")).to_contain_text("Line 2, column 17", **PATIENCE)
        page.keyboard.type("avg")
        page.keyboard.press("Control+Enter")
        expect(page.locator("#count")).to_have_text("Alerts that it would have raised: 1", **PATIENCE)
        expect(page.locator("#keep")).to_contain_text("rules.waves")

        page.get_by_role("button", name="SPARQL on nights").click()
        page.keyboard.press("Control+Enter")
        expect(page.locator("#count")).to_have_text("Results: 4", **PATIENCE)
        expect(page.locator("#days")).to_be_hidden()


@pytest.mark.slow
def test_live_rates_come_without_a_reload(browser, live_site, tmp_path):
    folder = live_site(tmp_path)
    (folder / "rules.waves").write_text(HIGH)
    with Server(folder) as server, browser.new_page() as page:
        page.goto(f"{server.url}/rules")
        expect(page.locator("#speed")).to_contain_text("no worker is running", **PATIENCE)
        page.locator("#rule-high summary").first.click()
        with worker_here(folder):
            play(folder, town_flows(last="2024-01-01"))
            expect(page.locator("#speed")).to_have_attribute("data-state", "running", **PATIENCE)
            expect(page.locator("#across-high")).to_contain_text("→", **PATIENCE)
            expect(page.locator("#across-high")).not_to_contain_text("0 → 0 /min", **PATIENCE)
        expect(page.locator("#rule-high pre").first).to_be_visible()
