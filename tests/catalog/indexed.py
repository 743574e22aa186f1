"""Catalogs of a few texts, for the tests of the indexes."""

from contextlib import contextmanager

from tests.sites import WORKS, make_site
from waves.catalog import Profile, open_catalog
from waves.catalog.entering import add_version
from waves.catalog.index import search
from waves.site import load_site


@contextmanager
def new_catalog(folder):
    with open_catalog(load_site(make_site(folder, WORKS))) as catalog:
        catalog.db.execute("PRAGMA synchronous = OFF")
        yield catalog


def enter(catalog, name, text="", columns=(), kind="file", personal=False, content=None, **attributes):
    profile = Profile(text=text, columns=columns, attributes={key: each.split(",") for key, each in attributes.items()})
    return catalog.object(add_version(catalog, name, kind, content, profile, personal=personal).object)


def names(catalog, *arguments, **options):
    return [hit.name for hit in search(catalog, *arguments, **options).hits]


def tags(catalog, owner):
    return set(catalog.attributes(owner.id).get("tag", ()))
