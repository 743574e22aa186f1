import shutil

from playwright.sync_api import expect

from tests.consoles import bearer
from tests.network.conftest import ODD
from tests.stores import Server


def test_from_the_map_to_a_sector_s_hours_by_keyboard(browser, town, tmp_path):
    folder = shutil.copytree(town, tmp_path / "town", ignore=shutil.ignore_patterns("rollup.*"))
    headers = bearer(folder, "viewer")
    with Server(folder) as server, browser.new_context(base_url=server.url, extra_http_headers=headers) as context:
        page, errors = context.new_page(), []
        page.on("pageerror", errors.append)
        page.goto("/sectors")
        page.locator(".map").get_by_role("link", name=ODD).focus()
        expect(page.locator(".leaflet-tooltip")).to_have_text(["North", "South", ODD])
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_contain_text(ODD)
        inflow = page.locator("figure.chart").first
        expect(inflow.locator(".keys")).to_contain_text("Mean of the day")
        inflow.locator(".plot").press("+")
        expect(inflow.locator(".keys")).to_contain_text("Mean of the hour")
        assert errors == []
