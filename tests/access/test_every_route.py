"""Walks all the routes that the application has, so that a new one is tested as soon as it exists."""

import re

import pytest
from fastapi.routing import APIRoute

from tests.consoles import bearer, open_console
from tests.sites import make_site
from waves.access.rights import ROLES, Right
from waves.server.guard import READING, rights_needed

OPEN = {"GET /healthz", "GET /sign-in", "POST /sign-in", *(f"{way} /feeds/out/{{token}}/{{name}}" for way in READING)}
# Each of these either changes nothing, or only what is the caller's own.
A_VIEWER_MAY_SEND = {
    "POST /sparql",
    "DELETE /api/session",
    "PUT /api/account/password",
    "POST /api/tokens",
    "POST /api/today/review",
    "DELETE /api/tokens/{id}",
}
ONLY_AN_ADMIN = re.compile(r"\w+ (/api)?/(accounts|audit|lake/verification)\b")


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    with open_console(make_site(tmp_path_factory.mktemp("routes"))) as console:
        yield console


@pytest.fixture(scope="module")
def routes(console):
    """Each route as "METHOD /path"."""
    assert [route.path for route in console.app.routes if not isinstance(route, APIRoute)] == ["/static"]
    found = (route for route in console.app.routes if isinstance(route, APIRoute))
    return {f"{method} {route.path_format}": route for route in found for method in sorted(route.methods)}


@pytest.fixture(scope="module")
def needs(routes):
    return {name: rights for name, route in routes.items() if (rights := rights_needed(route.dependant))}


def is_a_change(name):
    return name.split()[0] not in READING


def statuses(client, names):
    def status(method, path):
        return client.request(method, re.sub(r"\{.*?\}", "1", path)).status_code

    assert names
    return {name: status(*name.split()) for name in names}


def test_every_route_has_a_guard(routes, needs):
    assert {name for name in routes.keys() - needs.keys() if " /store/" not in name} == OPEN


def test_a_change_needs_more_than_a_viewer_and_goes_through_the_api(routes, needs):
    assert {name for name, rights in needs.items() if is_a_change(name) and rights == {Right.VIEW}} == A_VIEWER_MAY_SEND
    assert all(Right.ADMINISTER in needs[name] for name in filter(ONLY_AN_ADMIN.match, routes))
    assert {name for name in needs if is_a_change(name) and " /api/" not in name} == {"POST /sparql"}


def test_each_route_refuses_a_stranger(console, needs):
    console.signed_in("admin")
    opening = console.client(headers={"Sec-Fetch-Mode": "navigate"})
    assert statuses(opening, needs) == {name: 401 if is_a_change(name) else 303 for name in needs}
    guessing = console.client(headers={"Authorization": "Bearer waves_unknown"})
    assert statuses(guessing, needs) == dict.fromkeys(needs, 401)


@pytest.mark.parametrize("role", ["viewer", "operator"])
def test_each_route_refuses_a_role_that_lacks_its_right(console, needs, role):
    beyond = [name for name, rights in needs.items() if not rights <= {*ROLES[role], Right.CUSTOMERS}]
    assert statuses(console.signed_in(role, customers=True), beyond) == dict.fromkeys(beyond, 403)
    assert statuses(console.client(headers=bearer(console.folder, role)), beyond) == dict.fromkeys(beyond, 403)


def test_each_change_refuses_a_cookie_without_its_csrf_token(console, needs):
    admin, changes = console.signed_in("admin", customers=True), list(filter(is_a_change, needs))
    del admin.headers["X-CSRF-Token"]
    assert statuses(admin, changes) == dict.fromkeys(changes, 403)


def test_the_store_refuses_even_an_admin(console, routes):
    store = [name for name in routes if " /store/" in name]
    assert statuses(console.signed_in("admin", customers=True), store) == dict.fromkeys(store, 401)


def test_the_schema_and_the_reference_give_each_operation_and_its_right(console, needs):
    viewer = console.signed_in("viewer")
    paths, page = viewer.get("/api/openapi.json").json()["paths"], viewer.get("/api").text
    told = {f"{method.upper()} {path}": each for path, methods in paths.items() for method, each in methods.items()}
    assert {name for name in needs if " /api/" in name} - told.keys() == {"GET /api/openapi.json"}
    assert len({operation["operationId"] for operation in told.values()}) == len(told)
    for name in told.keys() - OPEN:
        assert told[name]["x-right"] in needs[name] and told[name]["security"] and told[name]["description"], name
        assert f"<code>{name}</code>" in page
