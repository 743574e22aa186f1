import re

import pytest

from tests.consoles import open_console
from tests.receivers import Hook
from tests.sites import make_site
from waves.console.feeds.graph import MOST_DRAWN
from waves.feeds.service import open_feeds

API = "/api/feeds"
PAGES = ["/feeds", "/feeds/sources", "/feeds/subscriptions", "/feeds/graph"]


@pytest.fixture
def console(state):
    with open_console(state) as console:
        yield console


@pytest.fixture
def duty(console):
    return console.signed_in("operator", name="duty")


def run(client, text):
    answer = client.post(f"{API}/scripts", json={"text": text})
    assert answer.is_success, answer.text
    return answer.json()


def rows(client, path):
    return client.get(f"{API}/{path}").json()["rows"]


def one_pass(state):
    with open_feeds(state) as feeds:
        assert feeds.run_once() == []


def test_a_publication_is_tried_written_read_and_dropped(duty, web):
    script = (
        f'CREATE FEED Été AS RETURN "{web.news}" JOIN WITH "{web.roads}" LAST 9 ITEMS ON title SIMILAR WINDOW.title'
    )
    assert duty.post(f"{API}/trials", json={"text": script}).json()[0]["action"] == "created"
    assert rows(duty, "publications") == []
    run(duty, script)
    assert duty.post(f"{API}/publications/Été/refresh").status_code == 204
    reading = duty.get(f"{API}/publications/Été/items").json()
    (joined,) = reading["items"]
    assert reading["is_preview"] and [each["title"] for each in joined["attached"]] == ["Mill Lane closed today"]
    assert joined["html"] == "<p>Works</p><b>Go</b>"
    assert [len(rows(duty, f"publications?search={words}")) for words in ("ete+join", "frost")] == [1, 0]
    assert duty.delete(f"{API}/publications/Été").is_success
    assert duty.get("/feeds/publications/Été").status_code == 404


def test_a_mistake_has_its_line_and_changes_nothing(duty, web):
    answer = duty.post(
        f"{API}/scripts", json={"text": f'CREATE FEED A AS RETURN "{web.news}"\nCREATE FEED B AS RETURN C'}
    )
    assert answer.status_code == 400 and answer.json()["detail"].startswith("line 2, column 25: ")
    assert rows(duty, "publications") == []


def test_what_is_private_is_unknown_and_what_is_shared_keeps_its_secrets(console, duty, web):
    crew, address = console.signed_in("operator", name="crew"), web.news.replace("//", "//me:hush@") + "?key=hush"
    run(duty, f'CREATE SOURCE Town AS JSON "{address}" WITH header = "X-Key: hush", items = "$[*]", title = "$.t"')
    run(duty, f'CREATE FEED Mine AS RETURN "{address}" WHERE title CONTAINS "frost" SUBSCRIBE TO Mine OUTPUT URL')
    assert crew.get(f"{API}/publications/Mine/items").status_code == 404
    assert crew.get(f"{API}/graph").json()["nodes"] == rows(crew, "sources") == rows(crew, "subscriptions") == []
    for name in ("Mine", "Town"):
        assert duty.put(f"{API}/publications/{name}/sharing", json={"is_shared": True}).json()["is_shared"]
    assert "CONTAINS" in crew.get("/feeds/publications/Mine").text and "hush" in duty.get("/feeds").text
    assert [path for path in (*PAGES, f"{API}/opml", f"{API}/graph") if "hush" in crew.get(path).text] == []
    assert crew.delete(f"{API}/publications/Mine").status_code == 403
    assert crew.delete(f"{API}/subscriptions/1").status_code == 404


def test_even_an_admin_reaches_no_file_and_no_private_address_until_it_is_allowed(console, state, web):
    (state / "feeds.toml").write_text("")
    admin = console.signed_in("admin")

    def add(address):
        return admin.post(f"{API}/sources", json={"name": "Town", "address": address, "tags": 'a "b", c'})

    assert add(str(state / "feeds.toml")).status_code == 400
    assert re.match("127.0.0.1 is a private address", add(web.news).json()["detail"]) and web.requests == []
    assert admin.patch(f"{API}/settings", json={"allow_private": True}).is_success
    assert add(web.news).is_success and "taken" in add(web.roads).text
    assert rows(admin, "sources")[0]["labels"] == ['a "b"', "c"]


def test_sources_come_from_opml_and_show_their_health(duty, web):
    addresses = web.news, web.news.replace("news", "gone"), "/feeds.toml"
    outlines = "".join(f'<outline text="S{n}" xmlUrl="{each}"/>' for n, each in enumerate(addresses))
    imported = duty.post(f"{API}/opml", content=f"<opml><body>{outlines}</body></opml>").json()
    assert (imported["created"], len(imported["refused"])) == (["S0", "S1"], 1)
    assert duty.post(f"{API}/opml", content="no list").status_code == 400
    assert {each["status"] for each in rows(duty, "sources")} == {"unread"}
    run(duty, "CREATE FEED All AS RETURN S0 | S1")
    duty.post(f"{API}/publications/All/refresh")
    failing, healthy = rows(duty, "sources")
    assert "404" in failing["health"]["error"] and healthy["health"]["items"] == 2
    assert "404" in duty.get("/feeds/sources").text and web.news in duty.get(f"{API}/opml").text
    assert "offset=1" in duty.get("/feeds/sources?limit=1").text


