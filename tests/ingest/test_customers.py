import pandas as pd

from tests.sites import TOWN, commits, deliver, make_site, raw_exports, readings, results, run, text_of, town_flows

METER = '[sensors]\n"12 rue Haute" = { measures = "volume", unit = "m3", customer = true }'


def site_with_a_customer(folder, declared=True, head=""):
    make_site(folder, TOWN.replace("[sensors]", METER) if declared else TOWN, head)
    deliver(folder, town_flows(last="2024-01-02").assign(**{"12 rue Haute": 0.777}))
    return folder


def shelf(site, name):
    files = list(site.glob(f"var/lake/{name}/*/*/*.parquet"))
    return [value for file in files for value in pd.read_parquet(file, partitioning=None)["value"]]


def test_a_customer_is_stored_apart_under_a_pseudonym(cli, tmp_path):
    report = run(site_with_a_customer(tmp_path), "2024-01-02").report
    assert shelf(tmp_path, "customers") == [0.777] * 48
    assert 0.777 not in shelf(tmp_path, "readings")
    assert set(readings(tmp_path, "2024-01-02")["sensor"]) == {"F1", "F2", "customer/1"}
    everything = cli("sparql", tmp_path, "CONSTRUCT WHERE { ?s ?p ?o }").out
    assert "customer/1" in everything
    assert "Haute" not in everything + report.read_text()


def test_a_meter_declared_later_moves_to_the_customers_shelf(tmp_path):
    run(site_with_a_customer(tmp_path, declared=False), "2024-01-02")
    run(site_with_a_customer(tmp_path), "2024-01-02")
    assert len(shelf(tmp_path, "customers")) == 48
    assert len(shelf(tmp_path, "readings")) == 96


def test_a_purge_leaves_other_readings_and_past_results_alone(tmp_path):
    site = site_with_a_customer(tmp_path, head="customer_retention_days = 3")
    assert "retention" not in text_of(run(site, "2024-01-04").report)
    before, summaries = commits(site), results(site, "sector_days", last="2024-01-04")
    for day in ("2024-01-06", "2024-01-07"):
        assert "Delete them from the inbox: inbox/export.csv" in text_of(run(site, day).report)
        assert shelf(site, "customers") == []
    (raw,) = raw_exports(site)
    assert set(pd.read_csv(raw)["sensor"]) == {"F1", "F2"}
    assert len(shelf(site, "readings")) == 96
    assert before.items() < commits(site).items()
    assert results(site, "sector_days", last="2024-01-04").equals(summaries)


def test_purged_days_are_not_redone(cli, tmp_path):
    site = site_with_a_customer(tmp_path, head="customer_retention_days = 3")
    run(site, "2024-01-06")
    before = commits(site)
    (site / "site.toml").write_text((site / "site.toml").read_text() + 'West = { in = ["F1"] }')
    run(site, "2024-01-06")
    assert sorted(day for day in before if commits(site)[day] == before[day]) == ["2024-01-01", "2024-01-02"]
    assert "have been purged" in cli("run", site, "--day", "2024-01-02", code=2).err
