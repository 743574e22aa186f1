"""`waves lake verify` and `waves lake purge`."""

import logging
import sqlite3
from contextlib import suppress
from dataclasses import asdict
from typing import Annotated, Literal

import typer

from waves.cli.conventions import SiteFolder, TableOrJson, TextOrJson, print_json, print_table
from waves.errors import InputError, WavesError
from waves.text import few_names, printable

log = logging.getLogger(__name__)

_SHOWN = 20


def verify(site: SiteFolder, format: TextOrJson = "text") -> None:
    """Find missing and altered files, and damage to the catalog. The exit code is 1 if there is any."""
    from waves.catalog import verifying
    from waves.lineage import catalogued
    from waves.site import load_site

    loaded = load_site(site)
    # Whatever keeps the catalog from being brought up to date is about to be told, with its remedy.
    with suppress(WavesError, OSError, sqlite3.DatabaseError), catalogued(loaded):
        pass
    verdict = verifying.verify(loaded)
    if format == "json":
        print_json(asdict(verdict))
        raise typer.Exit(bool(verdict.faults))
    for fault in verdict.faults:
        print(f"FAULT  {_some(fault.names)}: {printable(fault.problem)}.\n       {fault.remedy}\n")
    if verdict.unnamed:
        print(f"NOTE   No entry names {_some(verdict.unnamed)}.")
        print("       An add that was cut short leaves such a file. Add it again, or delete it.\n")
    if verdict.drafts_swept:
        print(f"Drafts left by a crash, now deleted: {verdict.drafts_swept:,}.")
    faults = len(verdict.faults)
    found = f"{faults:,} fault{'s' * (faults > 1)}." if faults else "Nothing is wrong."
    print(f"{verdict.files:,} file{'s' * (verdict.files != 1)} checked. {found}")
    raise typer.Exit(bool(faults))


def sync(
    site: SiteFolder,
    keep: Annotated[
        Literal["here", "bucket"] | None,
        typer.Option(help="Where the two lakes differ, the one to keep. The other is replaced."),
    ] = None,
) -> None:
    """Bring the bucket that site.toml names up to date, and fetch from it what is missing or damaged here."""
    from waves.bucket import synchronise
    from waves.lake.store import holding
    from waves.site import load_site

    loaded = load_site(site)
    with holding(loaded):
        commit, mended = synchronise(loaded, keep)
    print(f"The bucket and this machine have the same {len(commit.files):,} files.", end="")
    print(f" Mended here: {mended:,}." if mended else "")


def purge(
    site: SiteFolder,
    reference: Annotated[
        str | None,
        typer.Argument(metavar="REF", help="NAME, NAME@VERSION or NAME@VERSION:FORM. [default: all that has expired]"),
    ] = None,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="It stays in the log: name no person.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List what would go, and delete nothing.")] = False,
    format: TableOrJson = "table",
) -> None:
    """Delete contents for good, from every index too. Their hash, their lineage and a record stay."""
    from waves.retention import purge_expired, purge_on_request
    from waves.site import load_site

    if reason is not None and (reference is None or not 0 < len(reason.strip()) <= 500):
        raise InputError("--reason goes with a REF, and has 1 to 500 characters.")
    loaded = load_site(site)
    if reference is None:
        purged = purge_expired(loaded, dry_run)
    else:
        purged = purge_on_request(loaded, reference, reason and printable(reason), dry_run)
    if format == "json":
        print_json([*map(asdict, purged)])
    elif purged:
        header = "would purge" if dry_run else "purged", "why", "same bytes stay in"
        print_table(header, ((each.reference, each.why, _some(each.shared_with)) for each in purged), only_used=True)
    else:
        log.info("There is nothing to purge.")


def _some(names: list[str]) -> str:
    return printable(few_names(names, _SHOWN))
