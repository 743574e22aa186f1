import hashlib
import json
import random
import shutil
from contextlib import closing

import pytest

from tests.keeping.lakes import enter
from tests.sites import make_site
from waves import load_site
from waves.adhoc.sparql import query_site
from waves.catalog import open_catalog, purging
from waves.catalog.index import tag, untag
from waves.serving import catalog_graphs
from waves.serving.catalog_graphs import load_catalog
from waves.serving.embedded import EmbeddedStore
from waves.serving.store import open_store

TO_THE_BYTES = """
    SELECT DISTINCT ?name ?hash {
      ?alert a waves:Alert ; waves:sector <sector/North> .
      ?entry waves:records ?alert ; dcat:hasCurrentVersion/prov:wasDerivedFrom+ ?source .
      ?source prov:specializationOf [ dct:type <kind/export> ; dct:title ?name ] ;
              dcat:distribution/spdx:checksum/spdx:checksumValue ?hash }"""
WORDS = ["leak on the main under the bridge today", "valve closed near the old school yard", "a lone remark"]


def rows(cli, site, query):
    found = json.loads(cli("sparql", site, query, "--format", "json").out)["results"]["bindings"]
    return [tuple(each["value"] for each in row.values()) for row in found]


def contents(store):
    query = "SELECT * { GRAPH ?g { ?s ?p ?o } FILTER (?p != waves:version) }"
    return {tuple(map(str, row)) for row in store.query(query, "x:")}


def test_one_query_goes_from_an_alert_to_a_raw_files_hash(cli, town, tmp_path):
    site = shutil.copytree(town, tmp_path / "site")
    expected = {"inbox/export.csv", hashlib.sha256((site / "inbox/export.csv").read_bytes()).hexdigest()}
    assert [set(row) for row in rows(cli, site, TO_THE_BYTES)] == [expected]
    for thing in ("?alert prov:wasAttributedTo ?thing", "?alert waves:confirmedBy ?thing"):
        assert rows(cli, site, f"SELECT ?entry {{ {thing} . ?entry waves:records ?thing }}"), thing
    assert rows(cli, site, "SELECT ?entry { ?entry dct:subject <sector/North> }")
    with open_store(loaded := load_site(site)) as store:
        for customers in (True, False):
            seen = str(list(query_site(loaded, store, "CONSTRUCT WHERE { ?s ?p ?o }", customers=customers)))
            assert ("Zwyxkowski" in seen, "letter.txt" in seen) == (customers, customers)


@pytest.mark.parametrize("seed", [0, *(pytest.param(each, marks=pytest.mark.slow) for each in range(1, 5))])
def test_following_changes_gives_what_writing_anew_does(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(catalog_graphs, "_SHARD", 3)
    monkeypatch.setattr(catalog_graphs, "_AT_ONCE", 2)
    site, chance = load_site(make_site(tmp_path)), random.Random(seed)
    with closing(EmbeddedStore(tmp_path / "one")) as store, closing(EmbeddedStore(tmp_path / "other")) as fresh:
        for step in range(30):
            name, action = f"files/{chance.randrange(7)}", chance.random()
            with open_catalog(site) as catalog:
                if (found := catalog.named(name)) is None or action < 0.4:
                    enter(tmp_path, name, chance.choice(WORDS), personal=chance.random() < 0.2, script=f"step {step}")
                elif action < 0.7:
                    tag(catalog, found, chance.choice(["fuite", "a/b", "mine"]))
                elif action < 0.9 and (tags := catalog.attributes(found.id).get("tag")):
                    untag(catalog, found, chance.choice(tags))
                else:
                    purging.purge(catalog, {node.id: "test" for node in catalog.tree(found.id)})
            if chance.random() < 0.5:
                load_catalog(site, store)
        load_catalog(site, store)
        load_catalog(site, fresh)
        assert contents(store) == contents(fresh)


def test_only_what_changed_is_written_unless_the_catalog_is_another(tmp_path, monkeypatch):
    site, file, written = load_site(make_site(tmp_path)), tmp_path / "var/lake/catalog.sqlite", []
    enter(tmp_path, "files/old", "one")
    backup = file.read_bytes()
    with closing(EmbeddedStore(tmp_path / "store")) as store:
        load_catalog(site, store)
        changes = store.changes
        load_catalog(site, store)
        assert store.changes == changes
        amend = store.amend
        monkeypatch.setattr(store, "amend", lambda *given: written.extend(given[2]) or amend(*given))
        enter(tmp_path, "files/lost", "two")
        load_catalog(site, store)
        assert ("files/lost" in str(written), "files/old" in str(written)) == (True, False)

        file.write_bytes(backup)
        for name in ("files/a", "files/b"):
            enter(tmp_path, name, name)
        load_catalog(site, store)
        assert ("files/lost" in str(contents(store)), "files/a" in str(contents(store))) == (False, True)
