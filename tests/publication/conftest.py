import pytest

from tests.keeping.lakes import enter
from tests.sites import deliver, make_site, run, town_flows
from waves import load_site
from waves.catalog import open_catalog
from waves.catalog.index import tag

AWKWARD = ['files/../a b/"é<>{}|\\^`%41#?.txt', "files/x@1:raw", "files/line\nbreak\t\x7f", "files/🚰//."]


@pytest.fixture(scope="session")
def town(tmp_path_factory):
    """A run that raised an alert, and files added by hand. Copy it before changing it."""
    site = make_site(tmp_path_factory.mktemp("town"), name="Saint-Étienne / Nord")
    deliver(site, town_flows(last="2024-01-16", burst="2024-01-16 02:00"))
    run(site, "2024-01-16")
    for name in AWKWARD:
        enter(site, name, "a leak was repaired on the main under the bridge", form='"""\\', description="<'\">")
    enter(site, AWKWARD[0], "corrected", script="sed s/a/b/")
    enter(site, "files/letter.txt", "a leak was repaired on the main under the bridge", personal=True)
    with open_catalog(load_site(site)) as catalog:
        tag(catalog, catalog.named(AWKWARD[0]), 'pont/"neuf"')
        tag(catalog, catalog.named("files/letter.txt"), "Zwyxkowski")
    return site
