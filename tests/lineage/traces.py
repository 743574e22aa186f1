"""Ways to look at what the pipeline has catalogued."""

import hashlib

import waves
from waves.catalog.contents import path_of
from waves.lake import open_lake
from waves.lineage import catalogued, impact_of, lineage_of


def lineage(folder, reference, personal=True):
    with catalogued(waves.load_site(folder)) as catalog:
        return lineage_of(catalog, reference, personal)


def impact(folder, reference, personal=True):
    with catalogued(waves.load_site(folder)) as catalog:
        return impact_of(catalog, reference, personal)


def parents(child, role):
    return [each for each in child.parents if each.role == role]


def references(child, role):
    return [each.entry.reference for each in parents(child, role)]


def versions(folder, kind):
    """How many each object has, by name."""
    query = "SELECT name, max(version) FROM objects JOIN nodes ON object = objects.id WHERE kind = ? GROUP BY name"
    with catalogued(waves.load_site(folder)) as catalog:
        return dict(catalog.db.execute(query, (kind,)).fetchall())


def described(folder, reference):
    """The object, the version's profile, and the attributes."""
    with catalogued(waves.load_site(folder)) as catalog:
        owner, node, _ = catalog.resolve(reference)
        return owner, catalog.profile(node), catalog.attributes(owner.id)


def bytes_of(folder, entry):
    return path_of(waves.load_site(folder), entry.sha256).read_bytes()


def sha256(file):
    return hashlib.sha256(file.read_bytes()).hexdigest()


def forget_catalog(folder):
    """Leave the lake as a release with no catalog did."""
    with open_lake(waves.load_site(folder)) as lake:
        lake.manifest.execute("UPDATE deliveries SET series = NULL, format = NULL, header = NULL")
    (folder / "var/lake/catalog.sqlite").unlink()
