import json
import shutil
import subprocess
from contextlib import chdir
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from tests.consoles import open_console
from tests.locate.grid import DAYS, LEAKS, LOGGERS, START, deliver_readings, make_grid, model
from tests.sites import alerts, make_site, run
from waves.lake import open_lake
from waves.language import Language
from waves.locate import locate, signatures, simulation, solver
from waves.locate.change import measure_change
from waves.locate.district import District
from waves.locate.drawing import draw
from waves.locate.epanet import parse_model, read_model
from waves.locate.hours import read_hours
from waves.locate.periods import Periods
from waves.locate.ranking import SIZES, rank
from waves.locate.search import loggers_of
from waves.locate.verdict import verdict
from waves.results import Alert
from waves.serving import merge
from waves.serving.live import record_live
from waves.site import load_site
from waves.timeline import DAY, HOUR, Span, instant


def at(hour):
    return instant(START.to_pydatetime()) + hour * HOUR


def burst(first, last=None, flow_m3h=12.0):
    return Alert("losses", "burst", "Town", None, at(first), at(first + 2), last and at(last), flow_m3h)


END = at(DAYS * 24)
REPAIRED, OPEN = burst(*LEAKS[0][1:]), burst(LEAKS[1][1])
AT_THE_LEAK = {"E04", "E14", "N13", "N14"}


def located(folder, alert=OPEN, others=(REPAIRED,), until=END):
    with open_lake(load_site(folder)) as lake:
        return locate(lake, alert, others, until)


def phrases(location):
    return json.loads(location.reason)["phrases"]


def said(folder, location):
    return Language("en", load_site(folder).calendar).evidence(location.reason)


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    folder, here = make_grid(tmp_path_factory.mktemp("town")), tmp_path_factory.mktemp("here")
    deliver_readings(folder, tmp_path_factory.mktemp("truth"))
    with chdir(here):
        run(folder, "2024-01-01", f"2024-01-{DAYS}")
    assert not list(here.iterdir())
    return folder


@pytest.fixture
def copy(town, tmp_path):
    return shutil.copytree(town, tmp_path / "town")


@pytest.fixture(scope="module")
def case(town):
    """The open leak's tables, and what is made of them once they are edited."""
    site = load_site(town)
    loggers = loggers_of(site)
    district = District.of(site, read_model(town / "town.inp"), site.sectors[0], site.sectors, loggers)
    with open_lake(site) as lake:
        hours = read_hours(lake, site.sectors, loggers, Periods.of(OPEN, [REPAIRED], END, Span()))
    (cache,) = town.glob("var/location/*")
    known = signatures.signatures_of(district, list(LOGGERS), 12, town / "town.inp", cache)

    def judge(hours, flow_m3h=12):
        flows = flow_m3h * np.exp(SIZES)
        ranking = rank(district, known, measure_change(hours, flows), flows)
        return verdict(district, ranking, list(LOGGERS), [], 1), ranking

    return SimpleNamespace(district=district, hours=hours, signatures=known, judge=judge)


def test_a_run_names_the_pipe_and_the_command_lists_the_area(town, cli):
    first, second = (each for each in alerts(town) if each["kind"] in ("burst", "leak") and each["sector"] == "Town")
    assert first["pipe"] in {"E31", "E41", "N40", "N41"}
    assert second["pipe"] in AT_THE_LEAK
    done = cli("locate", town, second["id"], "--format", "json")
    rows = json.loads(done.out)
    assert rows[0]["pipe"] == second["pipe"]
    assert (rows[0]["length_m"], rows[0]["distance_m"]) == (121.9, 0)
    assert 0.9 <= sum(row["probability"] for row in rows) <= 1.001
    assert f"Begin at pipe {second['pipe']}." in done.err
    assert cli("locate", town, second["id"]).out.split()[:3] == ["rank", "pipe", "probability"]
    assert "there is no alert" in cli("locate", town, "nothing", code=2).err


def test_an_old_loss_keeps_its_pipe_without_a_search_until_the_model_changes(copy, monkeypatch):
    def asked():
        searched = []
        monkeypatch.setattr(merge, "locate", lambda *given: searched.append(given[1]) or locate(*given))
        with open_lake(load_site(copy)) as lake:
            merge.merge_alerts(lake)
        assert [each["pipe"] for each in alerts(copy)] == pipes
        return {alert.ended_at is None for alert in searched if alert.kind in ("burst", "leak")}

    pipes = [each["pipe"] for each in alerts(copy)]
    asked()
    assert asked() == {True}
    (copy / "town.inp").touch()
    assert asked() == {True, False}


def test_a_live_alert_cannot_be_located_before_its_day_has_run(copy, cli):
    (live,) = record_live(load_site(copy), "losses", 1, [burst(DAYS * 24 + 3)], END + 6 * HOUR)
    done = cli("locate", copy, live.id)
    assert (done.out, "hours" in done.err) == ("", True)


