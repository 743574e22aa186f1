"""Writes what the indexes say of one object: its tags, its words and its card."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from waves.catalog.index.facets import write_card
from waves.catalog.index.thesaurus import Concept, Thesaurus
from waves.catalog.index.words import folded, words_of
from waves.catalog.model import Node, Object, Profile
from waves.catalog.store import Catalog
from waves.rdf.network import class_of
from waves.site import Site
from waves.site.model import tag_key

TAG = "tag"
_MOST_TAGS = 12
_HEADING_WEIGHT = 5
"""A concept in a name, a column or an attribute counts as so many mentions in the text."""
_BREAK = "¦"
"""Keeps a phrase from running from one value into the next."""
_WRITE = "INSERT OR REPLACE INTO {} (rowid, name, details, text, concepts) VALUES (?, ?, ?, ?, ?)"


def write_latest(catalog: Catalog, thesaurus: Thesaurus, version: Node, profile: Profile) -> list[str]:
    """For an object's last version. It returns the words of its text."""
    owner, text = catalog.object(version.object), words_of(profile.text)
    marks = catalog.db.execute("SELECT * FROM marks WHERE object = ?", (owner.id,)).fetchall()
    attributes = _without_removed(catalog, owner, {(each["key"], each["folded"]) for each in marks if each["removed"]})
    values = [value for key, listed in attributes.items() if key != TAG for value in listed]
    # The first part of a name only repeats the kind.
    headings = _joined([owner.name.partition("/")[2] or owner.name, *profile.columns, *values])
    mentions = list(thesaurus.mentions(text))
    in_headings = list(thesaurus.mentions(headings))
    in_headings += [(each, True) for each in _sensed(catalog.site, thesaurus, attributes, profile)]

    weights = Counter(each.tag for each, alone in mentions + in_headings * _HEADING_WEIGHT if alone)
    tags: dict[str, str | None] = {tag: None for tag, _ in weights.most_common(_MOST_TAGS)}
    given = [each for each in marks if each["key"] == TAG and not each["removed"]]
    for each in given:
        tag = thesaurus.tag_for(each["value"])
        tags[tag] = tags.get(tag) or each["author"]
    for each in marks:
        if each["key"] == TAG and each["removed"]:
            tags.pop(thesaurus.tag_for(each["value"]), None)
    catalog.db.execute("DELETE FROM attributes WHERE object = ? AND key = ?", (owner.id, TAG))
    catalog.db.executemany(
        "INSERT INTO attributes VALUES (?, ?, ?, ?)", [(owner.id, TAG, *row) for row in tags.items()]
    )

    details = _details(owner, version, profile, [*values, *(each["value"] for each in given)])
    mentions += [*thesaurus.mentions([*words_of(owner.name), _BREAK, *details]), *in_headings]
    catalog.db.execute(_WRITE.format("latest_words"), (owner.id, *_row(thesaurus, owner, details, text, mentions)))
    write_card(catalog, owner, version, attributes | {TAG: list(tags)})
    return text


def write_earlier(catalog: Catalog, thesaurus: Thesaurus, version: Node) -> None:
    """For a version that another has replaced. Attributes belong to the object as it is now, so it has none."""
    owner, profile = catalog.object(version.object), catalog.profile(version)
    details, text = _details(owner, version, profile, ()), words_of(profile.text)
    mentions = thesaurus.mentions([*words_of(owner.name), _BREAK, *details, _BREAK, *text])
    catalog.db.execute(_WRITE.format("earlier_words"), (version.id, *_row(thesaurus, owner, details, text, mentions)))


def write_again(catalog: Catalog, thesaurus: Thesaurus, phrases: Iterable[str]) -> int:
    """For the versions that hold one of these folded phrases. It returns how many objects that was."""
    phrases = [f'"{each}"' for each in phrases]

    def holding(table: str) -> list[int]:
        query = f"SELECT rowid FROM {table} WHERE {table} MATCH ?"
        return sorted({number for phrase in phrases for (number,) in catalog.db.execute(query, (phrase,))})

    for number in holding("earlier_words"):
        write_earlier(catalog, thesaurus, catalog.node(number))
    for number in (owners := holding("latest_words")):
        write_latest(catalog, thesaurus, version := catalog.latest(number), catalog.profile(version))
        catalog.touch(number)
    return len(owners)


def _without_removed(catalog: Catalog, owner: Object, removed: set[tuple[str, str]]) -> dict[str, list[str]]:
    """Each version brings its attributes back, even those that someone has removed."""
    attributes = catalog.attributes(owner.id)
    if not removed:
        return attributes
    gone = [
        (owner.id, key, value) for key in attributes for value in attributes[key] if (key, folded(value)) in removed
    ]
    catalog.db.executemany("DELETE FROM attributes WHERE object = ? AND key = ? AND value = ?", gone)
    return catalog.attributes(owner.id)


def _sensed(
    site: Site, thesaurus: Thesaurus, attributes: Mapping[str, Sequence[str]], profile: Profile
) -> list[Concept]:
    """The ontology's classes of the site's sensors that it names. F1 says nothing, but the site knows what it is."""
    names = {*attributes.get("sensor", ()), *profile.columns}
    classes = {class_of(sensor).value for name in names for sensor in site.sensors_by_tag.get(tag_key(name), ())}
    return [thesaurus.by_class[each] for each in sorted(classes) if each in thesaurus.by_class]


def _details(owner: Object, version: Node, profile: Profile, values: Sequence[str]) -> list[str]:
    return _joined([owner.kind, *values, *profile.columns, version.description, profile.problem, version.sha256])


def _joined(values: Iterable[str | None]) -> list[str]:
    return [word for value in values if value for word in (*words_of(value), _BREAK)]


def _row(
    thesaurus: Thesaurus, owner: Object, details: list[str], text: list[str], mentions: Iterable[tuple[Concept, bool]]
) -> tuple[str, str, str, str]:
    """A mention counts for the broader concepts too, so that a widened search asks for one token and not for many."""
    tokens = [each.token for concept, _ in mentions for each in thesaurus.with_broader(concept)]
    return folded(owner.name), " ".join(details), " ".join(text), " ".join(tokens)
