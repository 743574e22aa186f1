"""Adding, finding, tagging and downloading, and what is kept from whom."""

from hashlib import sha256
from urllib.parse import quote

import pytest

from tests.consoles import open_console
from tests.sites import make_site
from waves.catalog import open_catalog
from waves.catalog.contents import path_of
from waves.server.gate import BODY_BYTES, UPLOAD_BYTES

MARKUP = "<script>alert(1)</script>"


def upload(client, name, content, **options):
    return client.post(f"/api/lake/files/{quote(name, safe='')}", content=content, params=options)


def test_a_file_is_found_through_the_thesaurus_and_tagged(operator):
    assert upload(operator, "repairs.txt", b"A leak was mended in Mill Lane.").json()["outcome"] == "added"
    page = operator.get("/lake?text=fuite&facet=kind=file").text
    assert "<mark>leak</mark>" in page and "“fuite” was widened to" in page

    def tagged():
        return [hit["name"] for hit in operator.get("/api/lake/search?facet=street=Mill Lane").json()["hits"]]

    address, street = "/api/lake/attributes/files/repairs.txt", {"key": "street", "value": "Mill Lane"}
    assert operator.post(address, json=street).json() == street and tagged() == ["files/repairs.txt"]
    assert operator.delete(address, params=street).status_code == 204 and tagged() == []

    assert upload(operator, "repairs.txt", b"It leaks again.").json()["reference"] == "files/repairs.txt@2"
    assert "<ins>+It leaks again.</ins>" in operator.get("/lake/diff?after=files/repairs.txt").text


def test_a_stored_page_never_runs(operator):
    content = f'<svg xmlns="http://www.w3.org/2000/svg">{MARKUP}<text>&lt;script&gt;</text></svg>'.encode()
    reference = quote(upload(operator, '<img src=x> "é";.svg', content, description=MARKUP).json()["reference"])
    answer = operator.get(f"/api/lake/contents/{reference}")
    assert (answer.content, answer.headers["content-type"]) == (content, "application/octet-stream")
    assert answer.headers["content-disposition"].startswith('attachment; filename="_img_src_x______.svg"; ')
    assert answer.headers["content-security-policy"].startswith("sandbox")
    for address in (f"/lake/objects/{reference}", f"/lake/lineage/{reference}", "/lake?text=img", "/lake/log"):
        page = operator.get(address).text
        assert "&lt;img" in page and "<img src=x" not in page and "<script>" not in page


def test_only_an_upload_may_be_large(operator):
    assert upload(operator, "large.bin", b"\0" * (BODY_BYTES + 1)).is_success
    stated = {"Content-Length": str(UPLOAD_BYTES + 1)}
    assert operator.post("/api/lake/files/huge.bin", content=b"x", headers=stated).status_code == 413
    assert upload(operator, "a/../../b", b"x").status_code == 400


def test_reads_are_logged_and_wait_for_no_writer(console):
    reader, name = console.signed_in("viewer", name="duty"), "inbox/jan.csv"
    reader.get("/lake")
    with open_catalog(console.served.site) as catalog, catalog.transaction():
        for address in (
            f"/lake/objects/{name}@1",
            f"/api/lake/contents/{name}@1",
            f"/api/lake/contents/{name}:cleaned",
        ):
            assert reader.get(address).status_code == 200
    console.served.desk.settle()
    events = reader.get("/api/lake/log?author=duty&action=read").json()["events"]
    assert [each["reference"] for each in events] == [f"{name}@2:cleaned", f"{name}@1", f"{name}@1"]


def test_a_customers_file_shows_only_its_hash(console, site, burst):
    without, allowed = console.signed_in("admin"), console.signed_in("admin", customers=True)
    name, digest = "inbox/households.csv", sha256((site / "inbox/households.csv").read_bytes()).hexdigest()
    lists = [f"/lake/lineage/{burst}", "/lake?facet=kind=export", "/api/lake/exports/dcat"]
    lists += ["/api/lake/exports/openlineage", "/lake/objects/days/2024-01-20", "/lake/lineage/inbox/jan.csv"]
    for address in lists:
        assert "households" in allowed.get(address).text and "households" not in without.get(address).text, address
    assert digest in without.get(lists[0]).text

    direct = [f"/api/lake/{part}/{name}" for part in ("objects", "contents", "lineage", "impact")]
    direct += [f"/api/lake/log?name={name}", f"/api/lake/diff?before={name}&after=site.toml@9"]
    direct += [f"/api/lake/contents/{name}@9", f"/api/lake/contents/{name}:rdf"]
    assert {without.get(address).json()["detail"].partition(". ")[0] for address in direct} == {
        f'the catalog has no "{name}"'
    }
    assert without.post(f"/api/lake/attributes/{name}", json={"value": "x"}).status_code == 404
    assert allowed.get(direct[1]).is_success and "households" not in without.get("/api/lake/log").text

    assert upload(without, "complaint.txt", b"Meter H77 spins.").json()["reference"] is None
    assert upload(without, "complaint.txt", b"Other words.").status_code == 409


def test_verification_finds_a_missing_file_and_names_it_only_with_the_right(tmp_path):
    with open_console(make_site(tmp_path)) as console:
        without, allowed = console.signed_in("admin"), console.signed_in("admin", customers=True)
        assert without.get("/lake").is_success
        upload(allowed, "list.txt", b"names", personal=True)
        path_of(console.served.site, sha256(b"names").hexdigest()).unlink()
        assert allowed.get("/api/lake/contents/files/list.txt").status_code == 410
        assert without.post("/api/lake/verification").status_code == 202
        for _ in range(10_000):
            if (verdict := allowed.get("/api/lake/verification").json())["state"] != "running":
                break
        else:
            pytest.fail("it never ended")
        assert [fault["names"] for fault in verdict["faults"]] == [["files/list.txt@1"]]
        page = without.get("/lake/keeping").text
        assert "its file is missing" in page and "list.txt" not in page
