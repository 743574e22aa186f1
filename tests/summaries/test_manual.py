import shlex

from tests.manual import examples
from tests.sites import deliver, make_site, town_flows

PAGE = "docs/reference/summaries.md"


def test_the_examples_work(cli, tmp_path, monkeypatch):
    site = make_site(tmp_path / "riverside")
    deliver(site, town_flows(last="2024-01-09"), "jan.csv")
    monkeypatch.chdir(tmp_path)
    for line in examples(PAGE, "sh")[0].splitlines():
        assert (len(cli(*shlex.split(line)[1:]).out.splitlines()) > 4) != ("--out" in line)
    (site / "rules.waves").write_text(examples(PAGE, "waves")[0])
    assert "odd-day" in cli("rules", "check", site).out
