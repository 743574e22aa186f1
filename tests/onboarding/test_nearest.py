import pytest

from tests.sites import deliver, make_site, run, text_of, town_flows
from waves import load_site
from waves.site.tags import nearest_sensor

SENSORS = """
[sensors]
"Débit Nord" = { measures = "flow", unit = "m3/h", aliases = ["FT_101"] }
P1 = { measures = "pressure", unit = "bar" }
P10 = { measures = "pressure", unit = "bar" }
"Dupont 12" = { measures = "index", unit = "m3", customer = true }
"""


@pytest.mark.parametrize(
    ("tag", "nearest"),
    [
        ("DEBIT_NORD (L/s)", "Débit Nord"),
        ("Debit Nrod", "Débit Nord"),
        ("ft-101.PV", "Débit Nord"),
        ("P-01 [kPa]", "P1"),
        ("p_10", "P10"),
        ("Dupont 13", None),
        ("Battery", None),
        ("--", None),
    ],
)
def test_the_nearest_name(tmp_path, tag, nearest):
    assert nearest_sensor(load_site(make_site(tmp_path, SENSORS)), tag) == nearest


def test_it_is_found_in_a_large_fleet(tmp_path):
    (tmp_path / "fleet.csv").write_text("id,measures,unit\n" + "".join(f"Meter {n},index,m3\n" for n in range(5000)))
    site = load_site(make_site(tmp_path, 'sensors = "fleet.csv"'))
    assert [nearest_sensor(site, f"METER_{n:05}") for n in (7, 111, 4321)] == ["Meter 7", "Meter 111", "Meter 4321"]


def test_the_report_gives_it(tmp_path):
    site = make_site(tmp_path, SENSORS, 'language = "fr"')
    deliver(site, town_flows(last="2024-01-01").set_axis(["<b>DEBIT_NORD", "Battery"], axis=1))
    assert "<b>DEBIT_NORD – nom connu le plus proche : Débit Nord Battery " in text_of(run(site, "2024-01-01").report)
