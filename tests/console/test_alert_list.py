"""The list of alerts: its filters, its pages and its exports."""

import csv
import io
import json
import re
from dataclasses import replace
from html import unescape

import openpyxl
import pytest

from tests.boards import alert, assign, tell
from tests.consoles import open_console
from tests.sites import make_site
from waves import load_site
from waves.serving import set_status
from waves.serving.journal import open_journal

FORMULA = '=HYPERLINK("x"), é'
RING = [[2.0, 48.0], [2.1, 48.0], [2.1, 48.1], [2.0, 48.0]]
MODEL = """[JUNCTIONS]\nJ1 0 1\n[RESERVOIRS]\nR1 50\n[PIPES]\nP1 R1 J1 100 100 100\n[OPTIONS]\nUnits CMH
[COORDINATES]\nR1 2.05 48.01\nJ1 2.06 48.02\n"""


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    head = 'outlines = "sectors.geojson"\nnetwork = "town.inp"\ncrs = "EPSG:4326"'
    folder = make_site(tmp_path_factory.mktemp("list"), head=head)
    outline = {
        "type": "Feature",
        "properties": {"name": "North"},
        "geometry": {"type": "Polygon", "coordinates": [RING]},
    }
    (folder / "sectors.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": [outline]}))
    (folder / "town.inp").write_text(MODEL)
    site = load_site(folder)
    # Hour 23 is midnight in Paris.
    (first,) = tell(folder, alert("North", 1.0, 22, ended=22), hour=22)
    (second,) = tell(folder, alert("South", 2.5, 23, kind="leak"), hour=23)
    (third,) = tell(folder, alert("North", 3.0, 60), hour=60)
    tell(folder, alert("Île", 4.0, 61, kind="sensor_fault", sensor="F1"), hour=61)
    (private,) = tell(folder, alert("North", 5.0, 62, kind="customer_leak", sensor="customer/7"), hour=62)
    set_status(site, first, "repaired", FORMULA)
    set_status(site, private, "acknowledged", "cellar")
    assign(folder, second, "Équipe-Sud")
    with open_journal(site) as journal:
        journal.save([replace(journal.alert(third), pipe="P1")])
    with open_console(folder) as console:
        yield console


@pytest.fixture(scope="module")
def client(console):
    return console.signed_in("viewer")


@pytest.mark.parametrize(
    ("query", "flows", "hidden"),
    [
        ("", [4, 3, 2.5, 1], 1),
        ("text=&kind=&sector=&since=&status=", [4, 3, 2.5, 1], 1),
        ("needs_action=true", [3, 2.5, 4], 1),
        ("needs_action=true&kind=loss&until=2024-02-02", [2.5], 0),
        ("kind=loss", [3, 2.5, 1], 0),
        ("kind=burst&sector=north", [3, 1], 0),
        ("kind=customer_leak", [], 1),
        ("sector=Nowhere", [], 0),
        ("sensor=F1", [4], 0),
        ("status=repaired", [1], 0),
        ("assignee=equipe-sud", [2.5], 0),
        ("until=2024-02-01", [1], 0),
        ("since=2024-02-02&until=2024-02-02", [2.5], 0),
        ("since=2024-02-03&until=2024-02-01", [], 0),
        ("text=ILE fault", [4], 1),
        ("text=hyperlink", [1], 1),
        ("text=cellar", [], 1),
        ("offset=1&limit=2", [3, 2.5], 1),
        ("offset=99", [], 1),
    ],
)
def test_filters(client, query, flows, hidden):
    found = client.get(f"/api/alerts?{query}").json()
    assert ([row["flow_m3h"] for row in found["alerts"]], found["hidden"]) == (flows, hidden)
    assert re.findall(r'href="/alerts/(.*?)"', client.get(f"/alerts?{query}").text) == [
        row["id"] for row in found["alerts"]
    ]


def test_the_next_page_keeps_the_filters(client):
    seen, address = [], ["/alerts?kind=loss&limit=1"]
    while address:
        page = client.get(unescape(address[0])).text
        seen += re.findall(r">(\w+ in sector \w+)</a>", page)
        address = re.findall(r'rel="next" href="(.*?)"', page)
    assert seen == ["Burst in sector North", "Leak in sector South", "Burst in sector North"]


@pytest.mark.parametrize("query", ["kind=flood", "since=0001-01-01", "since=soon", "limit=501", "text=" + "a" * 201])
def test_a_bad_filter_is_named(client, query):
    answer = client.get(f"/api/alerts?{query}")
    assert (answer.status_code, answer.json()["detail"].partition(":")[0]) == (422, query.partition("=")[0])


@pytest.mark.parametrize("path", ["/alerts", "/api/alerts", "/api/alerts.csv", "/api/alerts.geojson"])
def test_customers_alerts_need_the_right(console, client, path):
    assert "customer/7" not in client.get(path).text
    assert client.get(path, params={"sensor": "customer/7"}).status_code == 403
    assert "customer/7" in console.signed_in("viewer", customers=True).get(path).text


def test_a_note_stays_text_in_spreadsheets(client):
    answer = client.get("/api/alerts.csv")
    rows = list(csv.DictReader(io.StringIO(answer.content.decode("utf-8-sig"))))
    assert (len(rows), answer.headers["x-hidden"]) == (4, "1")
    assert (rows[-1]["note"], rows[-1]["detected_at"]) == (f"'{FORMULA}", "2024-02-01T23:00:00+01:00")
    names, cells = openpyxl.load_workbook(
        io.BytesIO(client.get("/api/alerts.xlsx?status=repaired").content)
    ).active.rows
    row = {name.value: (cell.value, cell.data_type) for name, cell in zip(names, cells, strict=True)}
    assert (row["note"], row["flow_m3h"]) == ((FORMULA, "s"), (1, "n"))


def test_a_french_csv_has_decimal_commas(console):
    client = console.signed_in("viewer")
    client.cookies.set("waves_language", "fr")
    assert ";2,5;" in client.get("/api/alerts.csv").text


def test_a_feature_is_the_pipe_or_the_outline_or_nowhere(client):
    features = client.get("/api/alerts.geojson?kind=loss").json()["features"]
    assert [each["geometry"] for each in features] == [
        {"type": "MultiLineString", "coordinates": [[[2.05, 48.01], [2.06, 48.02]]]},
        None,
        {"type": "MultiPolygon", "coordinates": [[RING]]},
    ]
    assert [each["properties"] for each in features] == client.get("/api/alerts?kind=loss").json()["alerts"]


def test_an_empty_export_is_a_valid_file(client):
    assert client.get("/api/alerts.geojson?sector=x").json() == {"type": "FeatureCollection", "features": []}
    assert client.get("/api/alerts.csv?sector=x").text.count("\n") == 1
    assert openpyxl.load_workbook(io.BytesIO(client.get("/api/alerts.xlsx?sector=x").content)).active.max_row == 1
