import json

import pandas as pd
import pytest

from tests.consoles import open_console
from tests.sites import TOWN, WORKS, assert_same_results, commits, deliver, make_site, results, run, town_flows
from waves import load_site

SWAP = "2024-01-03 10:00"
WRITTEN = """
[sensors]
F1 = [
  { measures = "flow", unit = "m3/h", until = 2024-01-03T10:00:00 },
  { measures = "flow", unit = "L/s", aliases = ["FT_101"], from = 2024-01-03T10:00:00, until = 2024-01-04 },
  { measures = "flow", unit = "L/s", aliases = ["FT_101"], from = 2024-01-04, until = 2024-01-05, excluded = "Wet" },
  { measures = "flow", unit = "L/s", aliases = ["FT_101"], from = 2024-01-05 },
]
""" + TOWN.partition('m3/h" }\n')[2]


def history(folder, sensor="F1"):
    site = load_site(folder)
    return [(each.entry.unit, each.entry.device, each.entry.excluded) for each in site.sensors if each.id == sensor]


def test_entries_give_the_results_of_the_same_change_in_site_toml(cli, tmp_path):
    flows = town_flows(last="2024-01-05")
    entered, written = make_site(tmp_path / "entered"), make_site(tmp_path / "written", WRITTEN)
    for folder in (entered, written):
        deliver(folder, flows[flows.index < SWAP], "old.csv")
        deliver(folder, flows[SWAP:].assign(FT_101=flows["F1"] / 3.6).drop(columns="F1"), "new.csv")
        run(folder, "2024-01-05")
    before, settings = commits(entered), (entered / "site.toml").read_bytes()

    cli("meter", "exclude", entered, "f1", "--from", "2024-01-04", "--reason", "Flooded")
    assert cli("meter", "swap", entered, "F1", "--at", SWAP, "--tag", "FT_101", "--unit", "L/s").out == "M-2\n"
    cli("meter", "readmit", entered, "m-1", "--until", "2024-01-04")
    run(entered, "2024-01-05")

    assert_same_results(entered, written, first="2024-01-01")
    north = results(entered, "sector_days").query("sector == 'North'")
    assert list(pd.isna(north["volume_m3"])) == [False, False, False, True, False]
    assert [day for day, commit in commits(entered).items() if commit == before[day]] == ["2024-01-01", "2024-01-02"]
    assert (entered / "site.toml").read_bytes() == settings


def test_an_entry_is_recorded_once_and_stays_on_record_when_taken_back(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("USER", "duty")
    site = make_site(tmp_path)
    for _ in range(2):
        assert cli("meter", "swap", site, "F1", "--at", SWAP, "--device", "=K-2").out == "M-1\n"
    assert history(site) == [("m3/h", None, None), ("m3/h", "=K-2", None)]

    cli("meter", "remove", site, "M-1")
    assert history(site) == [("m3/h", None, None)]
    assert "M-1" not in cli("meter", "list", site).out
    (row,) = json.loads(cli("meter", "list", site, "--all", "--format", "json").out)
    assert (row["from"], row["author"], row["removed_by"]) == ("2024-01-03T10:00:00+01:00", "duty", "duty")


def test_another_swap_at_the_same_instant_waits_for_the_first_to_be_taken_back(cli, tmp_path):
    swap = "meter", "swap", make_site(tmp_path), "F1", "--at", SWAP, "--device"
    cli(*swap, "K-2")
    assert "already has a swap at that time, M-1" in cli(*swap, "K-3", code=2).err
    cli("meter", "remove", swap[2], "M-1")
    assert cli(*swap, "K-3").out == "M-2\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("swap", "F11", "--at", SWAP), 'Did you mean "F1"?'),
        (("swap", "F1", "--at", "3/1/2024"), "the start takes a time"),
        (("swap", "F1", "--at", SWAP, "--unit", "bar"), '"bar" is not a unit of flow'),
        (("swap", "F1", "--at", SWAP, "--tag", "f2"), "exports could not tell it from"),
        (("swap", "F1", "--at", SWAP, "--rollover", "1000"), "rollover applies only"),
        (("swap", "C1", "--at", SWAP, "--pulse", "nan"), "pulse: "),
        (("exclude", "F1", "--from", SWAP, "--reason", " "), "give a reason"),
        (("exclude", "F1", "--from", SWAP, "--until", "2024-01-02", "--reason", "x"), "is not after the start"),
        (("remove", "M-1"), 'no swap or exclusion "M-1"'),
    ],
)
def test_a_mistake_is_told_and_not_stored(cli, tmp_path, arguments, cause):
    site = make_site(tmp_path, WORKS)
    assert cause in cli("meter", arguments[0], site, *arguments[1:], code=2).err
    assert not (site / "var" / "amendments.json").exists()


def test_an_entry_that_site_toml_has_made_wrong_is_passed_over(cli, tmp_path, caplog):
    site = make_site(tmp_path)
    cli("meter", "swap", site, "F1", "--at", SWAP, "--tag", "F3")
    cli("meter", "exclude", site, "F1", "--from", "2024-02-01", "--reason", "Flooded")
    make_site(site, TOWN.replace("[sectors]", 'F3 = { measures = "flow", unit = "m3/h" }\n[sectors]'))
    assert history(site) == [("m3/h", None, None), ("m3/h", None, "Flooded")]
    assert "M-1 no longer fits site.toml" in caplog.text
    make_site(site, TOWN.replace("F1", "F9"))
    assert history(site, "F9") == [("m3/h", None, None)]
    assert "no longer has the sensor of M-1, M-2" in caplog.text


@pytest.mark.parametrize(("content", "code", "cause"), [('{"format": 2}', 1, "newer WAVES"), ("{", 2, "is damaged")])
def test_entries_that_cannot_be_read_are_never_ignored(cli, tmp_path, content, code, cause):
    (make_site(tmp_path) / "var").mkdir()
    (tmp_path / "var" / "amendments.json").write_text(content)
    assert cause in cli("meter", "list", tmp_path, code=code).err


def test_the_api_names_authors_and_keeps_customers_apart(tmp_path):
    body = TOWN.replace("[sectors]", 'H1 = { measures = "index", unit = "m3", customer = true }\n[sectors]')
    with open_console(make_site(tmp_path, body)) as console:
        crew, billing = console.signed_in("operator", name="crew"), console.signed_in("operator", True, "billing")
        work = {"sectors": ["North"], "since": "2024-01-03T09:00", "until": "2024-01-03T11:00", "note": "<b>"}
        assert crew.post("/api/entries/work", json=work).json()["author"] == "crew"
        assert crew.post("/api/entries/exclusions", json={"sensor": "F1", "since": SWAP, "reason": "x"}).is_success
        assert crew.patch("/api/entries/M-1", json={"until": "12:00"}).json()["until"] == "2024-01-03T12:00:00+01:00"
        assert [each.excluded for each in console.served.site.settings.sensors["F1"]] == [None, "x", None]

        assert crew.post("/api/entries/swaps", json={"sensor": "h1", "at": SWAP}).status_code == 403
        assert billing.post("/api/entries/swaps", json={"sensor": "h1", "at": SWAP}).json()["id"] == "M-2"
        assert crew.delete("/api/entries/M-2").status_code == 403
        assert crew.delete("/api/entries/W-1").is_success
        assert [each["id"] for each in crew.get("/api/entries").json()] == ["M-1"]
        assert [each["id"] for each in billing.get("/api/entries?sensor=H1").json()] == ["M-2"]
