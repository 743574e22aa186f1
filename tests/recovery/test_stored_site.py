"""What any release has stored, this one opens whole, and carries on."""

import re

import pytest

from tests.consoles import open_console
from tests.recovery.stored_sites import DAY, NEXT_DAY, PASSWORD, RELEASES, answers_of, flows, unpack
from tests.sites import alerts, commits, deliver, run
from waves import load_site
from waves.quickview.status import read_status
from waves.serving.context import context_of


@pytest.mark.parametrize("release", RELEASES, ids=lambda file: file.name)
def test_a_stored_site_gives_its_answers_and_runs_its_next_morning(cli, tmp_path, release):
    backup, answers = unpack(release, tmp_path)
    cli("restore", site := tmp_path / "town", backup)
    assert all(answers.values())
    assert answers_of(site, lambda *arguments: cli(*arguments).out) == answers
    cli("lake", "verify", site)
    assert read_status(site / "var/passes/first").state == "finished"
    assert context_of(load_site(site), answers["noted"])[answers["noted"][0]][0].title == "Mill Lane is closed"
    with open_console(site) as console:
        client = console.client()
        form = dict(re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', client.get("/sign-in").text))
        assert client.post("/sign-in", data=form | {"name": "duty", "password": PASSWORD}).status_code == 303
        for page in ("/", "/alerts", f"/alerts/{answers['noted'][0]}", "/reports", "/lake", "/feeds", "/passes"):
            assert client.get(page).status_code == 200, page

    before = commits(site)
    (site / "inbox").mkdir(exist_ok=True)
    deliver(site, flows().loc[NEXT_DAY], "next.csv")
    assert run(site, NEXT_DAY).readings == 3 * 24
    assert commits(site)[DAY] == before[DAY]
    (burst,) = (each for each in alerts(site) if each["kind"] == "burst")
    assert (burst["id"], burst["status"]) == (answers["noted"][0], "acknowledged")
    assert burst["flow_m3h"] == pytest.approx(10, rel=0.1)
