"""`waves rules`: commands on a site's filter graph."""

import logging
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal
from urllib.parse import unquote

import typer
from typer.core import TyperGroup

from waves.cli.conventions import EngineName, LastDay, ListFormat, SiteFolder, parse_days, print_records
from waves.errors import InputError

if TYPE_CHECKING:
    from waves.filters import FilterGraph

log = logging.getLogger(__name__)

RuleText = Annotated[str, typer.Argument(metavar="RULE", help="A rule's name, a file, or a statement in quotes.")]
ChangeId = Annotated[str, typer.Argument(metavar="ID", help="The change's id, as the report shows it.")]


class _ListsByDefault(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        names_a_site = args[0] not in self.commands and (
            Path(args[0]).exists() or not get_close_matches(args[0], self.commands)
        )
        return super().resolve_command(ctx, ["list", *args] if names_a_site else args)


app = typer.Typer(
    cls=_ListsByDefault, help="List, check, draw and try a site's rules.", no_args_is_help=True, rich_markup_mode=None
)


@app.command("list")
def list_rules(site: SiteFolder, format: ListFormat = "table") -> None:
    """List the statements, each after what it reads. `waves rules SITE` does the same."""
    from waves.filters.drawing import entries

    graph = graph_of(site)
    rows = ([each.name, each.kind, ", ".join(each.reads), each.path, each.defined] for each in entries(graph))
    print_records(("name", "kind", "reads", "path", "defined"), rows, format)
    graph.raise_failures()


@app.command()
def check(site: SiteFolder) -> None:
    """Name every mistake, and every rule that takes the slower general path."""
    print(f"The rules are valid: {', '.join(checked_graph(site).statements)}.")


@app.command("graph")
def draw(
    site: SiteFolder,
    format: Annotated[Literal["text", "dot", "mermaid"], typer.Option(help="dot is for Graphviz.")] = "text",
) -> None:
    """Draw the graph, as text or for Graphviz or Mermaid."""
    from waves.filters.drawing import as_dot, as_mermaid, as_text

    graph = graph_of(site)
    print({"text": as_text, "dot": as_dot, "mermaid": as_mermaid}[format](graph))
    graph.raise_failures()


@app.command()
def show(site: SiteFolder, rule: RuleText) -> None:
    """Print a rule as RSP-QL, to read it or to start one of your own from it."""
    from waves.adhoc.trials import graph_with
    from waves.lake.store import knowledge_without_lake
    from waves.site import load_site

    loaded = load_site(site)
    graph, name = graph_with(loaded, knowledge_without_lake(loaded), rule)
    print((graph.rules[name].text if name in graph.rules else graph.statements[name].text).rstrip())


@app.command("try")
def try_(
    site: SiteFolder,
    rule: RuleText,
    day: Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="The local day. [default: yesterday]")] = None,
    to: LastDay = None,
    results: Annotated[bool, typer.Option("--results", help="Print every window's figures, not the alerts.")] = False,
    engine: EngineName = "duckdb",
    format: ListFormat = "table",
) -> None:
    """Run a rule on past days, and print what it would have given. Nothing is changed."""
    from waves.adhoc.trials import try_rule
    from waves.morning import today
    from waves.site import load_site
    from waves.timeline import ONE_DAY

    loaded = load_site(site)
    first, last = parse_days(day or str(today(loaded) - ONE_DAY), to)
    trial = try_rule(loaded, rule, first, last, engine, results)
    print_records(trial.header, trial.rows, format)
    log.info("%s, %s to %s. %s: %d.", trial.name, first, last, trial.gives.capitalize(), len(trial.rows))


@app.command()
def changes(site: SiteFolder, format: ListFormat = "table") -> None:
    """List what feedback has changed in the knowledge base."""
    from waves.serving.changes import list_changes
    from waves.site import load_site

    loaded = load_site(site)
    listed = list_changes(loaded)
    undone = {change.id for change in listed if change.undone}
    rows = (
        [
            *(change.id, loaded.calendar.local(change.at), change.action, unquote(change.exclusion.sensor)),
            *(change.exclusion.reason, change.exclusion.rule),
            "withdrawn"
            if change.withdrawn
            else "undone"
            if undone & {change.id, change.exclusion.id("exclude")}
            else "made",
        ]
        for change in listed
    )
    print_records(("id", "at", "action", "sensor", "reason", "rule", "state"), rows, format)


@app.command()
def undo(site: SiteFolder, id: ChangeId) -> None:
    """Take a change back. The next run redoes the days since it."""
    _set_undone(site, id, undone=True)


@app.command()
def redo(site: SiteFolder, id: ChangeId) -> None:
    """Let a change that was undone hold again."""
    _set_undone(site, id, undone=False)


def graph_of(site: Path) -> "FilterGraph":
    from waves.filters import build_graph
    from waves.lake.store import knowledge_without_lake
    from waves.site import load_site

    loaded = load_site(site)
    return build_graph(loaded, knowledge_without_lake(loaded))


def checked_graph(site: Path) -> "FilterGraph":
    from waves.query.general.program import General

    graph = graph_of(site)
    graph.raise_failures()
    for warning in graph.warnings:
        log.warning("%s", warning)
    for rule in graph.rules.values():
        if isinstance(program := rule.plan.program, General):
            place = InputError(
                program.reason.cause, rule.file, program.reason.line if rule.file.suffix != ".waves" else None
            )
            log.warning("%s takes the general path, which is slower. %s", rule.name, place)
    return graph


def _set_undone(site: Path, change_id: str, undone: bool) -> None:
    from waves.serving.changes import set_undone
    from waves.site import load_site

    loaded = load_site(site)
    change = set_undone(loaded, change_id, undone)
    day = loaded.calendar.day_of(change.at)
    print(f"{change.id} {'is undone' if undone else 'holds again'}. The next run redoes the days from {day}.")
