"""Sessions, tokens and the audit log, through the console in this process."""

import re
import stat
from base64 import b64encode

import pytest
from fastapi import Request

from tests.consoles import PASSWORD, add_account, bearer, open_console
from tests.loops import awaited
from tests.sites import make_site
from waves import clock
from waves.access.attempts import BY_BOTH, Attempts
from waves.access.sessions import LIFETIME
from waves.server.guard import is_still_allowed, visitor_of
from waves.server.visitors import cookie_name
from waves.timeline import DAY

OTHER = "another phrase, déjà vu"


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with open_console(make_site(tmp_path_factory.mktemp("access"))) as console:
        yield console


@pytest.fixture
def console(shared):
    for name in ("accounts", "audit"):
        (shared.folder / f"var/{name}.sqlite").unlink(missing_ok=True)
    shared.served.attempts = Attempts()
    return shared


def csrf_of(page):
    return re.search(r'name="csrf" content="(\w*)"', page.text)[1]


def sign_in(client, name, password=PASSWORD, **more):
    fields = {"name": name, "password": password, "csrf": csrf_of(client.get("/sign-in"))}
    return client.post("/sign-in", data=fields | more)


def move_clock(monkeypatch, by):
    later = clock.now() + by
    monkeypatch.setattr(clock, "now", lambda: later)


def test_the_first_account_ends_the_local_admin(console):
    client = console.client()
    assert client.get("/api/account").json().items() >= {"role": "admin", "customers": False}.items()
    assert "first account" in client.get("/account").text
    assert client.post("/api/tokens", json={"label": "x"}).status_code == 403
    assert client.post("/api/accounts", json={"name": "duty", "password": PASSWORD}).status_code == 409
    assert client.post("/api/accounts", json={"name": "Duty", "password": PASSWORD, "role": "admin"}).status_code == 201
    assert client.get("/api/account").status_code == 401
    assert sign_in(client, " DUTY ").status_code == 303
    assert client.get("/api/account").json() == {"name": "duty", "role": "admin", "customers": False}


def test_a_page_comes_back_after_signing_in(console):
    add_account(console.folder, "admin")
    client, wanted = console.client(), "/audit?author=a%2Fb%C3%A9&before=9"
    form = client.get(client.get(wanted).headers["location"])
    following = re.search(r'name="next" value="(.*?)"', form.text)[1].replace("&amp;", "&")
    answer = sign_in(client, "admin", next=following)
    assert answer.headers["location"] == wanted
    cookie = answer.headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and "Secure" not in cookie
    assert client.get(wanted).status_code == 200


@pytest.mark.parametrize("next", ["//other.example", "https://other.example", "/\\other.example", "/\t/x", "", "/\n"])
def test_signing_in_leads_to_no_other_site(console, next):
    assert console.signed_in("viewer").get("/sign-in", params={"next": next}).headers["location"] == "/"


def test_programs_are_told_how_to_authenticate(console):
    token = bearer(console.folder, "viewer")["Authorization"].split()[1]
    client = console.client()
    assert client.get("/api/account").headers["www-authenticate"] == "Bearer"
    assert client.get("/sparql").headers["www-authenticate"].startswith("Basic")
    assert client.get("/account", headers={"Sec-Fetch-Mode": "cors"}).status_code == 401
    assert client.get("/api/account", auth=("any", token)).json()["name"] == "viewer"
    assert client.get("/api/account", auth=("viewer", PASSWORD)).status_code == 401
    for odd in (b"Basic !", b"Basic " + b64encode(b":\xff"), b"Bearer \xe9", b"Basic \xe9", b"Bearer", b"x"):
        assert client.get("/api/account", headers={"Authorization": odd}).status_code == 401


def test_signing_in_and_changes_need_the_csrf_token(console):
    add_account(console.folder, "admin")
    client = console.client()
    assert client.post("/sign-in", data={"name": "admin", "password": PASSWORD}).status_code == 403
    assert sign_in(client, "admin", csrf=csrf_of(console.client().get("/sign-in"))).status_code == 403
    assert sign_in(client, "admin").status_code == 303
    others = console.signed_in("admin").headers["X-CSRF-Token"]
    assert client.delete("/api/session", headers={"X-CSRF-Token": others}).status_code == 403
    kept = dict(client.cookies)
    assert client.delete("/api/session", headers={"X-CSRF-Token": csrf_of(client.get("/sign-out"))}).status_code == 204
    assert console.client(cookies=kept).get("/api/account").status_code == 401


def test_guesses_are_limited_alike_for_known_and_unknown_names(console):
    add_account(console.folder, "admin")
    client, told = console.client(), []
    for name in ("admin", "nobody"):
        answers = [sign_in(client, name, "wrong") for _ in range(BY_BOTH)] + [sign_in(client, name)]
        assert [each.status_code for each in answers] == [403] * BY_BOTH + [429]
        assert 800 < int(answers[-1].headers["retry-after"]) <= 900
        told.append([each.text.replace(f'value="{name}"', "") for each in answers])
    assert told[0] == told[1]
    assert sign_in(console.client(address="127.0.0.2"), "admin").status_code == 303


def test_a_session_expires(console, monkeypatch):
    client = console.signed_in("viewer")
    move_clock(monkeypatch, LIFETIME + 1)
    assert client.get("/api/account").status_code == 401


def test_a_new_password_ends_the_other_sessions(console):
    add_account(console.folder, "viewer")
    here, elsewhere = console.client(), console.signed_in("viewer")
    sign_in(here, "viewer")
    here.headers["X-CSRF-Token"] = csrf_of(here.get("/account"))
    change = {"current_password": "wrong", "password": OTHER}
    assert here.put("/api/account/password", json=change).status_code == 403
    assert here.put("/api/account/password", json=change | {"current_password": PASSWORD}).status_code == 204
    assert [each.get("/api/account").status_code for each in (here, elsewhere)] == [200, 401]
    assert sign_in(console.client(), "viewer", OTHER.replace("é", "e\u0301")).status_code == 303
    console.signed_in("admin").put("/api/accounts/viewer/password", json={"password": PASSWORD}).raise_for_status()
    assert here.get("/api/account").status_code == 401


