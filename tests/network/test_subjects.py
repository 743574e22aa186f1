import csv
import io
from datetime import date, datetime
from urllib.parse import quote
from zoneinfo import ZoneInfo

import openpyxl
import pytest

from tests.consoles import open_console
from tests.network.conftest import ODD
from tests.sites import ZONE, make_site, results
from waves import load_site
from waves.balance import water_balance


def seconds(text):
    return int(datetime.fromisoformat(text).replace(tzinfo=ZoneInfo(ZONE)).timestamp())


def chart(client, path, since=None, until=None, **more):
    period = {"since": seconds(since), "until": seconds(until)} if since else {}
    found = client.get(f"/api/charts/{path}", params=period | more).raise_for_status().json()
    return found | {line["label"]: dict(zip(found["times"], line["values"], strict=True)) for line in found["lines"]}


def names(client, folder, **query):
    return [row["name"] for row in client.get(f"/api/{folder}", params=query).json()[folder]]


def test_the_sector_that_loses_water_comes_first(viewer, next_morning):
    listing = viewer.get("/api/sectors").json()
    north = listing["sectors"][0]
    assert (listing["day"], listing["counts"]) == ("2024-04-10", {"loss": 1, "calm": 2})
    assert (north["name"], north["state"]) == ("North", "loss")
    assert north["lost_m3h"] == pytest.approx(north["night_flow_m3h"] - north["usual_m3h"], abs=1)


def test_lists_are_searched_filtered_and_paged(viewer, next_morning):
    assert names(viewer, "sectors", q="ILE /h") == [ODD]
    assert names(viewer, "sectors", state="calm", size=1, page=2) == ["South"]
    assert names(viewer, "sectors", page=9) == names(viewer, "sectors", state="retired") == []
    assert 'rel="prev" href="?q=s&amp;state=calm"' in viewer.get("/sectors?q=s&state=calm&page=2").text
    assert names(viewer, "sensors", q="debit") == ["F1"]
    assert names(viewer, "sensors", state="excluded") == ["P10"]
    assert names(viewer, "sensors", state="sound") == ["C1", "F1", "F2", "P1", "P2"]


def test_the_whole_history_is_in_days_and_a_closer_look_in_hours(viewer, town):
    days = results(town, "sector_days").query("sector == 'North'").set_index("day")
    whole = chart(viewer, "sectors/North")
    assert whole["is_thinned"]
    assert whole["Mean of the day"][seconds("2024-04-01")] == days.loc[date(2024, 4, 1), "mean_inflow_m3h"]
    assert whole["Mean of the day"][seconds("2024-02-10")] is None
    assert whole["times"][-1] == seconds("2024-04-11")
    assert ("Burst", seconds("2024-04-09 01:00")) in [(band["label"], band["start"]) for band in whole["bands"]]

    close, hour = chart(viewer, "sectors/North", "2024-04-08", "2024-04-11"), seconds("2024-04-09 02:00")
    assert close["Mean of the hour"][hour] - close["Expected"][hour] == pytest.approx(10, abs=2)
    assert set(chart(viewer, "sectors/North", of="night")["Legitimate night use"].values()) == {5, None}


def test_a_sensor_s_readings_show_its_silences_and_what_was_suspect(viewer):
    close = chart(viewer, "sensors/P1", "2024-03-10", "2024-03-12")
    assert close["Reading"][seconds("2024-03-10 06:00")] is None
    assert max(filter(None, chart(viewer, "sensors/P1")["Highest"].values())) < 5
    assert chart(viewer, "sensors/P1", of="coverage")["Coverage"][seconds("2024-03-10")] == 75
    assert len(chart(viewer, "sensors/P1", "2024-03-15", "2024-03-28 12:00")["Mean of the hour"]) == 15 * 24


def test_a_sensor_that_is_read_every_six_hours_is_whole_even_when_the_clocks_change(viewer):
    assert set(chart(viewer, "sensors/P2", of="coverage")["Coverage"].values()) == {100, None}
    assert chart(viewer, "sensors/F1", of="coverage")["Coverage"][seconds("2024-03-31")] == 100


def test_an_index_is_charted_as_each_day_s_volume(viewer):
    assert chart(viewer, "sensors/C1")["Total of the day"][seconds("2024-03-05")] == pytest.approx(9 * 24, rel=0.01)


def test_work_and_exclusions_are_shaded(viewer, trusted):
    work = {"sectors": ["South"], "since": "2024-03-05T09:00", "until": "2024-03-05T11:00"}
    trusted.post("/api/entries/work", json=work).raise_for_status()
    band = {"label": "Planned work", "role": "work", "start": seconds(work["since"]), "end": seconds(work["until"])}
    assert band in chart(viewer, "sectors/South")["bands"]
    assert band not in chart(viewer, "sectors/North")["bands"]
    (excluded,) = (each for each in chart(viewer, "sensors/P10")["bands"] if each["role"] == "excluded")
    assert excluded["start"] == seconds("2024-03-01")
    assert len(viewer.get("/api/sensors/P10").json()["installations"]) == 1


