"""From an empty console to a drawn graph, on a phone."""

from playwright.sync_api import expect

from tests.stores import Server

PATIENCE = {"timeout": 30_000}


def test_a_feed_is_imported_written_read_subscribed_to_and_drawn(browser, state, web):
    with Server(state) as server, browser.new_page(viewport={"width": 390, "height": 800}) as page:
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("dialog", lambda dialog: dialog.accept())

        def shows(selector, text):
            expect(page.locator(selector).first).to_contain_text(text, **PATIENCE)
            assert page.evaluate("document.documentElement.scrollWidth") <= 390

        page.goto(f"{server.url}/feeds/sources")
        opml = f'<opml><body><outline text="Town" xmlUrl="{web.news}"/></body></opml>'.encode()
        page.set_input_files("[type=file]", {"name": "a.opml", "mimeType": "text/xml", "buffer": opml})
        page.get_by_role("button", name="Import", exact=True).click()
        shows("#opml [role=status]", "Added: 1.")
        shows(".split > section", "Not read yet")

        page.goto(f"{server.url}/feeds")
        page.fill("textarea", 'CREATE FEED Cold AS\nRETURN Twon WHERE title CONTAINS "frost"')
        page.get_by_role("button", name="Check").click()
        shows(".mistake", "Line 2, column 8")
        page.keyboard.type("Town")
        page.keyboard.press("Control+Enter")
        shows("h1", "Cold")
        page.get_by_role("button", name="Read its sources now").click()
        shows(".item h2", "Frost tonight <script>")

        page.select_option("[name=output]", "file")
        page.get_by_label("File name").fill("cold.atom")
        page.get_by_role("button", name="Subscribe", exact=True).click()
        shows("#subscriptions", "cold.atom")
        page.get_by_role("button", name="Share").click()
        shows("h1", "Shared")

        page.get_by_role("link", name="In the graph").click()
        shows(".graph.down", '"frost"')
        page.select_option("[name=strategy]", "oldest")
        page.get_by_role("button", name="Save").click()
        shows("#settings", "Go back to the settings’ file")

        page.locator(".graph.down a").click()
        page.get_by_role("button", name="Drop").click()
        shows("h1", "Feeds")
        assert "Cold" not in page.locator(".plain").inner_text() and errors == []
