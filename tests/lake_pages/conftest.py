import pytest

from tests.consoles import open_console
from tests.sites import TOWN, alerts, deliver, make_site, run, town_flows

SITE = TOWN.replace("[sectors]", 'H77 = { measures = "index", unit = "m3", customer = true }\n[sectors]')


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """A burst, whose flow a corrected export then changes, and a customer's meter in an export of its own."""
    site, flows = make_site(tmp_path_factory.mktemp("lake"), SITE), town_flows(burst="2024-01-20 03:00")
    deliver(site, flows, "jan.csv")
    deliver(site, (flows[["F2"]].cumsum() / 1e4).rename(columns={"F2": "H77"}), "households.csv")
    run(site, "2024-01-20")
    flows.loc["2024-01-20 03:00":, "F1"] += 5
    deliver(site, flows, "jan.csv")
    run(site, "2024-01-20")
    return site


@pytest.fixture(scope="session")
def burst(site):
    (found,) = (alert["id"] for alert in alerts(site) if alert["kind"] == "burst")
    return found


@pytest.fixture(scope="session")
def console(site):
    with open_console(site) as console:
        yield console


@pytest.fixture(scope="session")
def operator(console):
    return console.signed_in("operator")
