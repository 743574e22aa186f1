"""Commands that find objects, and that help them to be found."""

import logging
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from waves.cli.conventions import SiteFolder, TableOrJson, print_json, print_table
from waves.errors import InputError
from waves.text import few_names, printable

if TYPE_CHECKING:
    from waves.catalog.index import Results
    from waves.site import Site

log = logging.getLogger(__name__)
app = typer.Typer()

_WIDENED_SHOWN, _COLLECTIONS_SHOWN = 8, 5


@app.command()
def search(
    site: SiteFolder,
    text: Annotated[list[str] | None, typer.Argument(metavar="WORD", help="With none, all objects.")] = None,
    where: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Such as kind=export or tag=leak. All must hold.")
    ] = None,
    by: Annotated[str | None, typer.Option(metavar="KEY", help="Count the hits by each value of an attribute.")] = None,
    exact: Annotated[bool, typer.Option("--exact", help="These words in this order, with no synonyms.")] = False,
    earlier: Annotated[bool, typer.Option("--earlier", help="Search the versions that others replaced.")] = False,
    page: Annotated[int, typer.Option(metavar="N", min=1, help="The page of hits.")] = 1,
    limit: Annotated[int, typer.Option(metavar="N", min=1, max=500, help="Hits on a page.")] = 20,
    format: TableOrJson = "table",
) -> None:
    """Find objects by their names, attributes and text, in English or French."""
    from waves.catalog import index
    from waves.lineage import catalogued
    from waves.site import load_site

    words = " ".join(text or ())
    facets: dict[str, list[str]] = {}
    for condition in where or ():
        key, equals, value = condition.partition("=")
        if not equals:
            raise InputError(f'--where takes KEY=VALUE, such as kind=export, not "{condition[:100]}".')
        facets.setdefault(key.strip().lower(), []).append(value.strip())
    with catalogued(load_site(site)) as catalog:
        if by is None:
            results = index.search(catalog, words, facets, page, True, size=limit, exact=exact, earlier=earlier)
            for key in () if results.total else facets:
                if not index.grouping(catalog, key, True):
                    log.info('No object has an attribute "%s". A search with no words lists those there are.', key)
            _print_results(catalog.site, results, format)
            return
        groups = index.grouping(catalog, by.lower(), True, text=words, facets=facets, exact=exact, earlier=earlier)
    if format == "json":
        print_json([each._asdict() for each in groups])
    elif groups:
        print_table([by.lower(), "objects"], groups)
    else:
        log.info("No hit has that attribute. Without --by, a search ends with those that its hits have.")


@app.command()
def tag(
    site: SiteFolder,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The object, such as files/repairs.pdf.")],
    add: Annotated[list[str] | None, typer.Argument(metavar="TAG|KEY=VALUE", help="What to add.")] = None,
    remove: Annotated[list[str] | None, typer.Option(metavar="TAG|KEY=VALUE", help="What to remove.")] = None,
    format: TableOrJson = "table",
) -> None:
    """Add and remove an object's tags and attributes, then list them."""
    from waves.catalog import index
    from waves.lineage import catalogued
    from waves.site import load_site

    with catalogued(load_site(site)) as catalog:
        owner, _, _ = catalog.resolve(name)
        index.thesaurus_of(catalog)
        with catalog.transaction():
            for change, words in ((index.untag, remove), (index.tag, add)):
                for word in words or ():
                    key, value = word.split("=", 1) if "=" in word else ("tag", word)
                    change(catalog, owner, value, key)
        held = index.attributes_of(catalog, owner)
    if format == "json":
        print_json([each._asdict() for each in held])
    else:
        print_table(["attribute", "value", "set by"], [(key, value, who or "WAVES") for key, value, who in held])


@app.command()
def thesaurus(site: SiteFolder, format: TableOrJson = "table") -> None:
    """List the concepts that tag objects and widen searches, and the files that they come from."""
    from waves.catalog import index
    from waves.lineage import catalogued
    from waves.site import load_site

    with catalogued(load_site(site)) as catalog:
        resources, concepts = index.resources_of(catalog), index.thesaurus_of(catalog).concepts
    listed = [concepts[name] for name in sorted(concepts, key=str.casefold)]
    if format == "json":
        files = [asdict(each) | {"since": _local(catalog.site, each.since)} for each in resources]
        print_json({"resources": files, "concepts": list(map(asdict, listed))})
        return
    rows = [(c.tag, ", ".join(c.broader), ", ".join(each for each in c.labels if each != c.tag)) for c in listed]
    print_table(["tag", "broader", "other labels"], rows)
    for each in resources:
        log.info("%s", each.problem or f"{each.name}: {each.sha256[:12]}, since {_local(catalog.site, each.since)}")


@app.command()
def reindex(site: SiteFolder) -> None:
    """Make the indexes, automatic tags and similarity links again. What was set by hand stays."""
    from waves.catalog.index import rebuild
    from waves.lineage import catalogued
    from waves.site import load_site

    with catalogued(load_site(site)) as catalog:
        print(f"Objects indexed: {rebuild(catalog)}.")


def _print_results(site: "Site", results: "Results", format: str) -> None:
    hits = [
        {
            "name": hit.name,
            "version": hit.version,
            "kind": hit.kind,
            "created_at": _local(site, hit.created_at),
            "snippet": "".join(text for text, _ in hit.snippet),
            "matches": [text for text, matched in hit.snippet if matched],
        }
        for hit in results.hits
    ]
    if format == "json":
        facets = {
            key: {"collections": [each._asdict() for each in facet.collections], "others": facet.others}
            for key, facet in results.facets.items()
        }
        print_json(vars(results) | {"hits": hits, "facets": facets})
        return
    for typed, labels in results.widened.items():
        log.info('"%s" also finds: %s.', typed, _listed(list(labels), _WIDENED_SHOWN))
    if not results.total:
        log.info("Nothing was found. Try fewer words or filters.")
        return
    if hits:
        rows = [
            (
                f"{hit.name}@{hit.version}" if results.earlier else hit.name,
                hit.kind,
                _local(site, hit.created_at)[:10],
                "".join(f"[{text}]" if matched else text for text, matched in hit.snippet),
            )
            for hit in results.hits
        ]
        print_table(["name", "kind", "date", "text"], rows, only_used=True)
    found = "Earlier versions" if results.earlier else "Objects"
    log.info("%s found: %d. Page %d of %d.", found, results.total, results.page, results.pages)
    for key, facet in results.facets.items():
        counts = [f"{value} ({size})" for value, size in facet.collections]
        log.info("  %s: %s", key, _listed(counts, _COLLECTIONS_SHOWN, facet.others))


def _listed(items: list[str], shown: int, others: int = 0) -> str:
    return printable(few_names(items, shown, others))


def _local(site: "Site", instant: int) -> str:
    return site.calendar.local(instant).isoformat(timespec="seconds")
