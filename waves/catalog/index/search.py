"""Searches the catalog by words and by facets (§4.3)."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from waves.catalog.index.entries import TAG
from waves.catalog.index.facets import KIND, Collection, Facet, count_facets
from waves.catalog.index.query import Query, parse_query
from waves.catalog.index.resources import thesaurus_of
from waves.catalog.index.snippets import Snippet, pattern_of, snippet_of
from waves.catalog.index.thesaurus import Thesaurus
from waves.catalog.index.words import folded
from waves.catalog.store import Catalog
from waves.errors import InputError
from waves.timeline import Instant

PAGE_SIZE = 20
_LARGEST_PAGE = 500
_MOST_FILTERS = 20
_WEIGHTS = "8, 3, 1, 0.5"
"""Of a match in the name, the details, the text and the concepts."""
_MEMBERS = "SELECT object FROM attributes WHERE key = ? AND value = ?"

Filters = Mapping[str, Sequence[str]]


class Hit(NamedTuple):
    object: int
    name: str
    kind: str
    personal: bool
    version: int
    created_at: Instant
    """Of that version."""
    snippet: Snippet


@dataclass(frozen=True)
class Results:
    total: int
    page: int
    pages: int
    hits: Sequence[Hit]
    facets: Mapping[str, Facet]
    """Over all the hits, and not only this page's."""
    widened: Mapping[str, Sequence[str]]
    """For typed words, the other labels that were looked for."""
    earlier: bool
    """The hits are versions that others have replaced."""


@dataclass(frozen=True)
class _Selection:
    """The hits, as SQL from FROM on."""

    clause: str
    values: Sequence[object]
    node: str
    order: str
    earlier: bool


