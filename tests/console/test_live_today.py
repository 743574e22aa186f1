"""Today, open in Chromium, while the speed layer writes."""

from contextlib import ExitStack

import httpx
import pytest
from playwright.sync_api import expect

from tests.boards import alert, tell
from tests.consoles import add_account, bearer
from tests.sites import make_site
from tests.stores import Server, eventually
from waves import load_site
from waves.access.accounts import open_accounts
from waves.server.state import MOST_STREAMS

EVENTS = {"Accept": "text/event-stream"}
PATIENCE = {"timeout": 60_000}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(make_site(tmp_path_factory.mktemp("live"))) as server:
        yield server
        assert "Traceback" not in server.log.read_text()


def test_a_live_alert_arrives_and_disturbs_nothing(server, browser):
    (first,) = tell(server.site, alert("North"))
    tell(server.site, alert(kind="sensor_fault", sensor="F1", flow=None))
    with browser.new_context(extra_http_headers=bearer(server.site, "viewer")) as context:
        page = context.new_page()
        page.goto(server.url)
        page.evaluate("window.isSamePage = true")
        page.get_by_role("button", name="Mark as reviewed").press("Enter")
        expect(page.locator("#review")).to_contain_text("No alert has changed", **PATIENCE)
        expect(page.get_by_role("button", name="Mark as reviewed")).to_be_focused()
        expect(page.locator("#group-sensor_fault li")).to_be_visible()
        page.locator("#fold-sensor_fault").press("Enter")
        page.locator(f"#link-{first}").focus()

        tell(server.site, alert("South", 40.0))
        expect(page.get_by_role("status")).to_have_text("New alert: Burst in sector South.", **PATIENCE)
        expect(page.locator("#group-loss li").first).to_contain_text("Burst in sector South New Provisional")
        expect(page.locator(f"#link-{first}")).to_be_focused()
        expect(page.locator("#group-sensor_fault li")).to_be_hidden()
        assert page.evaluate("window.isSamePage")


def test_a_stream_ends_with_its_account(server):
    add_account(server.site, "admin")
    headers = EVENTS | bearer(server.site, "viewer", name="duty")
    with server.http.stream("GET", "/events", headers=headers) as stream:
        lines = stream.iter_lines()
        assert next(lines).startswith("data: ")
        with open_accounts(load_site(server.site)) as accounts:
            accounts.remove("duty")
        assert len(list(lines)) < 5
    assert server.http.get("/events", headers=headers).status_code == 401


def test_streams_are_limited_and_given_back(server):
    def opens(held):
        return held.enter_context(http.stream("GET", "/events")).status_code == 200

    headers = EVENTS | bearer(server.site, "viewer")
    with httpx.Client(base_url=server.url, headers=headers, trust_env=False, timeout=60) as http:
        for _ in range(2):
            with ExitStack() as held:
                for _ in range(MOST_STREAMS):
                    eventually(lambda: opens(held))
                assert http.get("/events").status_code == 429
                assert http.get("/").status_code == 200


@pytest.mark.slow
def test_a_page_says_that_the_server_has_gone_and_catches_up_on_its_return(tmp_path, browser):
    with browser.new_context() as context:
        page = context.new_page()
        with Server(make_site(tmp_path)) as server:
            page.goto(server.url)
            with server.http.stream("GET", "/events", headers=EVENTS) as stream:
                server.process.terminate()
                # A stream that was cut, and not ended, would raise here.
                stream.read()
            assert server.process.wait(60) == 0
        expect(page.locator("#offline")).to_be_visible(**PATIENCE)
        tell(tmp_path, alert())
        with Server(tmp_path, "--port", server.url.rpartition(":")[2]):
            expect(page.get_by_role("heading", level=1)).to_have_text("1 alert needs action", **PATIENCE)
            expect(page.locator("#offline")).to_be_hidden()
