"""Where the feeds are, and the script that a command is given."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from waves.errors import InputError

if TYPE_CHECKING:
    from waves.feeds.service import Change, Feeds
    from waves.site import Site

log = logging.getLogger(__name__)

StateFolder = Annotated[
    Path | None,
    typer.Option("--state", metavar="DIR", envvar="WAVES_FEEDS_STATE", help="The folder that holds the feeds' state."),
]
OfSite = Annotated[Path | None, typer.Option("--site", metavar="SITE", help="A site's feeds, in place of --state.")]
Name = Annotated[str, typer.Argument(metavar="NAME", help="A publication, or a named source.")]

_MOST_SCRIPT_BYTES = 40_000_000
_MOST_TOLD = 20
_TOLD = {
    "kept": "{} has left the script, but stays while something reads it or subscribes to it",
    "absent": "There is no {} to drop",
}


def place_of(state: Path | None, site: Path | None) -> "tuple[Path, Site | None]":
    from waves.site import load_site

    if site := site or _site_above(state):
        loaded = load_site(site)
        return loaded.feeds_state, loaded
    if not state:
        raise InputError("say where the feeds are kept: --state DIR, or --site SITE.")
    if (state / "site.toml").exists():
        raise InputError("this is a site. Give it with --site.", state)
    return state, None


def _site_above(state: Path | None) -> Path | None:
    """Without its site a state would have other settings, and so forget some of its sources."""
    if state and state.resolve().parts[-2:] == ("var", "feeds"):
        return folder if ((folder := state.resolve().parents[1]) / "site.toml").exists() else None
    return None


@contextmanager
def opened(
    state: Path | None, site: Path | None, may_be_new: bool = False, is_service: bool = False
) -> "Iterator[Feeds]":
    from waves.feeds.service import open_feeds
    from waves.pause import serving, using

    site = site or _site_above(state)
    with (serving if is_service else using)(site) if site else nullcontext():
        folder, loaded = place_of(state, site)
        if not (may_be_new or loaded or any(folder.glob("feeds.*"))):
            raise InputError("there are no feeds here. Start with waves feeds run SCRIPT --state DIR.", folder)
        with open_feeds(folder, loaded) as feeds:
            yield feeds


def script_at(script: str) -> tuple[str, Path | None]:
    """Its text and its file, from a path, from - or from the statements themselves. It has been parsed."""
    from waves.feeds.language import parse_script
    from waves.files import read_text

    file = None
    if script == "-":
        text = sys.stdin.buffer.read(_MOST_SCRIPT_BYTES).decode(errors="replace")
    elif _is_statement(script):
        text = script
    elif (file := Path(script)).is_fifo():
        text, file = file.read_text("utf-8", errors="replace"), None
    elif file.is_file() and file.stat().st_size > _MOST_SCRIPT_BYTES:
        raise InputError("this is too large to be a script. Check its name, or split it.", file)
    else:
        text = read_text(file)
    # Before the state is opened, so that a mistake leaves no folder behind.
    parse_script(text, file)
    return text, file


def tell(changes: "list[Change]") -> None:
    for change in changes[:_MOST_TOLD]:
        what = f"{'subscription to' if change.kind == 'subscription' else change.kind} {change.name}"
        told = _TOLD.get(change.action, f"{change.action} {{}}").format(what)
        log.info("%s", told[0].upper() + told[1:])
    if len(changes) > _MOST_TOLD:
        log.info("And %d more changes", len(changes) - _MOST_TOLD)


def _is_statement(text: str) -> bool:
    words = text.upper().split(maxsplit=2)
    return len(words) == 3 and words[0] in ("CREATE", "SUBSCRIBE", "UNSUBSCRIBE", "DROP") and not os.path.exists(text)  # noqa: PTH110