def test_a_url_is_read_with_no_account_until_its_subscription_ends(console, duty, state, web):
    run(duty, f'CREATE FEED News AS RETURN "{web.news}"')
    duty.post(f"{API}/subscriptions", json={"publication": "News", "output": "url", "format": "atom"})
    one_pass(state)
    (row,), reader = rows(duty, "subscriptions"), console.client()
    first = reader.get(row["where"])
    assert "Mill Lane" in first.text and first.headers["content-type"].startswith("application/atom+xml")
    assert "sandbox" in first.headers["content-security-policy"]
    tag, date = {"If-None-Match": first.headers["etag"]}, {"If-Modified-Since": first.headers["last-modified"]}
    asked = [tag, date, date | {"If-None-Match": '"old"'}, {"If-Modified-Since": "soon"}]
    assert [reader.get(row["where"], headers=each).status_code for each in asked] == [304, 304, 200, 200]
    assert duty.delete(f"{API}/subscriptions/{row['id']}").status_code == 204
    assert reader.get(row["where"]).status_code == 404


def test_a_forms_text_stays_text(duty, web):
    run(duty, f'CREATE FEED News AS RETURN "{web.news}"')
    answers = [
        duty.post(
            f"{API}/subscriptions", json={"publication": "News", "output": "file", "target": 'a" DROP FEED News'}
        ),
        duty.post(f"{API}/subscriptions", json={"publication": "News OUTPUT URL;"}),
        duty.post(f"{API}/subscriptions", json={"publication": "News", "output": "sms"}),
        duty.post(f"{API}/sources", json={"name": "A; DROP FEED News", "address": web.news}),
    ]
    assert [each.status_code for each in answers] == [400, 404, 400, 400]
    assert not any("line 1" in each.text for each in answers) and len(rows(duty, "publications")) == 1


def test_only_the_settings_that_differ_hide_the_file(console, state):
    admin = console.signed_in("admin")
    shown = admin.get(f"{API}/settings").json()
    assert admin.patch(f"{API}/settings", json=shown | {"strategy": "oldest", "threads": 3}).is_success
    (state / "feeds.toml").write_text("parallel = 2\nthreads = 5")
    assert admin.get(f"{API}/settings").json() == shown | {"strategy": "oldest", "threads": 3, "parallel": 2}
    assert admin.patch(f"{API}/settings", json={"period": "often"}).status_code == 400
    assert admin.delete(f"{API}/settings").json()["threads"] == 5


def test_a_large_graph_is_cut_and_one_publication_can_be_drawn(duty, web):
    feed = 'CREATE FEED F{n} AS RETURN "{url}" WHERE title CONTAINS "w{n}" SUBSCRIBE TO F{n} OUTPUT READER\n'
    run(duty, "".join(feed.format(n=n, url=web.news) for n in range(100)))
    whole, one = duty.get("/feeds/graph").text, duty.get("/feeds/graph?publication=F99").text
    assert whole.count("<rect") == 2 * MOST_DRAWN and "more operators are not drawn" in whole
    assert one.count("<rect") == 2 * 3 and "w99" in one and "w98" not in one


@pytest.mark.parametrize("language", ["en", "fr"])
def test_a_site_has_every_page_for_every_role(tmp_path, language):
    with open_console(make_site(tmp_path, head=f'language = "{language}"')) as console:
        admin = console.signed_in("admin")
        assert all(admin.get(path).is_success for path in PAGES)
        run(admin, 'CREATE FEED News AS RETURN collection("town") SUBSCRIBE TO News OUTPUT FILE "n.rss"')
        admin.put(f"{API}/publications/News/sharing", json={"is_shared": "true"})
        for role in ("viewer", "operator", "admin"):
            pages = [console.signed_in(role).get(path) for path in (*PAGES, "/feeds/publications/News")]
            assert all(page.is_success for page in pages)
            assert ('data-api="POST' in pages[0].text) == (role != "viewer")


def test_a_folder_of_passes_gets_no_feeds(tmp_path):
    (tmp_path / "status.json").write_text("{}")
    with open_console(tmp_path) as console:
        assert {console.client().get(path).status_code for path in ("/feeds", "/feeds/out/a/b")} == {404}
    assert not (tmp_path / "feeds.sqlite").exists()


def test_the_outbox_command_takes_a_state_folder(cli, duty, state, web):
    with Hook() as hook:
        hook.answers = [(400, {})]
        run(duty, f'CREATE FEED News AS RETURN "{web.news}" SUBSCRIBE TO News OUTPUT WEBHOOK "{hook.url}"')
        one_pass(state)
        assert re.search(r"feed +failed.*\[News\] 2 new items", cli("outbox", "list", state).out)
        cli("outbox", "retry", state)
        cli("outbox", "send", state)
        assert len(hook.received) == 2 and " sent " in cli("outbox", "list", state).out