def search(
    catalog: Catalog,
    text: str = "",
    facets: Filters | None = None,
    page: int = 1,
    personal: bool = False,
    *,
    size: int = PAGE_SIZE,
    exact: bool = False,
    earlier: bool = False,
) -> Results:
    """The objects that hold every word and have every value of `facets`: best first, or with no text newest first.

    Customers' data counts only with `personal`. With `exact`, the text is one phrase, and is not widened. Earlier
    versions are searched if `earlier`, or if no last version holds the text.
    """
    if page < 1 or not 1 <= size <= _LARGEST_PAGE:
        raise InputError(f"pages are numbered from 1, and hold 1 to {_LARGEST_PAGE} hits.")
    with _selected(catalog, text, facets or {}, personal, exact, earlier) as (query, chosen, total, cards):
        hits = _hits(catalog, query, chosen, size, (page - 1) * size) if (page - 1) * size < total else []
        counts = count_facets(catalog, cards)
    return Results(total, page, -(-total // size), hits, counts, query.widened, chosen.earlier)


def grouping(
    catalog: Catalog,
    key: str,
    personal: bool = False,
    *,
    text: str = "",
    facets: Filters | None = None,
    exact: bool = False,
    earlier: bool = False,
) -> Sequence[Collection]:
    """One collection for each value of an attribute, or of `kind`, largest first: in the catalog, or in a search."""
    with _selected(catalog, text, facets or {}, personal, exact, earlier) as (_, _, _, cards):
        found = count_facets(catalog, cards, key).get(key)
    return found.collections if found else []


@contextmanager
def _selected(
    catalog: Catalog, text: str, facets: Filters, personal: bool, exact: bool, earlier: bool
) -> Iterator[tuple[Query, _Selection, int, bytes]]:
    """The hits' number and cards. Until the block ends, the catalog is seen as it was when they were counted."""
    thesaurus = thesaurus_of(catalog)
    query = parse_query(text, thesaurus, exact, catalog.site.settings.date_order == "mdy")
    catalog.db.execute("SAVEPOINT search")
    try:
        conditions, values = _conditions(catalog, thesaurus, facets, bool(query.expression))
        conditions += ["NOT cards.personal"] * (not personal) + ["false"] * bool(text.strip() and not query.expression)
        for is_earlier in [True] if earlier else [False, True] if query.expression else [False]:
            chosen = _select(query, conditions, values, is_earlier)
            counting = f"SELECT count(*), CAST(group_concat(cards.collections, '') AS BLOB) {chosen.clause}"
            total, cards = catalog.db.execute(counting, chosen.values).fetchone()
            if total:
                break
        else:
            chosen = _select(query, conditions, values, earlier)
        yield query, chosen, total, cards or b""
    finally:
        catalog.db.execute("RELEASE search")


def _select(query: Query, conditions: list[str], values: list[str], earlier: bool) -> _Selection:
    table = _table(earlier)
    if earlier:
        source = f"{table} CROSS JOIN nodes ON nodes.id = {table}.rowid CROSS JOIN cards ON cards.object = nodes.object"
    else:
        source = f"{table} CROSS JOIN cards ON cards.object = {table}.rowid" if query.expression else "cards"
    node = "nodes.id" if earlier else "cards.node"
    order = f"{node} DESC"
    if query.expression:
        conditions, values = [f"{table} MATCH ?", *conditions], [query.expression, *values]
        order = f"bm25({table}, {_WEIGHTS}), {order}"
    return _Selection(f"FROM {source} WHERE {' AND '.join(conditions) or 'true'}", values, node, order, earlier)


def _table(earlier: bool) -> str:
    return "earlier_words" if earlier else "latest_words"


def _conditions(catalog: Catalog, thesaurus: Thesaurus, facets: Filters, has_text: bool) -> tuple[list[str], list[str]]:
    pairs = [(_storable(key), _storable(value)) for key, values in facets.items() for value in values]
    if len(pairs) > _MOST_FILTERS:
        raise InputError(f"a search takes at most {_MOST_FILTERS} filters. Remove some.")
    conditions, values = [], []
    for key, value in pairs:
        spelt = _as_catalogued(catalog, key, thesaurus.tag_for(value) if key == TAG else value)
        members = "SELECT id AS object FROM objects WHERE kind = ?" if key == KIND else _MEMBERS
        # A text leads to its hits, and each is checked. With none, the collection leads.
        test = "EXISTS (SELECT 1 FROM ({}) WHERE object = cards.object)" if has_text else "cards.object IN ({})"
        conditions.append(test.format(members))
        values += [spelt] if key == KIND else [key, spelt]
    return conditions, values


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _as_catalogued(catalog: Catalog, key: str, value: str) -> str:
    """`sector=ile` means Île, unless there is a sector of just that name."""
    if catalog.db.execute(_MEMBERS, (key, value)).fetchone():
        return value
    wanted, known = folded(value), catalog.db.execute("SELECT value FROM collections WHERE key = ?", (key,)).fetchall()
    return next((each for (each,) in known if folded(each) == wanted), value)


def _hits(catalog: Catalog, query: Query, chosen: _Selection, size: int, skipped: int) -> list[Hit]:
    ranking = f"SELECT {chosen.node} {chosen.clause} ORDER BY {chosen.order} LIMIT ? OFFSET ?"
    versions = [number for (number,) in catalog.db.execute(ranking, [*chosen.values, size, skipped])]
    rows = catalog.db.execute(
        f"""
        SELECT objects.id, objects.name, kind, personal, version, nodes.created_at, profiles.text, words.text
        FROM json_each(?) AS listed
        CROSS JOIN nodes ON nodes.id = listed.value
        CROSS JOIN objects ON objects.id = nodes.object
        CROSS JOIN {_table(chosen.earlier)} AS words ON words.rowid = {"nodes.id" if chosen.earlier else "objects.id"}
        LEFT JOIN profiles ON profiles.node = nodes.id
        """,
        (json.dumps(versions),),
    )
    pattern = pattern_of(query.phrases)
    return [
        Hit(number, name, kind, bool(personal), version, at, snippet_of(text or "", words, pattern))
        for number, name, kind, personal, version, at, text, words in rows
    ]
