"""The `waves` command. Results go to standard output, and all else to standard error."""

import gc
import io
import logging
import sys
from collections.abc import Sequence
from importlib.metadata import entry_points, version
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from waves.cli import (
    accounts,
    alerts,
    backtest,
    balance,
    care,
    exports,
    feeds,
    ingestion,
    lake,
    meters,
    onboarding,
    outbox,
    queries,
    quickview,
    recovery,
    rules,
    runs,
    serving,
    sites,
    summaries,
    work,
)
from waves.errors import InputError, WavesError, explaining_full_disk


class _WholeSummaries(TyperGroup):
    """Typer cuts a command's summary at the end of its line, unless the command has a short one of its own."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        waiting = list(self.commands.values())
        while waiting:
            command = waiting.pop()
            command.short_help = command.get_short_help_str(limit=sys.maxsize)
            waiting += command.commands.values() if isinstance(command, TyperGroup) else ()


app = typer.Typer(
    cls=_WholeSummaries,
    help="Finds leaks in drinking-water networks.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    *(runs.demo, onboarding.init, sites.check, exports.read, runs.run, serving.serve),
    *(alerts.alerts, alerts.alert, sites.locate, alerts.report, balance.balance, backtest.backtest),
    *(care.status, care.doctor, recovery.backup, recovery.restore, sites.dags),
    *(queries.query, queries.explain, alerts.sparql),
    *(ingestion.clean, exports.convert, summaries.sample, summaries.summarise, summaries.cluster, ingestion.collect),
):
    app.command()(command)
app.command("import")(ingestion.take_in)
for name, commands in {
    "work": work.app,
    "meter": meters.app,
    "rules": rules.app,
    "outbox": outbox.app,
    "user": accounts.users,
    "token": accounts.tokens,
    "lake": lake.app,
    "feeds": feeds.app,
    "quickview": quickview.app,
}.items():
    app.add_typer(commands, name=name)


def _print_version(asked: bool) -> None:
    if asked:
        print(version("waves-water"))
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")] = False,
) -> None:
    pass


def _plug_in(commands: typer.Typer) -> None:
    """A group that has the name of one of ours adds to it, where Typer would have it take its place."""
    ours = {group.name: group.typer_instance for group in app.registered_groups if isinstance(group.name, str)}
    for group in list(commands.registered_groups):
        if group.typer_instance and (namesake := ours.get(str(group.name))):
            namesake.add_typer(group.typer_instance)
            commands.registered_groups.remove(group)
    app.add_typer(commands)


for plugged_in in entry_points(group="waves.commands"):
    _plug_in(plugged_in.load())

_PACKAGES = ("waves", "spark_jobs", "streaming")


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.encoding.lower() != "utf-8":
        # As standard error does, for a letter that the terminal lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    # A fleet is millions of objects that live as long as the command, and by default Python keeps going over them.
    gc.set_threshold(50_000)
    log = logging.getLogger("waves")
    handler = logging.StreamHandler()
    for name in _PACKAGES:
        logging.getLogger(name).addHandler(handler)
        logging.getLogger(name).setLevel(logging.INFO)
    try:
        with explaining_full_disk("the disk"):
            app(arguments, prog_name="waves")
    except WavesError as error:
        log.error("%s", error)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except OSError as error:
        log.error("%s", f"{error.filename}: {error.strerror}." if error.filename else error)
        sys.exit(1)
    finally:
        for name in _PACKAGES:
            logging.getLogger(name).removeHandler(handler)
