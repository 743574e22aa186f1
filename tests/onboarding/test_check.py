import re

import pandas as pd
import pytest

from tests.onboarding.models import MODEL
from tests.sites import deliver, make_site, town_flows
from waves import load_site
from waves.onboarding import folders, inspect_site

FAULTY = """
[sensors]
F1 = { measures = "flow", unit = "m3/h" }
F2 = { measures = "flow", unit = "m3/h" }
"Débit Est" = { measures = "flow", unit = "m3/h" }
Gone = { measures = "flow", unit = "m3/h", until = 2020-01-01 }
Total = { measures = "flow", unit = "m3/h" }
Rare = { measures = "flow", unit = "m3/h" }
C1 = { measures = "index", unit = "m3" }
Weekly = { measures = "index", unit = "m3" }
P1 = { measures = "pressure", unit = "bar", node = "a11" }
P2 = { measures = "pressure", unit = "m", node = "a2" }
T1 = { measures = "level", unit = "m" }
Dupont = { measures = "index", unit = "m3", customer = true }
Martin = { measures = "index", unit = "m3", customer = true }
Quarterly = { measures = "index", unit = "m3" }
Capped = { measures = "flow", unit = "m3/h", max = 5 }
Stopped = { measures = "flow", unit = "m3/h" }
Idle = { measures = "flow", unit = "m3/h" }

[sectors]
Swapped = { in = ["F2"], out = ["F1"] }
Sound = { in = ["F2", "Idle"] }
Over = { in = ["Capped"] }
Silent = { in = ["Stopped"] }
Dry = { in = ["Idle"] }
East = { in = ["Débit Est"] }
Slow = { in = ["Weekly"] }
Sparse = { in = ["Rare"] }
Empty = {}

[[sources]]
files = "*.log"
ignore = true
"""


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    site = make_site(tmp_path_factory.mktemp("faulty"), FAULTY, 'network = "town.inp"')
    (site / "town.inp").write_text(MODEL)
    table = town_flows(last="2024-01-03")
    extra = {"DEBIT_EST (L/s)": 4.0, "Battery": 3.6, "Total": table.F1.cumsum(), "C1": table.F2, "T1": 5 * table.F1}
    extra |= {"Capped": table.F2, "Stopped": table.F2[:5], "Idle": 0.0}
    deliver(site, table.assign(P1=45.0, P2=3.5, Rare=table.F2[::6], **extra))
    (site / "inbox/weekly.csv").write_text(
        "time,Weekly,Quarterly,Martin\n2023-12-25,1,,\n2024-01-01,9,7,7\n2024-01-02,broken,,\n2023-10-01,,1,1\n"
    )
    (site / "inbox/notes.txt").write_text("Nothing to report")
    (site / "inbox/late.csv.part").write_text("time,F1\n")
    (site / "inbox/transfer.log").write_text("Done")
    (site / "inbox/.DS_Store").touch()
    (site / "stray.csv").write_text("time,F1\n2024-01-05 00:00,1\n")
    (site / "readme.txt").write_text("Our exports")
    return site, inspect_site(load_site(site))


FINDINGS = [
    r"stray.csv lies beside inbox/",
    r"inbox/late.csv.part is left for later",
    r"A run would refuse inbox/notes.txt, line 1: ",
    r'Rows set aside: 1, the first in inbox/weekly.csv, line 4: "broken"',
    r"Leaks cannot be located: town.inp: EPANET refuses it: invalid head curve for pump pump",
    r'"P1" is at node "a11", which town.inp lacks. Did you mean "a1"',
    r'"DEBIT_EST" .* "Débit Est", .* aliases = \["DEBIT_EST"\].* DEBIT_EST = { measures = "flow", unit = "L/s" }',
    r"Customers' meters that have no readings in the inbox: 1\.",
    r'"Débit Est" has no readings',
    r'"Total" only ever rises',
    r'"C1" often falls',
    r'"P1" is about 45 bar, so it is probably in metres of head. If so, set unit = "m"',
    r'"P2" is about 3.5 m, so it is probably in bar',
    r'"T1" swings by .* probably in cm',
    r'"Quarterly" is read every 92 days. An index gives no volume',
    r"Customers' meters that are read too seldom: 1\.",
    r'The sector "Over" cannot be assessed: "Capped" has impossible values in 72 of its 72 readings',
    r'The sector "Silent" cannot be assessed: "Stopped" has no usable reading after 2024-01-01 04:00',
    r'The sector "Dry" cannot be assessed: what feeds it is always 0',
    r'The net inflow of "Swapped" is mostly negative',
    r'The sector "East" cannot be assessed without readings of "Débit Est"',
    r'The sector "Slow" cannot be assessed: "Weekly" is read every 7 d',
    r'The sector "Sparse" cannot be assessed: "Rare" has readings in only 4 hours a day',
    r'The sector "Empty" cannot be assessed: it has no meter',
]


@pytest.mark.parametrize("pattern", FINDINGS)
def test_each_fault_is_found(faulty, pattern):
    assert sum(bool(re.match(pattern, finding)) for finding in faulty[1]) == 1


def test_nothing_else_is_found_or_written(faulty):
    site, findings = faulty
    assert [finding for finding in findings if not any(re.match(each, finding) for each in FINDINGS)] == []
    assert not (site / "var").exists()


def test_a_sensor_that_may_report_on_change_gets_a_note(cli, tmp_path):
    holds = {"Regular": "", "Few": "", "Irregular": "", "Held": ', hold = "12 h"', "Unheld": ", hold = 0"}
    lines = [f'{name} = {{ measures = "pressure", unit = "bar"{hold} }}' for name, hold in holds.items()]
    values = 3 + town_flows(last="2024-01-01", step="1min").F2 / 100
    few, irregular = values[::360], values.iloc[[0, 7, 50, 190, 201, 333, 700, 790, 1100]]
    table = pd.DataFrame(dict(zip(holds, (values[::60], few, irregular, irregular, few), strict=True)))
    deliver(make_site(tmp_path, "\n".join(["[sensors]", *lines])), table)
    said = cli("check", tmp_path, "--strict").err
    assert re.findall(r'"(\w+)" has (\w+) readings. If it reports on change', said) == [
        ("Few", "few"),
        ("Irregular", "irregular"),
    ]


def test_only_the_newest_files_are_read_unless_all_are_asked_for(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "_ENOUGH_FILES", 1)
    deliver(make_site(tmp_path), town_flows(last="2024-01-01"), "2024-01-01.csv")
    (tmp_path / "inbox/2023-12-31.csv").write_text("Server error")
    assert "newest 1 of 2 files (--all reads them all): 2024-01-01.csv" in cli("check", tmp_path, "--strict").err
    assert "Warnings: 1." in cli("check", tmp_path, "--all").out
    assert "refuse inbox/2023-12-31.csv" in cli("check", tmp_path, "--all", "--strict", code=2).err


def test_exports_behind_a_link_in_the_inbox_are_looked_at_as_a_run_reads_them(tmp_path):
    site = make_site(tmp_path / "site")
    deliver(site, town_flows(last="2024-01-03"))
    assert inspect_site(load_site(site)) == []
    share = (site / "inbox").rename(tmp_path / "share")
    (site / "inbox").mkdir()
    (site / "inbox/share").symlink_to(share)
    assert inspect_site(load_site(site)) == []
    (share / "notes.txt").write_text("Nothing to report")
    (finding,) = inspect_site(load_site(site))
    assert finding.startswith("A run would refuse inbox/share/notes.txt")
