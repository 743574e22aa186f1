"""Requests go only to servers that these tests start. Every other address is classified as a value."""

import socket
import ssl
from ipaddress import ip_address

import httpx
import pytest

from tests.feeds.web import Web, item, rss
from tests.servers import issue
from waves.feeds.acquisition import AcquisitionSettings, SourceSpec, check_source
from waves.feeds.acquisition.guard import Forbidden, Reach, is_public
from waves.feeds.acquisition.transport import GuardedTransport

ONE = rss(item("One"))
PRIVATE = """0.0.0.0 127.0.0.1 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 192.0.0.192 224.0.0.1 240.0.0.1
:: ::1 fe80::1 fd00::1 fec0::1 ff0e::1 ::10.1.2.3 ::ffff:10.1.2.3 64:ff9b::10.1.2.3 2002:a01:203::"""


@pytest.fixture
def names(monkeypatch):
    """Maps a name to the answers of its look-ups, of which the last is repeated. No resolver is asked."""
    answers, real = {}, socket.getaddrinfo

    def look_up(host, port, *arguments, **options):
        if host.startswith("127."):
            return real(host, port, *arguments, **options)
        if host not in answers:
            raise socket.gaierror
        answer = answers[host].pop(0) if len(answers[host]) > 1 else answers[host][0]
        return [found for each in answer.split() for found in real(each, port, *arguments, **options)]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return answers


def named(address):
    return address.replace("127.0.0.1", "feeds.test")


def test_addresses_are_told_apart():
    assert [each for each in PRIVATE.split() if is_public(ip_address(each))] == []
    assert all(is_public(ip_address(each)) for each in ("11.1.2.3", "172.32.0.1", "2a00::1", "64:ff9b::11.1.2.3"))


@pytest.mark.parametrize("host", ["127.0.0.1", "LocalHost.", "a.localhost", "127.1", "0x7f000001", "[::1]"])
def test_a_private_address_is_refused_when_the_source_is_defined(host):
    spec = SourceSpec("key", "feed", f"http://{host}/feed")
    with pytest.raises(Forbidden, match="allow_private"):
        check_source(spec, AcquisitionSettings(allow_files=True))
    check_source(spec, AcquisitionSettings(allow_private=True))


def test_an_untrusted_source_reaches_a_private_server_only_if_allowed(reader, web, names):
    names["feeds.test"] = ["127.0.0.1"]
    address = web.put("/a", ONE)
    for spelling in (address, named(address)):
        assert "private address" in reader.error(spelling, is_trusted=False)
    assert web.requests == []
    reader.set(allow_private=True)
    assert reader.titles(address, is_trusted=False) == ["One"]
    reader.set(allowed_networks="127.0.0.0/24")
    assert reader.titles(named(address), is_trusted=False) == ["One"]
    assert web.requests[-1].headers["Host"] == f"feeds.test:{web.server_port}"


def test_a_redirect_is_checked_like_the_first_address(reader, web):
    reader.set(allowed_networks="127.0.0.1/32")
    with Web(host="127.0.0.2") as inner:
        assert "127.0.0.2 is a private" in reader.error(web.redirect("/a", inner.put("/b", ONE)), is_trusted=False)
    assert inner.requests == []


def test_the_address_that_was_checked_is_the_one_connected_to(reader, web, names):
    reader.set(allowed_networks="127.0.0.1/32")
    names["feeds.test"] = ["127.0.0.1", "127.0.0.1 127.0.0.2"]
    with Web(host="127.0.0.2", port=web.server_port) as inner:
        address = named(web.put("/a", ONE))
        assert reader.titles(address, is_trusted=False) == ["One"]
        assert "private address" in reader.error(address, is_trusted=False)
    assert inner.requests == []


def test_a_names_next_address_is_tried(reader, web, names):
    address = named(web.put("/a", ONE))
    assert "feeds.test is not found" in reader.error(address)
    names["feeds.test"] = ["127.0.0.2 127.0.0.1"]
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.2", web.server_port))
        assert reader.titles(address) == ["One"]


def test_an_untrusted_source_reads_files_and_databases_only_if_allowed(reader, tmp_path):
    (file := tmp_path / "a.xml").write_bytes(ONE)
    reader.set(allow_private=True)
    assert "allow_files" in reader.error(file, is_trusted=False)
    assert "allow_files" in reader.error(f"sqlite:///{tmp_path}/a.db", kind="sql", is_trusted=False)
    reader.set(allow_files=True)
    assert reader.titles(file, is_trusted=False) == ["One"]


def test_a_certificate_is_checked_against_the_name(reader, names, tmp_path):
    def get(address):
        trusted = ssl.create_default_context(cafile=tmp_path / "server.pem")
        with httpx.Client(transport=GuardedTransport(Reach(anywhere=True), 30, trusted)) as client:
            return client.get(address).content

    issue(tmp_path, "server", "-nodes", "-addext", "subjectAltName=DNS:feeds.test")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "server.pem", tmp_path / "server.key")
    names["feeds.test"] = ["127.0.0.1"]
    with Web(tls) as web:
        address = web.put("/a", ONE)
        assert get(named(address)) == ONE
        with pytest.raises(httpx.ConnectError, match="mismatch"):
            get(address)
        assert "certificate verify failed" in reader.error(named(address))


def test_the_environments_proxy_is_used_and_is_no_way_round_the_guard(reader, web, names, monkeypatch):
    names["feeds.test"] = ["127.0.0.1"]
    address = named(web.put("/a", ONE))
    with Web() as proxy:
        proxy.put(address, rss(item("By proxy")))
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        assert "private address" in reader.error(address, is_trusted=False)
        assert reader.titles(address) == ["By proxy"]
        assert reader.titles(f"{web.url}/a") == ["One"]
        monkeypatch.setenv("no_proxy", "feeds.test")
        assert reader.titles(address) == ["One"]
    assert len(proxy.requests) == 1
