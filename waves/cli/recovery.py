"""Commands that back a site up, and restore it."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from waves.cli.conventions import SiteFolder, UnheldSite
from waves.text import printable

log = logging.getLogger(__name__)

_FAULTS_TOLD = 20


def backup(
    site: SiteFolder,
    backups: Annotated[Path, typer.Argument(metavar="DIR", help="The folder of this site's backups.")],
    keep: Annotated[int | None, typer.Option(metavar="N", min=1, help="Then delete all but the last N.")] = None,
) -> None:
    """Add a checked copy of the site to a folder, while it works, and print the copy's path."""
    from waves.recovery import back_up

    made = back_up(site, backups, keep)
    log.info("The backup has %s files, of %s MB.", f"{len(made.files):,}", f"{made.size / 1e6:,.1f}")
    print(made.folder)
    _end_on(made.faults, "No backup was deleted. See waves doctor and waves lake verify.")


def restore(
    site: UnheldSite,
    backup: Annotated[Path, typer.Argument(metavar="BACKUP", help="A backup, or a folder of them for its last.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only check that the backup is whole.")] = False,
) -> None:
    """Bring a site back to a backup, or make it in a new folder. Its running programs pause, and go on."""
    from waves import recovery

    if dry_run:
        found = recovery.check_backup(backup)
        print(f"{found.folder} has all its {len(found.files):,} files.")
        _end_on(found.faults, "It can be restored all the same.")
        return
    found, replaced = recovery.restore(site, backup)
    print(f"{site} is restored from {found.folder}.")
    if replaced:
        print(f"What it replaced is in {replaced}, which is a backup too. No purge reaches it: delete it in time.")


def _end_on(faults: list[str], advice: str) -> None:
    if faults:
        for fault in faults[:_FAULTS_TOLD]:
            log.error("%s.", printable(fault))
        log.error("The site had %d fault%s when it was copied. %s", len(faults), "s" * (len(faults) > 1), advice)
        raise typer.Exit(1)
