"""Commands that take a newcomer from a folder of exports to a site that runs."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The site's folder, which may hold the samples.")],
    sources: Annotated[
        list[Path] | None,
        typer.Option(
            "--from", metavar="PATH", help="An export, an EPANET model, or a folder of them. Can be repeated."
        ),
    ] = None,
    name: Annotated[str | None, typer.Option(metavar="TEXT", help="The site's name. [default: the folder's]")] = None,
    timezone: Annotated[str | None, typer.Option(metavar="ZONE", help="Such as Europe/Paris.")] = None,
    date_order: Annotated[Literal["dmy", "mdy"] | None, typer.Option(help="For dates such as 03/04/2024.")] = None,
) -> None:
    """Draft a site.toml from sample exports, and from an EPANET model if there is one."""
    from waves.onboarding import draft_site

    draft = draft_site(folder, sources or (), name=name, timezone=timezone, date_order=date_order)
    settings, file = draft.site.settings, folder / "site.toml"
    site = shlex.quote(f"./{folder}" if str(folder).startswith("-") else str(folder))
    if not settings.sensors:
        print(f"Wrote {file}, with no sensors. Declare them in it, put exports in {folder / 'inbox'}, and run:")
        print(f"  waves check {site}")
        print(f"Or, to have it drafted from the exports, remove it and run:\n  waves init {site}")
        return
    print(f"Wrote {file}. Sensors: {len(settings.sensors)}. Sectors: {len(settings.sectors)}.")
    print(f"Confirm its guesses, which are marked CHECK ({draft.doubts}). Then:")
    print(f"  waves check {site}\n  waves run {site} --day {draft.day} --engine duckdb")
