"""On a site with alerts: no request causes a server error, and none shows a customer without the right to."""

import json
import re
import subprocess
import sys
from itertools import islice
from pathlib import Path
from urllib.parse import quote

import pytest

from tests.consoles import add_account, open_console
from tests.sites import WORKS, alerts, deliver, make_site, run, works_readings
from tests.stores import Server

SITE = WORKS.replace("[sectors]", 'H1 = { measures = "index", unit = "m3", customer = true }\n[sectors]')
DAY = "2024-01-20"
# These can end the session that calls them, and so come last, in the long forms.
ON_ACCOUNTS = "^/api/(accounts|session)"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = make_site(tmp_path_factory.mktemp("fuzzed"), SITE)
    readings = works_readings("2024-01-01", DAY, burst="2024-01-19 02:00")
    deliver(site, readings.assign(H1=readings["C1"] / 100))
    run(site, DAY)
    return site


@pytest.fixture(scope="module")
def console(site):
    with open_console(site) as console:
        yield console


@pytest.fixture(scope="module")
def server(site):
    with Server(site) as server:
        yield server


def real_values(site):
    """By the name of a parameter or field, or for `id` and `name` by the part of the path before it."""
    ids, sectors, sensors = [alert["id"] for alert in alerts(site)], ["North", "Île"], ["F1", "C1", "P1", "H1"]
    assert ids
    add_account(site, "operator", name="duty")
    days, moments = [DAY, "2024-01-15"], ["2024-01-19T00:00:00+01:00", "2024-01-20T09:00:00+01:00"]
    objects = ["inbox/export.csv", f"days/{DAY}", "rules/losses", "site.toml", *(f"alerts/{each}" for each in ids)]
    return {
        **dict.fromkeys(("objects", "contents", "lineage", "impact", "attributes", "after"), objects),
        **{"groupings": ["tag", "sensor"], "exports": ["dcat", "openlineage"], "facet": ["kind=day"]},
        **{"alerts": ids, "sectors": sectors, "sector": sectors, "sensors": sensors, "sensor": sensors},
        **{
            "accounts": ["duty"],
            "reports": [DAY],
            "alerts.": ["csv", "geojson"],
            "entries": ["W-1"],
            "day": days,
            "first": days[1:],
            "last": days[:1],
        },
        "balances": sectors,
        **{"from": moments[:1], "since": moments[:1], "until": moments[1:], "at": moments},
    }


def with_examples(document, real):
    """Half of the names tried are then real, and get past the 404."""

    def offer(schema, values):
        plain = next((each for each in schema.get("anyOf", ()) if each.get("type") != "null"), schema)
        if values and plain.get("type") == "array":
            offer(plain["items"], values)
        elif values and plain.get("type") == "string":
            values = [value[:10] for value in values] if plain.get("format") == "date" else values
            either = [{"type": "string", "enum": values}, dict(schema)]
            schema.clear()
            schema.update(anyOf=either, examples=values[:1])

    for path, methods in document["paths"].items():
        for operation in methods.values():
            for parameter in operation.get("parameters", ()):
                before = path.partition(f"{{{parameter['name']}}}")[0].rstrip("/").rpartition("/")[2]
                offer(
                    parameter["schema"], real.get(parameter["name"]) or (parameter["in"] == "path" and real.get(before))
                )
    for model in document["components"]["schemas"].values():
        for name, field in model.get("properties", {}).items():
            offer(field, real.get(name))
    return document


