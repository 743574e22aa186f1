import pytest
from playwright.sync_api import expect

from tests.consoles import PASSWORD
from tests.sites import make_site
from tests.stores import Server

NEW = "a second set of words"


def sign_in(page, password):
    page.get_by_label("Name").fill("duty")
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")


@pytest.mark.slow
def test_from_the_first_account_to_signing_out(browser, tmp_path):
    with Server(make_site(tmp_path)) as server, browser.new_context(base_url=server.url) as context:
        page = context.new_page()
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto("/accounts")
        page.get_by_label("Name").fill("duty")
        page.locator("[name=password]").fill(PASSWORD)
        page.get_by_label("The same again").fill(PASSWORD)
        page.keyboard.press("Enter")
        page.wait_for_url("**/sign-in?*")
        sign_in(page, PASSWORD)
        page.wait_for_url("**/accounts")

        page.goto("/account")
        page.get_by_label("Current password").fill(PASSWORD)
        page.get_by_label("New password").fill(NEW)
        page.get_by_label("The same again").fill(NEW)
        page.keyboard.press("Enter")
        page.get_by_text("Your password is changed").wait_for()

        page.get_by_label("What it is for").fill("feed reader")
        page.keyboard.press("Enter")
        page.locator("#tokens").get_by_text("never used").wait_for()
        token = page.get_by_label("Copy this token").input_value()
        assert server.http.get("/api/account", auth=("", token)).json()["role"] == "viewer"
        page.get_by_role("button", name="Revoke").click()
        page.get_by_text("No tokens").wait_for()
        expect(page.locator("#issued")).to_be_hidden()

        page.get_by_role("button", name="Sign out").click()
        page.wait_for_url("**/sign-in")
        sign_in(page, PASSWORD)
        expect(page.get_by_role("alert")).to_contain_text("wrong", timeout=30_000)
