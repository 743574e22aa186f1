"""A morning with more alerts than a small site's readings could raise. They are put in the lake as a detector's are."""

import re
from dataclasses import astuple
from datetime import date, time

import pytest

import waves
from tests.sites import TOWN, alerts, deliver, make_site, run, text_of, town_flows
from waves.lake import open_lake
from waves.morning import rewrite_report
from waves.results import Alert, evidence
from waves.serving import set_status
from waves.timeline import DAY, HOUR

LAST = date(2024, 2, 20)
GAUGES = "".join(f'P{n} = {{ measures = "pressure", unit = "bar", node = "J{n}" }}\n' for n in range(3))


def planted(dawn):
    why = evidence("work_end_awaited")
    yield Alert("losses", "leak", "South", None, dawn - 25 * DAY, dawn, None, 2.0, 600.0, 0.9, why)
    yield Alert("losses", "burst", "North", None, dawn, dawn + HOUR, None, 10.0, 180.0, 0.8, why)
    yield Alert("losses", "transfer", "South", None, dawn, dawn + HOUR, None, 50.0, 900.0, 0.9)
    yield Alert("my-chlorine", "water_quality", "South", "C1", dawn, dawn + HOUR)
    for n in range(100):
        yield Alert("my-taps", "customer_leak", "North", f"customer/{n}", dawn, dawn + HOUR, None, 0.004 + n)
        yield Alert("my-meters", "sensor_fault", None, f"M{n}", dawn, dawn + HOUR)
    for began in (dawn - 3 * DAY, dawn - 5 * HOUR):
        yield Alert("losses", "burst", "South", None, began, began + HOUR, began + 4 * HOUR, 30.0, 120.0, 0.9)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    body = TOWN.replace("[sectors]", GAUGES + "[sectors]").replace('in = ["F2"]', 'in = ["F2"], night_use_m3h = 5')
    folder = make_site(tmp_path_factory.mktemp("crowded"), body, 'network = "town.inp"')
    (folder / "town.inp").write_text("<not a model>")
    deliver(folder, town_flows(last=str(LAST)))
    run(folder, str(LAST))
    site = waves.load_site(folder)
    with open_lake(site) as lake:
        for alert in planted(site.calendar.at(LAST, time(6))):
            row = (
                str(site.calendar.day_of(alert.ended_at) if alert.ended_at else LAST),
                alert.subject,
                *astuple(alert),
            )
            lake.manifest.execute(f"INSERT INTO alerts VALUES ({', '.join('?' * len(row))})", row)
    rewrite_report(site)
    set_status(site, alerts(folder)[0]["id"], "dismissed", "irrigation")
    return site


@pytest.fixture(scope="module")
def report(site):
    return rewrite_report(site)


def test_only_the_networks_losses_are_counted_and_costed(cli, site, report):
    assert "204 alerts need action About 12.0 m³/h is being lost, or 288 m³ and €230* a day." in text_of(report)
    assert "* Water is assumed to cost €0.80 a cubic metre" in text_of(report)
    assert {each["kind"] for each in alerts(site.folder) if each["cost_per_day"]} == {"burst", "leak"}
    assert "Costs assume 0.80 €" in cli("alerts", site.folder, "--format", "csv").err


def test_hundreds_of_alerts_bury_neither_the_burst_nor_the_chlorine(browser, report):
    page = browser.new_page(viewport={"width": 360, "height": 640})
    page.goto(report.as_uri())
    cards = page.locator(".actions li:visible")
    assert [text.split()[0] for text in cards.all_inner_texts()] == [
        *("Burst", "Leak", "Water", "Transfer", *["Customer"] * 3, *["Sensor"] * 3)
    ]
    assert all(part in cards.first.inner_text() for part in ("North", "10.0 m³/h", "€192* a day", "The work is over"))
    for shown in (cards.first, page.get_by_role("link", name="1 water quality alert")):
        assert shown.bounding_box()["y"] + shown.bounding_box()["height"] < 640
    page.get_by_text("100 customer leaks: see the other 97").click()
    assert "4.0 L/h" in page.locator("details .customer_leak li").last.inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.close()


def test_a_repeat_is_linked_to_the_dismissal_and_keeps_its_own_status(site, report):
    dismissed, repeat = (each for each in alerts(site.folder) if each["ended_at"])
    assert (repeat["status"], repeat["explained_by"]) == ("open", dismissed["id"])
    assert f"It repeats {dismissed['id']}, which was dismissed, and is set aside until 19 Mar" in repeat["evidence"]
    assert repeat["evidence"] in text_of(report).partition("Repeats of dismissed alerts")[2]


def test_a_slow_leak_is_charted_over_its_weeks(report):
    assert "Night flow, m³/h Usual before it began" in text_of(report)
    assert ">5 Jan<" in report.read_text()


def test_a_new_site_says_until_when_it_learns(site, report):
    early = text_of(rewrite_report(site, date(2024, 1, 3)))
    (until,) = re.findall(r"2 sectors are still being learnt, until about \w+ (\d+) January 2024", early)
    assert f"North learning until {until} Jan" in early
    assert "being learnt" not in text_of(rewrite_report(site, date(2024, 1, int(until) + 1)))


def test_legitimate_use_is_taken_from_the_night_flow_where_it_is_given(report):
    ((night, lost),) = re.findall(r"(\d+\.\d) \((\d+\.\d)\)", text_of(report))
    assert float(night) - float(lost) == pytest.approx(5)


def test_a_bad_model_is_a_caution_and_no_pipe_is_named(site, report):
    assert "model cannot be used. town.inp" in text_of(report).partition("Evidence")[0]
    assert not any(each["pipe"] for each in alerts(site.folder))
