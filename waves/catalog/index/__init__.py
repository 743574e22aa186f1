"""Finds objects: by their words, by their attributes and tags, and by their likeness to another."""

from waves.catalog.index.facets import Collection, Facet
from waves.catalog.index.resources import Resource, resources_of, thesaurus_of
from waves.catalog.index.search import PAGE_SIZE, Hit, Results, grouping, search
from waves.catalog.index.similarity import Similar, similar
from waves.catalog.index.tags import Attribute, attributes_of, tag, untag
from waves.catalog.index.thesaurus import Concept, Thesaurus
from waves.catalog.index.upkeep import forget, index_again, index_version, rebuild, reindex

__all__ = [
    "PAGE_SIZE",
    "Attribute",
    "Collection",
    "Concept",
    "Facet",
    "Hit",
    "Resource",
    "Results",
    "Similar",
    "Thesaurus",
    "attributes_of",
    "forget",
    "grouping",
    "index_again",
    "index_version",
    "rebuild",
    "reindex",
    "resources_of",
    "search",
    "similar",
    "tag",
    "thesaurus_of",
    "untag",
]
