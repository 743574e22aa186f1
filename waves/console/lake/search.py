"""A search of the lake, and its hits sorted by an attribute."""

from typing import Annotated

from pydantic import BaseModel, Field

from waves.catalog import Catalog, index
from waves.console.lake.shown import Moment, Shown

Text = Annotated[str, Field(max_length=200)]
_MOST_COLLECTIONS = 1000


class LakeFilters(BaseModel):
    text: Text = Field("", description="Words, in any case, with or without accents.")
    facet: list[Annotated[str, Field(max_length=300, pattern="^[^=]+=")]] = Field(
        [], max_length=20, description="As tag=leak. An object must have them all."
    )
    exact: bool = Field(False, description="The text is one phrase, and the thesaurus does not widen it.")
    earlier: bool = Field(False, description="Search the versions that others have replaced.")

    def facets(self) -> dict[str, list[str]]:
        pairs = [each.split("=", 1) for each in self.facet]
        return {key: [value for other, value in pairs if other == key] for key, _ in pairs}


class LakeSearch(LakeFilters):
    page: int = Field(1, ge=1, le=1_000_000)


class Hit(Shown):
    name: str
    kind: str
    personal: bool
    version: int
    created_at: Moment
    snippet: list[tuple[str, bool]]
    """Stretches of plain text, each with whether it matched."""


class Collection(Shown):
    value: str
    size: int


class Facet(Shown):
    collections: list[Collection]
    """The largest, largest first."""
    others: int
    """How many more there are."""


class Hits(Shown):
    total: int
    page: int
    pages: int
    hits: list[Hit]
    facets: dict[str, Facet]
    widened: dict[str, list[str]]
    """For typed words, the thesaurus's other labels that were looked for."""
    earlier: bool
    """The hits are versions that others have replaced."""


def hits_of(catalog: Catalog, asked: LakeSearch, personal: bool) -> Hits:
    found = index.search(
        catalog, asked.text, asked.facets(), asked.page, personal, exact=asked.exact, earlier=asked.earlier
    )
    return Hits.of(catalog, found)


def grouping_of(catalog: Catalog, key: str, asked: LakeFilters, personal: bool) -> Facet:
    found = index.grouping(
        catalog, key, personal, text=asked.text, facets=asked.facets(), exact=asked.exact, earlier=asked.earlier
    )
    return Facet.of(catalog, {"collections": found[:_MOST_COLLECTIONS], "others": len(found[_MOST_COLLECTIONS:])})
