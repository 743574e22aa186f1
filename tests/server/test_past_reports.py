"""Past reports and `/metrics`, on a site with a burst and an alert on a customer's meter."""

import io
import re
import shutil
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families
from pypdf import PdfReader

from tests.consoles import open_console
from tests.sites import TOWN, deliver, make_site, run, town_flows
from waves.delivery.outbox import outbox_path
from waves.live.state import FilterState, SpeedLayer, Traffic
from waves.timeline import SECOND


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    house = 'HOUSE-7 = { measures = "flow", unit = "m3/h", customer = true, sector = "North" }\n\n[sectors]'
    folder = make_site(tmp_path_factory.mktemp("reports"), TOWN.replace("[sectors]", house))
    (folder / "rules.waves").write_text("source homes = flow of customers\nalert tap when min(homes) over 1 d > 0")
    deliver(folder, town_flows("2024-01-12", "2024-02-01", burst="2024-02-01 03:00").assign(**{"HOUSE-7": 0.5}))
    run(folder, "2024-02-01")
    (folder / "var/reports/2023-11-30").mkdir()
    shutil.copy(folder / "var/reports/2024-02-01/index.html", folder / "var/reports/2023-11-30")
    with open_console(folder) as console:
        yield console


def scrape(console):
    families = text_string_to_metric_families(console.signed_in("viewer").get("/metrics").text)
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


def test_reports_are_listed_by_month(console):
    viewer = console.signed_in("viewer")
    listed = viewer.get("/api/reports").json()
    assert (listed["month"], listed["months"]) == ("2024-02", ["2024-02", "2023-11"])
    assert listed["reports"][0]["gist"]["loss_m3h"] == pytest.approx(10, abs=1)
    assert 'href="/reports/2023-11-30"' in viewer.get("/reports?month=2023-11").text
    assert "no report for this month" in viewer.get("/reports?month=2023-12").text
    refused = ("/reports?month=2023-13", "/reports/2024-02-30", "/reports/2024-02-02")
    assert [viewer.get(path).status_code for path in refused] == [422, 422, 404]


def test_the_list_counts_the_alerts_of_the_readers_own_copy(console):
    readers = [console.signed_in("viewer", customers) for customers in (False, True)]
    assert [each.get("/api/reports").json()["reports"][0]["gist"]["alerts"] for each in readers] == [1, 3]


def test_a_report_shows_customers_only_to_those_with_the_right(console):
    viewer, trusted = console.signed_in("viewer"), console.signed_in("viewer", customers=True)
    shared = viewer.get("/reports/2024-02-01")
    assert "North" in shared.text
    assert "customer/3" not in shared.text
    assert shared.headers["content-security-policy"].startswith("default-src 'none'")
    assert "customer/3" in trusted.get("/reports/2024-02-01").text
    assert [each.get("/reports/2023-11-30").status_code for each in (viewer, trusted)] == [403, 200]


@pytest.mark.slow
def test_so_does_its_pdf(console):
    def printed(customers):
        pdf = console.signed_in("viewer", customers).get("/api/reports/2024-02-01/pdf").content
        return "".join(page.extract_text() for page in PdfReader(io.BytesIO(pdf)).pages)

    assert ["customer/3" in printed(customers) for customers in (False, True)] == [False, True]


def test_metrics_tell_of_results_and_requests_and_name_nobody(console):
    viewer = console.signed_in("viewer")
    for path in ("/api/reports/1999-01-01", "/api/reports/1999-01-02", "/HOUSE-7"):
        viewer.get(path)
    found = scrape(console)
    assert found["waves_published_until_timestamp_seconds",] == 1_706_828_400
    assert (found["waves_alerts_open", "burst"], found["waves_alerts_open", "pressure"]) == (1, 0)
    assert found["waves_loss_cubic_meters_per_hour",] == pytest.approx(10, abs=1)
    assert (found["waves_sectors_not_assessable",], found["waves_speed_layer_up",]) == (0, 0)
    assert sum(value for key, value in found.items() if key[0] == "waves_morning_state") == 1
    assert found["waves_http_requests_total", "GET", "/api/reports/{day}", "404"] == 2
    assert not re.search("HOUSE|North|customer/", str(found))
    assert console.client().get("/metrics").status_code == 401


def test_metrics_of_the_speed_layer_are_those_that_the_manual_names(console, monkeypatch):
    native = FilterState("native filter", "a", 7200 * SECOND, None, 5, 0, Traffic(10, 8))
    stuck = FilterState("tap", "a", 3600 * SECOND, "it has failed.", None, None)
    monkeypatch.setattr(console.served.speed, "current", lambda site: SpeedLayer((native, stuck)))
    found = scrape(console)
    assert (found["waves_filter_lag_seconds", "tap"], found["waves_filter_up", "tap"]) == (3600, 0)
    assert found["waves_filter_events_total", "out", "native filter"] == 8

    served = set(re.findall(r"# TYPE (\w+)", console.signed_in("viewer").get("/metrics").text))
    assert set(re.findall(r"\bwaves_\w+", (Path(__file__).parents[2] / "docs/monitoring.md").read_text())) == served


def test_a_damaged_outbox_costs_only_its_own_metrics(console):
    (damaged := outbox_path(console.folder / "var")).parent.mkdir(exist_ok=True)
    damaged.write_text("not a database" * 100)
    found = scrape(console)
    damaged.unlink()
    assert (found["waves_metrics_failed", "outbox"], found["waves_alerts_open", "burst"]) == (1, 1)