def test_the_report_has_the_map_on_a_phone(town, browser):
    page = browser.new_page(viewport={"width": 360, "height": 700})
    page.goto((town / f"var/reports/2024-01-{DAYS}/index.html").as_uri())
    drawing = page.locator(".location svg").first
    frame, mark = drawing.bounding_box(), drawing.locator("circle").bounding_box()
    assert frame["x"] + frame["width"] <= 360
    # The leak is north-west of the centre.
    assert frame["x"] < mark["x"] < frame["x"] + frame["width"] / 2
    assert frame["y"] < mark["y"] < frame["y"] + frame["height"] / 2
    page.close()


def test_only_the_sectors_pipes_are_candidates(case):
    assert len(case.district.pipes) == 60
    assert not {"main", "onward"} & set(case.district.pipes)


def test_a_leak_on_top_of_an_open_one(case):
    since = case.hours.times >= case.hours.times[150]
    earlier = case.signatures.at(case.signatures.per_m3h[:, :, case.district.places["é52"]], 12)
    heads = case.hours.heads_m + np.outer(since, earlier.mean(0))
    others = np.column_stack([since, case.hours.others])
    hours = replace(case.hours, heads_m=heads, inflow_m3h=case.hours.inflow_m3h + 12 * since, others=others)
    assert case.judge(hours)[0].pipe in AT_THE_LEAK


@pytest.mark.parametrize(
    ("alert", "until", "why"),
    [
        (burst(12 * 24, 14 * 24), END, "location_like_demand"),
        (OPEN, OPEN.detected_at, "location_few_hours"),
        (burst(30, 90), END, "location_few_hours"),
        (replace(OPEN, sector="Farm"), END, "location_few_loggers"),
    ],
)
def test_too_little_evidence_names_no_pipe(town, alert, until, why):
    location = located(town, alert, until=until)
    assert (location.pipe, location.pipes, phrases(location)) == (None, (), [why])
    assert said(town, location).startswith("No pipe is named")


def test_a_meter_that_overreads_names_no_pipe(case):
    quiet = replace(case.hours, **{name: column[~case.hours.during] for name, column in vars(case.hours).items()})
    during = quiet.times >= quiet.times[-30]
    location, _ = case.judge(replace(quiet, during=during, inflow_m3h=quiet.inflow_m3h + 12 * during))
    assert phrases(location) == ["location_no_change"]


def test_a_change_that_no_leak_explains_names_no_pipe(case):
    moved = case.hours.heads_m + np.outer(case.hours.during, np.resize([0.4, -0.5, 0.3], len(LOGGERS)))
    assert phrases(case.judge(replace(case.hours, heads_m=moved))[0]) == ["location_no_fit"]


def test_a_search_over_most_of_the_sector_names_no_pipe(case):
    ranking = replace(case.judge(case.hours)[1], probabilities=np.full(60, 1 / 60))
    assert phrases(verdict(case.district, ranking, [], [], 1)) == ["location_too_wide"]


def test_a_logger_that_slips_is_left_out(case):
    assert len(case.judge(case.hours)[1].loggers) == len(LOGGERS)
    heads = case.hours.heads_m.copy()
    heads[case.hours.during, 1] -= 1
    location, ranking = case.judge(replace(case.hours, heads_m=heads))
    assert location.pipe in AT_THE_LEAK
    assert 1 not in ranking.loggers


def test_gaps_in_loggers_that_swing_together(case):
    random = np.random.default_rng(1)
    heads = case.hours.heads_m + random.normal(0, 1, (len(case.hours.times), 1))
    heads[random.random(heads.shape) < 0.2] = np.nan
    assert case.judge(replace(case.hours, heads_m=heads))[0].pipe in AT_THE_LEAK


@pytest.mark.parametrize("flow_m3h", [9, 16])
def test_the_alerts_flow_may_be_a_third_out(case, flow_m3h):
    assert AT_THE_LEAK & {each.pipe for each in case.judge(case.hours, flow_m3h)[0].pipes[:3]}


@pytest.mark.parametrize("hours_late", [-2, 2])
def test_the_alerts_onset_may_be_two_hours_out(town, hours_late):
    assert located(town, burst(LEAKS[1][1] + hours_late, flow_m3h=14.4)).pipe in AT_THE_LEAK


@pytest.mark.parametrize(
    ("control", "hours_like_the_first"), [("R2 CLOSED AT TIME 30", 2), ("R1 CLOSED AT TIME 30", 8)]
)
def test_signatures_span_a_week_unless_the_model_runs_dry(tmp_path, control, hours_like_the_first):
    (tmp_path / "model.inp").write_text(
        "[JUNCTIONS]\nA 0 5\nB 0 5\n[RESERVOIRS]\nR 50\n[OPTIONS]\nUnits CMH\n"
        f"[PIPES]\nR1 R A 500 100 120\nR2 A B 500 100 120\nR3 A B 500 100 120\n[CONTROLS]\nLINK {control}\n"
    )
    with chdir(tmp_path):
        solver.solve(["B"], ["B"], [9], hours=8, encoding="utf-8")
    with np.load(tmp_path / "answer.npz") as answer:
        changes = answer["changes"].ravel()
    assert np.isclose(changes, changes[0], rtol=0.01).sum() == hours_like_the_first


