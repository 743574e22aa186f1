"""The console on a folder of passes, with no site."""

import io
import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.consoles import open_console
from tests.quickview.passes import ZY_LINE_BYTES, scene, simulated
from tests.stores import Server
from waves.quickview.decode import decode
from waves.quickview.link import Synchroniser, decode_block
from waves.quickview.products import Products
from waves.quickview.profile import load_profile

ZY = load_profile("zy1-02c")
PICTURE = scene(12)


@pytest.fixture(scope="module")
def stream():
    """It lacks line 9."""
    whole = simulated(PICTURE, symbol_errors=2)
    return whole[: 9 * ZY_LINE_BYTES] + whole[10 * ZY_LINE_BYTES :]


def test_the_folder_of_one_pass_is_served_with_its_counts_window_and_products(stream, tmp_path):
    decode([stream], ZY, tmp_path / "night")
    with open_console(tmp_path / "night") as console:
        client = console.client()
        assert client.get("/").headers["location"] == "/passes"
        told = client.get("/api/passes/night").json()
        assert (told["state"], told["frames"], told["lost_frames"]) == ("finished", 330, 30)
        assert sum(each["corrected_symbols"] for each in told["stretches"]) == 33 * 38 * 2
        assert "2,508" in client.get("/passes").text
        window = client.get("/api/passes/night/window", params={"channel": "image", "lines": 12, "width": 4096})
        assert Image.open(io.BytesIO(window.content)).size == (4096, 3)
        whole = np.asarray(Image.open(io.BytesIO(client.get("/api/passes/night/files/image.png").content)))
        assert np.array_equal(whole[10:], PICTURE[10:])
        for path in ("day", "night/files/status.json", "night/files/..%2Fx", "night/window?channel=x", "%2E%2E"):
            assert client.get(f"/api/passes/{path}").status_code == 404, path


def test_a_folder_of_passes_lists_them_and_a_damaged_one_hides_no_other(stream, tmp_path):
    for name in ("first", "<b>second & last", "damaged"):
        decode([stream], ZY, tmp_path / name)
    (tmp_path / "damaged/status.json").write_text("{")
    (tmp_path / "console.toml").write_text('name = "Station"\nlanguage = "fr"')
    with open_console(tmp_path) as console:
        assert [each["name"] for each in console.client().get("/api/passes").json()] == ["<b>second & last", "first"]
        page = console.client().get("/passes").text
        assert "<h1>&lt;b&gt;second &amp; last</h1>" in page and "Trames perdues" in page and "Station" in page
        assert "<h1>first</h1>" in console.client().get("/passes?name=first").text
        assert "is damaged" in console.client().get("/api/passes/damaged").json()["detail"]


def test_a_folder_with_no_site_has_accounts_and_no_network(cli, tmp_path):
    with open_console(tmp_path) as console:
        assert console.client().get("/healthz").json()["status"] == "ok"
        assert [console.client().get(path).status_code for path in ("/passes", "/alerts", "/sparql")] == [200, 404, 404]
        viewer = console.signed_in("viewer")
        assert (console.client().get("/api/passes").status_code, viewer.get("/api/passes").json()) == (401, [])
    assert "viewer" in cli("user", "list", tmp_path).out
    (tmp_path / "console.toml").write_text('name = "Station"\nsensors = 1')
    assert "console.toml, line 2: sensors" in cli("serve", tmp_path, code=2).err


def test_a_page_left_open_shows_the_next_pass_as_it_forms(browser, stream, tmp_path):
    (tmp_path / "console.toml").touch()
    synchroniser = Synchroniser(ZY)

    def give(part):
        for block in synchroniser.feed(part):
            products.add(decode_block(ZY, block))
        page.wait_for_timeout(300)
        products.refresh()

    with Server(tmp_path) as server, browser.new_context(base_url=server.url) as context:
        page = context.new_page()
        page.goto("/")
        expect(page.get_by_text("No pass yet")).to_be_visible()
        with Products(ZY, tmp_path / "night") as products:
            give(stream[: 7 * ZY_LINE_BYTES + 2000])
            expect(page.locator("#window")).to_have_attribute("src", re.compile("end=7$"), timeout=20_000)
            expect(page.locator("#lost_frames")).to_have_text("0")
            give(stream[7 * ZY_LINE_BYTES + 2000 :])
            expect(page.locator("#window")).to_have_attribute("src", re.compile("end=12$"), timeout=20_000)
            expect(page.locator("#lost_frames")).to_have_text("30")
            expect(page.locator("#window")).to_have_js_property("complete", True)
            assert page.locator("#window").evaluate("image => image.naturalWidth") > 500
            expect(page.locator("#lock")).to_have_text("No signal", timeout=20_000)
        expect(page.locator("#lock")).to_have_text("Broke off", timeout=20_000)


def test_a_dark_picture_is_stretched_on_request_and_its_gaps_stay_black(tmp_path):
    decode([simulated(np.tile(np.arange(10, 40, dtype=np.uint8).repeat(600), (20, 1)))], ZY, tmp_path / "night")
    with open_console(tmp_path) as console:
        address = "/api/passes/night/window?channel=image&lines=90&width=1800&stretch="
        plain, stretched = (
            np.asarray(Image.open(io.BytesIO(console.client().get(address + on).content))) for on in "01"
        )
    assert (plain.max(), stretched.max(), stretched[-1].min(), stretched[0].max()) == (39, 255, 32, 0)