@pytest.mark.parametrize(("sector", "read_meters"), [("North", False), ("South", True)])
def test_the_balance_is_that_of_the_command(trusted, town, sector, read_meters):
    expected = water_balance(load_site(town), date(2024, 2, 1), date(2024, 4, 10), "month", [sector])
    found = trusted.get(f"/api/balances/{sector}", params={"by": "month", "read_meters": read_meters}).json()["periods"]
    assert found[1]["figures"]["losses"]["value"] > 0
    for period, balance in zip(found, expected, strict=True):
        values = {line: each.value for line, each in balance.figures.items() if each.value is not None}
        known = {line: each["value"] for line, each in period["figures"].items() if each["value"] is not None}
        assert known == pytest.approx(values, rel=1e-3)


def test_customers_meters_take_the_right(viewer, trusted):
    assert viewer.get("/api/sensors").json()["hidden"] == 1
    for path in ("/sensors", "/sensors?q=bak&state=customer", "/sectors/South", "/api/sectors/South"):
        assert "Bakery" not in viewer.get(path).raise_for_status().text
        assert "Bakery" in trusted.get(path).text
    for path in (
        *("/sensors/Bakery", "/api/sensors/customer/7", "/api/charts/sensors/Bakery"),
        *("/api/series/sensors/Bakery?step=reading", "/sectors/South?read_meters=true"),
        *("/api/balances/South?read_meters=true", "/api/charts/balances/South?read_meters=true"),
    ):
        assert (viewer.get(path).status_code, trusted.get(path).status_code) == (403, 200), path
    assert len(chart(trusted, "sensors/Bakery")["Reading"]) > 3000


def test_a_name_stays_text_in_pages_and_spreadsheets(viewer):
    name = quote(ODD, safe="")
    for page in (viewer.get("/sectors"), viewer.get(f"/sectors/{name}")):
        assert "&lt;b&gt;&#34;50%" in page.raise_for_status().text
        assert '<b>"' not in page.text
    rows = list(
        csv.DictReader(io.StringIO(viewer.get(f"/api/series/sectors/{name}?format=csv").content.decode("utf-8-sig")))
    )
    assert (len(rows), rows[0]["sector"], rows[0]["day"]) == (70, f"'{ODD}", "2024-02-01")
    workbook = viewer.get(f"/api/series/sectors/{name}?format=xlsx&step=hour&from=2024-03-31&to=2024-03-31")
    sheet = openpyxl.load_workbook(io.BytesIO(workbook.content)).active
    assert (sheet.max_row, sheet["A2"].value, sheet["A2"].data_type) == (1 + 23, ODD, "s")


def test_outlines_come_with_each_sector_s_state(viewer, next_morning):
    features = {each["id"]: each for each in viewer.get("/api/outlines").json()["features"]}
    assert features["North"]["properties"]["state"] == "loss"
    assert features["North"]["geometry"]["coordinates"][0][0][:2] == [[2, 48], [2.01, 48]]
    drawn = viewer.get("/api/maps/network")
    assert [each["properties"]["tone"] for each in drawn.json()["features"]] == ["alarm", "calm", "calm"]
    assert viewer.get("/api/maps/network", headers={"If-None-Match": drawn.headers["etag"]}).status_code == 304


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/sectors/Nowhere", 404),
        ("/api/charts/sensors/F9", 404),
        ("/api/series/sensors/F1?from=2024-03-02&to=2024-03-01", 400),
        ("/api/series/sensors/C1?from=0001-01-01&to=0001-01-02", 200),
        ("/api/series/sensors/C1?step=reading&from=9999-12-31", 200),
        ("/api/series/sensors/C1?step=hour&to=2001-01-01&format=xlsx", 200),
        ("/api/charts/sensors/F1?since=9&until=1", 200),
        ("/api/balances/North?from=9999-12-31", 200),
    ],
)
def test_odd_requests_get_an_answer(viewer, path, status):
    assert viewer.get(path).status_code == status


def test_a_site_that_has_not_run_has_its_pages(tmp_path):
    with open_console(make_site(tmp_path)) as console:
        client = console.client()
        for path in ("/sectors", "/sensors", "/sectors/North", "/sensors/F1"):
            assert "No day has been run yet" in client.get(path).text
        for path in (
            "charts/sectors/North",
            "charts/balances/North",
            "balances/North",
            "series/sensors/F1?step=reading",
        ):
            assert client.get(f"/api/{path}").status_code == 200


def test_a_french_spreadsheet_opens_a_download(viewer):
    cookies = "; ".join(f"{name}={value}" for name, value in {**viewer.cookies, "waves_language": "fr"}.items())
    answer = viewer.get("/api/series/sectors/North?format=csv", headers={"Cookie": cookies})
    assert answer.content.startswith("\ufeffsector;day;".encode())
    assert "North;2024-02-01;1,0;" in answer.text
