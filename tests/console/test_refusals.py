"""What a page is refused is told in its language. A reworded error fails here, since it loses its translation."""

import re

import pytest

from tests.boards import alert, tell
from tests.consoles import PASSWORD, bearer, open_console
from tests.sites import make_site
from waves.language import phrases

WORK = {"sectors": ["North"], "since": "2024-02-01T10:00", "until": "2024-02-02T10:00"}
SWAP = {"sensor": "F1", "at": "2024-02-01T10:00"}
REPAIR = {"status": "repaired"}
REFUSED = {
    "note_empty": ("POST /api/alerts/ID/notes", {"note": " "}),
    "repair_early": ("POST /api/alerts/ID/status", REPAIR | {"repaired_at": "2020-01-01T00:00"}),
    "repair_future": ("POST /api/alerts/ID/status", REPAIR | {"repaired_at": "2090-01-01T00:00"}),
    "end_early": ("POST /api/entries/work", WORK | {"until": "2024-01-01T10:00"}),
    "far_date": ("POST /api/entries/work", WORK | {"since": "0024-01-01T10:00"}),
    "work_long": ("POST /api/entries/work", WORK | {"until": "2034-01-01T10:00"}),
    "not_positive": ("POST /api/entries/work", WORK | {"flow_m3h": 0}),
    "no_reason": ("POST /api/entries/exclusions", {"sensor": "F1", "since": "2024-02-01", "reason": " "}),
    "unit": ("POST /api/entries/swaps", SWAP | {"unit": "bar"}),
    "tag_taken": ("POST /api/entries/swaps", SWAP | {"tag": "F2"}),
    "not_in_service": ("POST /api/entries/swaps", SWAP | {"sensor": "F2", "at": "2020-01-01"}),
    "swap_taken": ("POST /api/entries/swaps", SWAP | {"at": "2024-03-01", "device": "K-3"}),
    "not_catalogued": ("GET /api/lake/objects/nothing", None),
    "misnamed": ("GET /api/lake/objects/log.txt", None),
    "first_version": ("GET /api/lake/diff?after=files/log.txt", None),
    "period_reversed": ("GET /api/series/sectors/North?from=2024-02-02&to=2024-02-01", None),
    "no_alert": ("GET /api/alerts/A-0", None),
    "no_sector": ("GET /api/sectors/East", None),
    "no_sensor": ("GET /api/sensors/F9", None),
    "no_report": ("GET /api/reports/2024-02-01/pdf", None),
    "no_address": ("GET /api/nothing", None),
    "customers": ("GET /api/sensors/Bakery", None),
    "password": ("PUT /api/account/password", {"current_password": "not that", "password": PASSWORD}),
    "account_name": ("POST /api/accounts", {"name": "a b", "password": PASSWORD}),
    "account_exists": ("POST /api/accounts", {"name": "admin", "password": PASSWORD}),
    "last_admin": ("DELETE /api/accounts/admin", None),
}
SETTINGS = """
[sensors]
F1 = { measures = "flow", unit = "m3/h" }
F2 = { measures = "flow", unit = "m3/h", from = 2024-01-01 }
Bakery = { measures = "index", unit = "m3", customer = true }
[sectors]
North = { in = ["F1"] }
"""


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    with open_console(make_site(tmp_path_factory.mktemp("refusals"), SETTINGS, 'language = "fr"')) as console:
        console.signed_in("admin")
        yield console


def is_told(key, answer):
    pattern = ".+".join(map(re.escape, re.split(r"\{\w+\}", phrases("fr")[f"refusal_{key}"])))
    return re.fullmatch(pattern, answer.json()["detail"])


def test_a_form_s_mistakes_are_told_in_french(console, cli, tmp_path):
    (id,), admin = tell(console.folder, alert()), console.signed_in("admin")
    admin.post("/api/entries/swaps", json=SWAP | {"at": "2024-03-01", "device": "K-2"})
    (log := tmp_path / "log.txt").write_text("Valve mended.")
    cli("lake", "add", console.folder, log)
    answers = {key: admin.request(*call.replace("ID", id).split(), json=body) for key, (call, body) in REFUSED.items()}
    answers["right"] = console.signed_in("viewer").get("/api/accounts")
    answers["signed_out"] = console.client().get("/api/today", headers={"X-CSRF-Token": "old"})
    answers["old_page"] = admin.post("/api/entries/work", json=WORK, headers={"X-CSRF-Token": "old"})
    assert {key: answer.text for key, answer in answers.items() if not is_told(key, answer)} == {}
    assert {f"refusal_{key}" for key in answers} == {key for key in phrases("fr") if key.startswith("refusal_")}


def test_a_failed_download_is_a_page_but_a_script_gets_english_json(console):
    path, html = "/api/series/sectors/East?format=csv", {"Accept": "text/html"}
    assert "<h1>Cette page n’existe pas</h1>" in console.signed_in("viewer").get(path, headers=html).text
    answer = console.client().get(path, headers=html | bearer(console.folder, "viewer"))
    assert answer.json() == {"detail": 'site.toml has no sector "East".'}
