"""Where the console listens, and under which names it answers."""

import json
import socket
import ssl
import subprocess

import httpx
import pytest

from tests.consoles import PASSWORD, add_account, bearer, open_console
from tests.sites import TOWN, make_site
from tests.stores import Server
from waves.access.address import console_url, own_port
from waves.care.programs import programs
from waves.server.visitors import cookie_name
from waves.site import load_site

PROXIED = 'url = "https://Water.example:443/"'


def site_with(folder, table):
    return make_site(folder, f"{TOWN}\n[console]\n{table}\n")


@pytest.mark.parametrize(
    ("table", "url"),
    [
        ("", "http://127.0.0.1:{own}"),
        ('host = "::1"\nport = 8080', "http://[::1]:8080"),
        ('host = "0.0.0.0"\ncert_file = "c.pem"', f"https://{socket.gethostname()}:{{own}}"),
        (PROXIED, "https://water.example"),
    ],
)
def test_the_address_for_links(tmp_path, table, url):
    site = load_site(site_with(tmp_path, table))
    assert console_url(site) == url.format(own=own_port(site))


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        ("", ["--host", "127.0.0.2"], "needs accounts"),
        ('host = "127.0.0.2"', [], "needs accounts"),
        (PROXIED, [], "https://water.example needs accounts"),
        ("", ["--host", "water"], "--host takes an IP address"),
        ('url = "https://water.example/waves"', [], "with no path"),
        ('url = "https://[::::]"', [], "console.url"),
        ('cert_file = "missing.pem"', [], "console.cert_file and its key cannot be used"),
    ],
)
def test_what_keeps_it_from_starting(tmp_path, cli, table, options, cause):
    assert cause in cli("serve", site_with(tmp_path, table), *options, code=2).err


def test_waves_up_refuses_before_it_starts_anything(tmp_path, cli):
    assert "needs accounts" in cli("up", site_with(tmp_path, PROXIED), "--no-airflow", code=2).err
    assert not (tmp_path / "var").exists()


def test_a_proxy_does_not_bring_in_a_local_admin(tmp_path):
    with open_console(make_site(tmp_path)) as console:
        assert console.client().get("/api/account", headers={"X-Forwarded-For": "192.0.2.1"}).status_code == 403
        assert console.client("http://192.0.2.9").get("/healthz").status_code == 421
        site_with(tmp_path, PROXIED)
        console.look()
        assert console.client().get("/api/account").status_code == 403


def test_behind_a_proxy(tmp_path):
    with open_console(site_with(tmp_path / "one", PROXIED)) as console:
        assert cookie_name(console.served.site) != cookie_name(load_site(make_site(tmp_path / "two")))
        admin = console.signed_in("admin")
        assert "Secure" in console.client().get("/sign-in").headers["set-cookie"]
        for headers, status in (
            ({"Host": "water.example", "Origin": "https://water.example"}, 201),
            ({"Origin": "https://water.example", "X-Forwarded-For": "192.0.2.66, 192.0.2.7"}, 201),
            ({"Host": "rebound.example"}, 421),
            ({"Host": "water.example", "Origin": "https://other.example"}, 403),
            ({"Origin": "null"}, 403),
        ):
            assert admin.post("/api/tokens", json={"label": "x"}, headers=headers).status_code == status
        assert [each["address"] for each in admin.get("/api/audit").json()["changes"]] == ["192.0.2.7", "127.0.0.1"]


def test_on_another_address_with_tls(tmp_path, cli):
    site = site_with(tmp_path, 'host = "127.0.0.2"\ncert_file = "cert.pem"\nkey_file = "key.pem"')
    command = "openssl req -x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem -subj /CN=test"
    subprocess.run(
        [*command.split(), "-addext", "subjectAltName=IP:127.0.0.2"], cwd=site, check=True, capture_output=True
    )
    add_account(site, "admin")
    trust = ssl.create_default_context(cafile=site / "cert.pem")
    with Server(site) as server, httpx.Client(base_url=server.url, verify=trust, trust_env=False) as http:
        assert server.url.startswith("https://127.0.0.2:") and console_url(load_site(site)) == server.url
        assert [each.address for each in programs(load_site(site))] == [server.url]
        csrf = http.get("/account", follow_redirects=True).text.partition('name="csrf" value="')[2][:64]
        fields = {"name": "admin", "password": PASSWORD, "csrf": csrf}
        assert "Secure" in http.post("/sign-in", data=fields, headers={"Origin": server.url}).headers["set-cookie"]
        assert http.get("/api/account").json()["name"] == "admin"
        assert http.get("/healthz", headers={"Host": "rebound.example"}).status_code == 421

        assert json.loads(cli("sparql", site, "ASK { ?s a waves:Sector }", "--format", "json").out)["boolean"]
        assert http.get("/store/data?default", headers=server.token).status_code == 404
        local = json.loads((site / "var/owner.json").read_text())["url"]
        assert server.http.get(f"{local}/store/data?default", headers=bearer(site, "admin")).status_code == 401

        (site / "var/accounts.sqlite").unlink()
        for url in (server.url, local):
            assert "has no account" in http.get(f"{url}/api/account").json()["detail"]
        assert "closed" in http.get("/sign-in").text
        server.process.terminate()
        assert server.process.wait() == 0
        assert "Traceback" not in server.log.read_text()
        assert not (site / "var/console.json").exists()