def test_other_losses_shape_the_periods():
    alert, layout = burst(500), Span()
    periods = Periods.of(alert, [burst(300, 350), burst(400), burst(10), burst(540)], END, layout)
    assert periods == Periods(Span(at(164), at(498)), Span(at(500), at(540)), (Span(at(298), at(352)),), (at(400),))
    assert Periods.of(alert, [burst(450, 505)], at(540), layout).during == Span(at(505), at(540))
    assert Periods.of(alert, [], at(900), layout) == Periods.of(alert, [], at(9000), layout)
    slow = replace(alert, kind="leak", detected_at=at(1000))
    assert Periods.of(slow, [], at(1000), layout).during == Span(at(1000) - 3 * DAY, at(1000))


def test_answers_and_signatures_are_kept_until_the_model_changes(copy, monkeypatch, caplog):
    expected = located(copy)
    monkeypatch.setattr(simulation, "find_spec", lambda name: None)
    assert located(copy) == expected

    with (copy / "town.inp").open("a") as file:
        file.write("; surveyed again")
    with open_lake(load_site(copy)) as lake:
        answers = [locate(lake, alert, [], END) for alert in (OPEN, REPAIRED)]
    assert all('pip install "waves-water[hydraulics]"' in said(copy, each) for each in answers)
    assert caplog.text.count("Leaks are not located") == 1
    assert not list(copy.glob("var/location/*"))


def test_a_damaged_answer_is_made_again_from_the_signatures(copy, monkeypatch):
    expected = located(copy)
    for file in copy.glob("var/location/*/*.json"):
        file.write_text("{")
    monkeypatch.delattr(subprocess, "run")
    assert located(copy) == expected


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ("main R é00 900 8", "main R é00 900 wide", "town.inp, line 42: EPANET refuses it: illegal numeric value wide"),
        ("main R", "main Q", 'town.inp, line 42: there is no node "Q"'),
    ],
)
def test_a_bad_model_is_a_reason(copy, old, new, error):
    (copy / "town.inp").write_text(model().replace(old, new), "latin-1")
    location = located(copy)
    assert location.failed
    assert error in said(copy, location)


def test_what_has_no_location(town, tmp_path):
    assert located(town, replace(OPEN, kind="pressure")) is None
    assert located(make_site(tmp_path)) is None
    (tmp_path / "town.inp").write_text("Never read, for want of loggers")
    assert phrases(located(make_site(tmp_path, head='network = "town.inp"'))) == ["location_few_loggers"]


def test_a_large_model_is_simulated_at_some_junctions(case, monkeypatch):
    monkeypatch.setattr(signatures, "_BUDGET", 38 * 3 * 18)
    places, hours = signatures._plan(case.district)
    assert (len(places), hours) == (18, 3)
    whole = case.signatures.per_m3h[0, 0]
    guessed = signatures._spread(case.district, places, whole[places])
    assert np.median(np.abs(guessed / whole - 1)) < 0.05


def test_a_map_has_a_scale_only_if_the_coordinates_do(case):
    def views(text):
        return draw(replace(case.district, model=parse_model(text)), ["E14"], list(LOGGERS))

    whole, close = views(model())
    metres, width = whole.scale
    street = int(whole.first.partition("l")[2].split()[0])
    assert street / width * metres == pytest.approx(121.9, rel=0.02)
    assert len(whole.loggers) == len(LOGGERS) > len(close.loggers)
    assert views(model().replace("400 4 120", "900 4 120", 30))[0].scale is None
    assert views(model(coordinates=False)) == ()


def test_the_console_shows_the_search_area_that_the_run_found(copy):
    alert = next(row for row in reversed(alerts(copy)) if row["pipe"])
    with open_console(copy) as console:
        client, address = console.client(), f"/api/alerts/{alert['id']}"
        pipes = [each["pipe"] for each in client.get(address).json()["location"]["pipes"]]
        assert pipes[0] == alert["pipe"] and AT_THE_LEAK & set(pipes)
        drawn = [each["properties"] for each in client.get(f"{address}/map").json()["features"]]
        assert {each["label"] for each in drawn if each["role"] in ("first", "area")} == set(pipes)
        assert f'<th scope="row">{pipes[0]}</th>' in client.get(f"/alerts/{alert['id']}").text

        shutil.rmtree(copy / "var" / "location")
        assert client.get(address).json()["location"]["begin_at"] == alert["pipe"]