@pytest.mark.parametrize(
    ("role", "customers", "phases", "examples"),
    [
        ("admin", True, "examples,fuzzing", 2),
        pytest.param("admin", True, "examples,coverage,fuzzing", 60, marks=pytest.mark.slow),
        pytest.param("operator", False, "examples,fuzzing", 20, marks=pytest.mark.slow),
    ],
)
def test_no_request_causes_a_server_error(console, server, tmp_path, role, customers, phases, examples):
    client = console.signed_in(role, customers, name=f"fuzz-{examples}")
    document = with_examples(client.get("/api/openapi.json").json(), real_values(server.site))
    headers = {"Cookie": "=".join(*client.cookies.items()), "X-CSRF-Token": client.headers["X-CSRF-Token"]}
    (tmp_path / "openapi.json").write_text(json.dumps(document))
    command = [Path(sys.executable).with_name("schemathesis"), "run", "openapi.json", "--url", server.url]
    command += [f"--header={name}: {value}" for name, value in headers.items()]
    command += ["--checks", "not_a_server_error", "--phases", phases, "--max-examples", str(examples), "--seed", "7"]
    command += ["--suppress-health-check", "all", "--generation-database", "none", "--request-timeout", "120"]
    command += ["--generation-with-security-parameters", "false", "--no-color"]
    # It would call whatever address the fuzzer had made up for a source.
    command += ["--exclude-operation-id", "feeds_refresh_publication"]
    for part in ("--exclude-path-regex", "--include-path-regex")[: 1 if examples < 10 else 2]:
        assert server.http.get("/api/account", headers=headers).is_success
        done = subprocess.run([*command, part, ON_ACCOUNTS], cwd=tmp_path, capture_output=True, text=True)
        print(done.stdout)
        assert done.returncode == 0, done.stderr + server.log.read_text()[-6000:]
    assert "Traceback" not in server.log.read_text()


def addresses(routes, values):
    """Each GET route, with `values` in its path by the part before them. A route with no value is left out."""
    for route in routes:
        if "GET" in getattr(route, "methods", ()) and not route.path.startswith("/store/"):
            if not (first := re.search(r"(\w+\.?)/?\{.*?\}", route.path_format)):
                yield route.path_format
            for value in values.get(first[1], ()) if first else ():
                yield re.sub(r"\{.*?\}", quote(value, safe=""), route.path_format)


def test_customers_are_shown_only_with_the_right(console):
    (leak,) = (alert for alert in alerts(console.folder) if alert["kind"] == "customer_leak")
    real = real_values(console.folder)
    personal = {"alerts": [leak["id"]], "sensors": [leak["sensor"], "H1"]}
    hidden = {*personal["alerts"], *personal["sensors"], f"alerts/{leak['id']}"}
    others = {name: [value for value in values if value not in hidden] for name, values in real.items()}
    without, allowed = console.signed_in("admin"), console.signed_in("viewer", customers=True)
    assert leak["id"] in allowed.get("/api/alerts").text
    for address in addresses(console.app.routes, others):
        answer = without.get(address)
        assert answer.status_code < 500 and leak["id"] not in answer.text and leak["sensor"] not in answer.text, address
    direct = set(addresses(console.app.routes, personal)) - set(addresses(console.app.routes, {}))
    assert {address: without.get(address).status_code for address in direct} == dict.fromkeys(direct, 403)
    assert all(allowed.get(address).status_code != 403 for address in direct)


@pytest.mark.slow
@pytest.mark.parametrize(
    "odd",
    ["", "\0", "-1", "9" * 30, "1e999", "0001-01-01", "9999-12-31", "é/'\"<%", "x" * 3000],
    ids=lambda odd: ascii(odd[:10]),
)
def test_no_parameter_breaks_a_page(console, odd):
    """Pages are not in the schema."""
    client, real = console.signed_in("admin", customers=True), real_values(console.folder)
    asked = [*addresses(console.app.routes, {name: [odd] for name in real})]
    for route in console.app.routes:
        if "GET" in getattr(route, "methods", ()) and not route.include_in_schema:
            for address in islice(addresses([route], real), 1):
                asked += [f"{address}?{name}={quote(odd)}" for name in parameters_of(route.dependant)]
    assert [address[:200] for address in asked if client.get(address).status_code >= 500] == []


def parameters_of(dependant):
    for field in dependant.query_params:
        yield from getattr(field.field_info.annotation, "model_fields", [field.alias])
    for each in dependant.dependencies:
        yield from parameters_of(each)