def test_a_change_of_rights_holds_at_once_for_sessions_tokens_and_streams(console):
    admin, browser = console.signed_in("admin"), console.signed_in("operator", True, "duty")
    program = console.client(headers=bearer(console.folder, "operator", True, "duty"))
    cookie = "=".join(*browser.cookies.items()).encode()
    stream = Request({"type": "http", "app": console.app, "headers": [(b"cookie", cookie)]})
    assert awaited(visitor_of(stream)) and awaited(is_still_allowed(stream))

    admin.patch("/api/accounts/duty", json={"role": "viewer", "customers": False}).raise_for_status()
    for client in (browser, program):
        assert client.get("/api/account").json() == {"name": "duty", "role": "viewer", "customers": False}
    assert not awaited(is_still_allowed(stream))

    admin.delete("/api/accounts/duty").raise_for_status()
    add_account(console.folder, "operator", name="duty")
    assert [client.get("/api/account").status_code for client in (browser, program)] == [401, 401]


def test_the_last_admin_stays(console):
    admin = console.signed_in("admin")
    assert admin.delete("/api/accounts/admin").status_code == 409
    assert "last admin" in admin.patch("/api/accounts/admin", json={"role": "operator"}).json()["detail"]
    assert admin.delete("/api/accounts/nobody").status_code == 404
    add_account(console.folder, "admin", name="second")
    assert admin.delete("/api/accounts/admin").status_code == 204


def test_the_life_of_a_token(console, monkeypatch):
    owner, other = console.signed_in("operator"), console.signed_in("viewer")
    for more in ({"role": "admin"}, {"customers": True}):
        assert owner.post("/api/tokens", json={"label": "too much"} | more).status_code == 409
    made, brief = (owner.post("/api/tokens", json={"label": "<b>", "days": days}).json() for days in (None, 1))
    program, passing = (console.client(headers={"Authorization": f"Bearer {each['token']}"}) for each in (made, brief))
    assert program.get("/api/account").json()["role"] == "viewer"
    assert program.post("/api/tokens", json={"label": "more", "role": "operator"}).status_code == 403
    assert program.delete(f"/api/tokens/{brief['id']}").status_code == 403
    assert [bool(each["used_at"]) for each in owner.get("/api/tokens").json()] == [True, False]
    assert "&lt;b&gt;" in owner.get("/account").text
    assert other.get("/api/tokens").json() == []
    assert other.get("/api/tokens?everyone=true").status_code == 403
    assert other.delete(f"/api/tokens/{made['id']}").status_code == 404

    move_clock(monkeypatch, 2 * DAY)
    assert [each.get("/api/account").status_code for each in (program, passing)] == [200, 401]
    assert owner.delete(f"/api/tokens/{made['id']}").status_code == 204
    assert program.get("/api/account").status_code == 401


def test_the_audit_log_has_every_change_and_no_file_has_a_secret(console):
    admin = console.signed_in("admin")
    admin.post("/api/accounts", json={"name": "duty", "password": OTHER, "customers": True}).raise_for_status()
    assert admin.post("/api/accounts", json={"name": "duty", "password": OTHER}).status_code == 409
    assert admin.post("/api/accounts", json={"name": "short", "password": "x"}).status_code == 422
    token = admin.post("/api/tokens", json={"label": "<i>", "role": "admin"}).json()["token"]
    console.client().delete("/api/accounts/duty", headers={"Authorization": f"Bearer {token}"}).raise_for_status()

    first = admin.get("/api/audit?limit=2").json()
    rest = admin.get(f"/api/audit?before={first['before']}").json()
    assert rest["before"] is None
    assert [
        (c["author"], c["via"], c["action"], c["subject"], c["detail"]) for c in first["changes"] + rest["changes"]
    ] == [
        ("admin", "token 1", "DELETE /api/accounts/{name}", "duty", None),
        ("admin", "session", "POST /api/tokens", None, '{"label": "<i>", "role": "admin"}'),
        ("admin", "session", "POST /api/accounts", None, '{"name": "duty", "customers": true}'),
    ]
    assert admin.get("/api/audit?author=duty").json()["changes"] == []
    assert "&lt;i&gt;" in admin.get("/audit").text
    for name in ("accounts", "audit"):
        file = console.folder / f"var/{name}.sqlite"
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        secrets = OTHER, token, admin.cookies[cookie_name(console.served.site)]
        assert not any(secret.encode() in file.read_bytes() for secret in secrets)


def test_a_damaged_file_of_accounts_lets_nobody_in(console):
    (console.folder / "var/accounts.sqlite").write_bytes(b"not a database" * 100)
    assert "Restore it" in console.client().get("/api/account").json()["detail"]


def test_bodies_are_bounded(console):
    for path, kind in (("/api/accounts", "application/json"), ("/sign-in", "application/x-www-form-urlencoded")):
        answer = console.client().post(path, content=iter([b"a=" + b"1" * 1_000_000]), headers={"Content-Type": kind})
        assert (answer.status_code, "over 1,000,000 bytes" in answer.text) == (413, True)


def test_healthz_tells_its_cause_only_to_a_viewer(console, monkeypatch):
    viewer = console.signed_in("viewer")
    monkeypatch.setattr(console.served, "trouble", "/srv/secret is full.")
    assert ["secret" in each.get("/healthz").text for each in (viewer, console.client())] == [True, False]
