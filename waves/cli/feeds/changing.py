"""Commands that change the feeds. A runner takes each change up at once."""

import logging
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from waves.cli.conventions import print_table
from waves.cli.feeds.options import Name, OfSite, StateFolder, opened, script_at, tell
from waves.errors import InputError
from waves.text import printable

log = logging.getLogger(__name__)

Script = Annotated[str, typer.Argument(metavar="SCRIPT", help="A file, - or statements in quotes.")]

_MOST_OPML_BYTES = 20_000_000


def add(script: Script, state: StateFolder = None, site: OfSite = None) -> None:
    """Take in a script, and poll nothing."""
    from waves.feeds.service import COMMAND

    given = script_at(script)
    with opened(state, site, may_be_new=True) as feeds:
        tell(feeds.run_script(COMMAND, *given))


def check(script: Script, state: StateFolder = None, site: OfSite = None) -> None:
    """Find a script's mistakes, and list what it would change. Nothing is changed."""
    from waves.feeds.service import COMMAND

    given = script_at(script)
    with TemporaryDirectory() as empty, opened(state or Path(empty), site, may_be_new=not state) as feeds:
        changes = feeds.run_script(COMMAND, *given, is_trial=True)
    print("The script is valid." + " It changes nothing." * (not changes))
    if changes:
        print_table(("kind", "name", "would be"), ((each.kind, each.name, each.action) for each in changes))


def share(name: Name, state: StateFolder = None, site: OfSite = None) -> None:
    """Let all the console's users read it, build on it and subscribe to it."""
    from waves.feeds.service import COMMAND

    with opened(state, site) as feeds:
        feeds.share(COMMAND, name)
    log.info("%s is shared", name)


def unshare(name: Name, state: StateFolder = None, site: OfSite = None) -> None:
    """Make it private to its owner again."""
    from waves.feeds.service import COMMAND

    with opened(state, site) as feeds:
        feeds.share(COMMAND, name, is_shared=False)
    log.info("%s is private", name)


def drop(name: Name, state: StateFolder = None, site: OfSite = None) -> None:
    """Remove a publication or a named source, with its subscriptions and its items."""
    from waves.feeds.service import COMMAND

    with opened(state, site) as feeds:
        tell(feeds.drop(COMMAND, name))


def unsubscribe(
    number: Annotated[int, typer.Argument(metavar="ID", help="As waves feeds subscriptions shows it.")],
    state: StateFolder = None,
    site: OfSite = None,
) -> None:
    """End a subscription. Its file stays."""
    from waves.feeds.service import COMMAND

    with opened(state, site) as feeds:
        feeds.unsubscribe(COMMAND, number)
    log.info("Dropped subscription %d", number)


def settings(
    changes: Annotated[
        list[str] | None, typer.Argument(metavar="KEY=VALUE", help="KEY= gives a key back to the file.")
    ] = None,
    state: StateFolder = None,
    site: OfSite = None,
) -> None:
    """Show or change the strategy, the threads, the refresh policy and the like."""
    from waves.feeds.language import show_period
    from waves.feeds.service import ADJUSTABLE, COMMAND

    if odd := next((each for each in changes or () if "=" not in each), None):
        raise InputError(f'write a setting as KEY=VALUE, such as threads=2, not "{odd}".')
    with opened(state, site, may_be_new=bool(changes)) as feeds:
        if changes:
            feeds.configure(
                COMMAND, {key: value or None for key, _, value in (each.partition("=") for each in changes)}
            )
        values = {key: str(getattr(feeds.settings, key)).removesuffix(".0") for key in ADJUSTABLE}
        values["period"] = show_period(max(1, feeds.settings.period // 10**6) * 10**6)
        rows = ((key, value.lower(), "here" * (key in feeds.adjustments)) for key, value in values.items())
        print_table(("key", "value", "set"), rows, only_used=True)


def import_opml(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A feed reader's list, in OPML.")],
    shared: Annotated[bool, typer.Option("--share", help="Share the new sources.")] = False,
    state: StateFolder = None,
    site: OfSite = None,
) -> None:
    """Make a named source of each feed in an OPML file. Its folders become categories."""
    from waves.feeds.service import COMMAND

    try:
        with file.open("rb") as content:
            data = content.read(_MOST_OPML_BYTES)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}.", file) from None
    with opened(state, site, may_be_new=True) as feeds:
        imported = feeds.import_opml(COMMAND, data, str(file), file.resolve().parent, shared)
    for cause in imported.refused:
        log.warning("Left out %s", printable(cause))
    print(
        f"New sources: {len(imported.created)}. Already there: {imported.present}. Left out: {len(imported.refused)}."
    )
