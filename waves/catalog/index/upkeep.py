"""Keeps the indexes in step with the model."""

from waves.catalog.index.entries import TAG, write_earlier, write_latest
from waves.catalog.index.resources import thesaurus_of
from waves.catalog.index.similarity import link
from waves.catalog.index.thesaurus import Thesaurus
from waves.catalog.index.words import folded
from waves.catalog.model import RAW, Node, Object, Profile
from waves.catalog.store import Catalog

_WORDS = ("latest_words", "earlier_words")


def index_version(catalog: Catalog, version: Node, profile: Profile, replaced: Node | None) -> None:
    """Part of the transaction that adds the version."""
    thesaurus = thesaurus_of(catalog)
    if replaced:
        write_earlier(catalog, thesaurus, replaced)
    _keep_given_tags(catalog, version.object, profile)
    link(catalog, version.object, profile.columns, write_latest(catalog, thesaurus, version, profile))


def reindex(catalog: Catalog, owner: int) -> None:
    """Call it after changing an object's attributes other than by a new version."""
    with catalog.transaction():
        write_latest(catalog, thesaurus_of(catalog), version := catalog.latest(owner), catalog.profile(version))
        catalog.touch(owner)


def index_again(catalog: Catalog, version: Node, profile: Profile) -> None:
    """Part of the transaction that changes the version's profile."""
    if catalog.latest(version.object).id == version.id:
        _keep_given_tags(catalog, version.object, profile)
    _write(catalog, thesaurus_of(catalog), version)


def forget(catalog: Catalog, *things: Object | Node, scrub: bool = True) -> None:
    """Erase the profiles of these versions, or of all the versions of these objects, and all that came of them.

    With a last version goes what was set by hand. They are still found by name, hash, description and WAVES's own
    attributes: change those first, if they must go too. With `scrub` it rewrites the whole full-text index, whose
    pages would keep the words for a time, so name all at once.
    """
    db = catalog.db
    with catalog.transaction():
        thesaurus = thesaurus_of(catalog)
        nodes = [node for each in things for node in (catalog.tree(each.id) if isinstance(each, Object) else [each])]
        versions = catalog.nodes(
            "WHERE form = ? AND id IN (SELECT value FROM json_each(?))", RAW, str([each.id for each in nodes])
        )
        for version in versions:
            erase = "UPDATE profiles SET text = '', columns = '[]', preview = '{}', problem = NULL WHERE node = ?"
            db.execute(erase, (version.id,))
            if catalog.latest(version.object).id == version.id:
                db.execute("DELETE FROM marks WHERE object = ? AND author IS NOT NULL", (version.object,))
                db.execute("DELETE FROM attributes WHERE object = ? AND author IS NOT NULL", (version.object,))
            _write(catalog, thesaurus, version)
        if versions and scrub:
            _sweep(catalog)


def rebuild(catalog: Catalog) -> int:
    """Make every index, automatic tag and similarity link again from the model. It returns the number of objects."""
    db = catalog.db
    with catalog.transaction():
        for table in (*_WORDS, "cards", "collections", "similarities", "buckets", "sketched", "sketches"):
            db.execute(f"DELETE FROM {table}")
        _sweep(catalog)
        thesaurus = thesaurus_of(catalog)
        for (number,) in db.execute("SELECT id FROM nodes WHERE form = ? ORDER BY id", (RAW,)).fetchall():
            _write(catalog, thesaurus, catalog.node(number))
        count: int = db.execute("SELECT count(*) FROM cards").fetchone()[0]
        catalog.record("reindex", detail=f"objects: {count}")
    return count


def _keep_given_tags(catalog: Catalog, owner: int, profile: Profile) -> None:
    catalog.db.execute("DELETE FROM marks WHERE object = ? AND author IS NULL", (owner,))
    given = [(owner, TAG, folded(each), each) for each in profile.attributes.get(TAG, ())]
    catalog.db.executemany("INSERT OR IGNORE INTO marks VALUES (?, ?, ?, ?, NULL, false)", given)


def _write(catalog: Catalog, thesaurus: Thesaurus, version: Node) -> None:
    if catalog.latest(version.object).id == version.id:
        profile = catalog.profile(version)
        link(catalog, version.object, profile.columns, write_latest(catalog, thesaurus, version, profile))
    else:
        write_earlier(catalog, thesaurus, version)
    catalog.touch(version.object)


def _sweep(catalog: Catalog) -> None:
    # FTS5 deletes a word by writing it once more, with a mark. Only a rebuild is sure to drop both.
    for table in _WORDS:
        catalog.db.execute(f"INSERT INTO {table} ({table}) VALUES ('rebuild')")
    catalog.db.execute(
        """DELETE FROM collections WHERE key <> 'kind'
        AND NOT EXISTS (SELECT 1 FROM attributes WHERE key = collections.key AND value = collections.value)"""
    )
