"""The example of the MEDAL paper, §5.1 and §5.2: a firm's products, tweets about it, and a video."""

import json
import sqlite3

import pytest

from tests.sites import make_site
from waves import InputError, load_site
from waves.catalog import Profile, open_catalog
from waves.catalog.entering import add_representation, add_version
from waves.catalog.index import grouping

PRODUCTS = "files/products.xml"


def products(**prices):
    product = "<product><name>{0}</name><price>{1}</price><description>A {0} for the home</description></product>"
    return f"<?xml version='1.0'?><catalog>{''.join(product.format(*each) for each in prices.items())}</catalog>"


def test_the_papers_example(tmp_path, cli):
    site, file = make_site(tmp_path / "site", body=""), tmp_path / "products.xml"

    def lake(verb, *arguments):
        return cli("lake", verb, site, *arguments).out

    file.write_text(first := products(kettle=19.9, lamp=35.5))
    lake("add", file)
    (schema,) = json.loads(lake("get", f"{PRODUCTS}:schema"))["tables"]
    assert [(each["name"], each["type"]) for each in schema["columns"]] == [
        ("name", "text"),
        ("price", "number"),
        ("description", "text"),
    ]
    file.write_text(products(kettle=17.5, lamp=35.5, stool=12.25))
    lake("add", file, "--description", "New prices and products")
    (later,) = json.loads(lake("get", f"{PRODUCTS}:schema"))["tables"]
    assert (schema["rows"], later["rows"]) == (2, 3)

    # Figure 1: two versions, each with a schema of its own.
    tree = json.loads(lake("show", PRODUCTS, "--format", "json"))["tree"]
    assert [(each["derives_from"], each["reference"]) for each in tree] == [
        (None, f"{PRODUCTS}@1"),
        (f"{PRODUCTS}@1", f"{PRODUCTS}@1:schema"),
        (f"{PRODUCTS}@1", f"{PRODUCTS}@2"),
        (f"{PRODUCTS}@2", f"{PRODUCTS}@2:schema"),
    ]
    assert all(each["description"] for each in tree[1:]) and tree[1]["script"] and tree[3]["script"]
    assert lake("get", f"{PRODUCTS}@1") == first
    changes = lake("diff", PRODUCTS)
    assert "1 added, 0 removed, 1 changed, 1 the same" in changes and "~ kettle  price: 19.9 → 17.5" in changes

    tweets = [{"id": n, "user": {"name": f"fan{n}"}, "text": "The kettle is quick", "tags": ["tea"]} for n in (1, 2)]
    (tmp_path / "tweets.json").write_text(json.dumps(tweets))
    (tmp_path / "advert.mp4").write_bytes(b"\0\0\0\x18ftypmp42\0\0\0\0mp42isom\0\0\0\x08mdat")
    lake("add", tmp_path / "tweets.json", "--set", "source=external")
    lake("add", tmp_path / "advert.mp4")

    # Figure 2: two groupings of the same three objects.
    def collection(attribute):
        found = json.loads(lake("search", "--where", "kind=file", "--where", attribute, "--format", "json"))
        return {hit["name"].removeprefix("files/") for hit in found["hits"]}

    assert collection("source=external") == {"tweets.json"}
    assert collection("source=internal") == {"products.xml", "advert.mp4"}
    assert collection("structure=unstructured") == {"advert.mp4"}
    assert collection("structure=semi-structured") == {"products.xml", "tweets.json"}
    with open_catalog(load_site(site)) as catalog:
        assert [len(grouping(catalog, key, facets={"kind": ["file"]})) for key in ("source", "structure")] == [2, 2]

    # Definition 4: a join is the child of its sources, which become co-parents.
    (tmp_path / "mentions.csv").write_text("name,price,description,tweets\nkettle,17.5,A kettle for the home,2\n")
    lake("add", tmp_path / "mentions.csv", "--from", PRODUCTS, "--from", "files/tweets.json", "--script", "join.py")
    shown = json.loads(lake("show", PRODUCTS, "--format", "json"))
    assert [each["reference"] for each in shown["children"]["listed"]] == ["files/mentions.csv@1"]
    assert [each["reference"] for each in shown["co_parents"]["listed"]] == ["files/tweets.json@1"]
    assert ("files/mentions.csv", "schema", 0.75) in [(x["name"], x["measure"], x["value"]) for x in shown["similar"]]
    assert f"Parents\n  {PRODUCTS}@2  (file, source)\n  files/tweets.json@1" in lake("show", "files/mentions.csv")


def test_a_version_never_derives_from_a_representation(tmp_path):
    with open_catalog(load_site(make_site(tmp_path, body=""))) as catalog:
        version = add_version(catalog, PRODUCTS, "file", None, Profile())
        schema = add_representation(catalog, version, "schema", None, None, description="Its schema.")
        with pytest.raises(InputError, match="a version derives only from a version"):
            add_version(catalog, PRODUCTS, "file", None, Profile(), updates=schema)

        insert = """
            INSERT INTO nodes (object, version, form, parent, parent_form, properties, created_at, created_by)
            VALUES (?, 2, 'raw', ?, ?, '{}', 0, 'duty')"""
        for claimed in ("schema", "raw", None):
            with pytest.raises(sqlite3.IntegrityError):
                catalog.db.execute(insert, (version.object, schema.id, claimed))
        catalog.db.execute(insert, (version.object, version.id, "raw"))
        assert catalog.latest(version.object).parent == version.id
