"""Commands on one object: add it, show it, get it back, and compare its versions."""

import io
import logging
import os
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO

import typer

from waves.cli.conventions import SiteFolder, TextOrJson
from waves.cli.destination import Destination
from waves.cli.lake.terminal import TerminalText, marked, print_record
from waves.errors import InputError
from waves.files import read_text

if TYPE_CHECKING:
    from waves.catalog import Catalog
    from waves.catalog.adding import Addition

log = logging.getLogger(__name__)
app = typer.Typer()

Reference = Annotated[str, typer.Argument(metavar="NAME[@VERSION][:FORM]", help="By default, the last version.")]
_LONGEST_SCRIPT = 100_000


@app.command()
def add(
    site: SiteFolder,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH", help="Files or folders, of any format.")],
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="Of the one file or folder. [default: its own]")
    ] = None,
    tag: Annotated[list[str] | None, typer.Option("--tag", metavar="TAG", help="Can be repeated.")] = None,
    set_: Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="An attribute.")] = None,
    description: Annotated[str | None, typer.Option(metavar="TEXT", help="What it is, or what changed.")] = None,
    script: Annotated[
        str | None, typer.Option(metavar="TEXT|FILE", help="The command that made it, or a file of commands.")
    ] = None,
    personal: Annotated[bool, typer.Option("--personal", help="It holds customers' data.")] = False,
    from_: Annotated[list[str] | None, typer.Option("--from", metavar="REF", help="What it was made from.")] = None,
    as_: Annotated[
        str | None, typer.Option("--as", metavar="REF:FORM", help="Add it as a representation of that version.")
    ] = None,
    format: TextOrJson = "text",
) -> None:
    """Store and catalogue files. The same bytes again change nothing, and changed ones are a new version.

    \b
    waves lake add SITE repairs/ --tag repair --set street="Rue Haute"
    waves lake add SITE joined.csv --from files/repairs.csv --from inbox/jan.csv --script join.sql
    waves lake add SITE typed.txt --as files/scan.pdf:transcript --description "Typed from the scan"
    """
    from waves.catalog.adding import add_form, add_path
    from waves.catalog.forms import node_of
    from waves.catalog.labels import Labels, checked_attributes

    if missing := [path for path in paths if not path.exists()]:
        raise InputError("no such file or folder.", marked(missing[0]))
    if len(paths) > 1 and (name is not None or as_ is not None):
        raise InputError("--name and --as are for one path. Add the others apart.")
    if as_ is not None and name is not None:
        raise InputError("a representation is named by --as. Remove --name.")
    attributes = checked_attributes([*(f"tag={each}" for each in tag or ()), *(set_ or ())])
    with _catalog(site) as catalog:
        parents = [node_of(catalog, each) for each in from_ or ()]
        labels = Labels(attributes, _text(description), _text(_script(script)), personal, parents)
        if as_ is None:
            additions = (each for path in paths for each in add_path(catalog, path, labels, name))
        else:
            additions = (add_form(catalog, path, as_, labels) for path in paths)
        done = [_told(each, is_quiet=format == "json") for each in additions]
    if format == "json":
        print_record(done, catalog.site)
    counts = Counter(each.outcome for each in done)
    if len(done) != 1:
        log.info("Files: %s.", ", ".join(f"{count:,} {outcome}" for outcome, count in counts.items()) or "none")
    if counts["failed"]:
        raise typer.Exit(2)


@app.command()
def show(site: SiteFolder, reference: Reference, format: TextOrJson = "text") -> None:
    """Describe an object: its attributes, versions, representations, preview and links."""
    from waves.catalog.describing import describe
    from waves.cli.lake.showing import print_description

    with _catalog(site) as catalog:
        (print_record if format == "json" else print_description)(describe(catalog, reference), catalog.site)


@app.command()
def get(
    site: SiteFolder,
    reference: Reference,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where to write it. [default: standard output]")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace that file if it exists.")] = False,
) -> None:
    """Give a version back byte for byte, or one of its forms, such as :cleaned, :sampled, :rdf or :thumbnail."""
    from waves.catalog.forms import media_type_of, write_form
    from waves.catalog.parsing.formats import format_of_type

    with _catalog(site) as catalog:
        _, version, form = catalog.resolve(reference)
        is_text = format_of_type(media_type_of(catalog, version, form)).is_text
        if out and any(out.resolve().is_relative_to(each.resolve()) for each in (catalog.site.var, catalog.site.inbox)):
            raise InputError("is in the site's inbox or var folder. Give --out a file elsewhere.", out)
        with _output(out, force, is_text) as output:
            write_form(catalog, version, form, output)


@app.command()
def diff(
    site: SiteFolder,
    one: Annotated[str, typer.Argument(metavar="NAME[@VERSION]", help="Alone, it is compared with the one before.")],
    other: Annotated[
        str | None, typer.Argument(metavar="NAME[@VERSION]", help="The version to compare it with.")
    ] = None,
    format: TextOrJson = "text",
) -> None:
    """Compare two versions: exports by readings, tables by rows, text by lines, and other files by properties."""
    from waves.catalog.comparing import compare, versions_to_compare
    from waves.cli.lake.showing_changes import print_comparison

    with _catalog(site) as catalog:
        found = compare(catalog, *versions_to_compare(catalog, one, other))
    (print_record if format == "json" else print_comparison)(found, catalog.site)


@contextmanager
def _catalog(folder: Path) -> Iterator["Catalog"]:
    """A message may quote a file."""
    from waves.lineage import catalogued
    from waves.site import load_site

    with catalogued(load_site(folder)) as catalog:
        try:
            yield catalog
        except InputError as error:
            raise InputError(marked(error)) from None


def _text(option: str | None) -> str | None:
    return (option or "").strip().encode(errors="replace").decode() or None


def _script(option: str | None) -> str | None:
    if not (option and os.path.isfile(option)):  # noqa: PTH113 (Path refuses a name as long as a command can be)
        return option
    if Path(option).stat().st_size > _LONGEST_SCRIPT:
        raise InputError(f"a script has {_LONGEST_SCRIPT:,} bytes at most. Add it as a file, and use --from.", option)
    return read_text(Path(option))


def _told(addition: "Addition", is_quiet: bool) -> "Addition":
    if addition.outcome == "failed":
        log.error("%s", marked(f"{addition.path}: {addition.problem}"))
    elif not is_quiet:
        remarks = " (personal)" * addition.personal + f"  Not parsed: {addition.problem}" * bool(addition.problem)
        print(marked(f"{addition.outcome:9}  {addition.reference}{remarks}"), flush=True)
    if addition.taken:
        log.warning("%s came from another folder. To add a version of it, use --name.", addition.taken)
    return addition


@contextmanager
def _output(out: Path | None, force: bool, is_text: bool) -> Iterator[BinaryIO]:
    """A file appears whole or not at all. Only a terminal is given anything but the very bytes."""
    if out and out.is_dir():
        raise InputError("is a folder. Give --out the name of a file.", out)
    if out and out.is_file() and not force:
        raise InputError("exists already. Add --force to replace it.", out)
    if out is None and sys.stdout.isatty():
        if not is_text:
            raise InputError("a terminal cannot show it. Add --out FILE.")
        with io.BufferedWriter(TerminalText()) as terminal:
            yield terminal
    else:
        with Destination(out).open(compress=False) as output:
            yield output
