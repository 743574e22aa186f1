"""Commands on one continuous query."""

import os.path
from pathlib import Path
from typing import Annotated, Literal, get_args

import typer

from waves.cli.conventions import Day, LastDay, hold, parse_days
from waves.cli.destination import Destination, Out
from waves.errors import InputError
from waves.forms import Form

Table = Literal["csv", "tsv", "xlsx", "json", "xml", "parquet"]
QueryFile = Annotated[Path, typer.Argument(metavar="FILE", help="A query in RSP-QL, C-SPARQL, CQELS or SPARQL.")]
SiteOption = Annotated[
    Path | None,
    typer.Option("--site", metavar="SITE", help="Gives its streams, knowledge base and endpoints.", callback=hold),
]


def query(
    file: QueryFile,
    stream: Annotated[list[str] | None, typer.Option(metavar="IRI=FILE", help="A stream, in TriG or N-Quads.")] = None,
    static: Annotated[list[str] | None, typer.Option(metavar="[IRI=]FILE", help="RDF without time.")] = None,
    site: SiteOption = None,
    day: Day = None,
    to: LastDay = None,
    lateness: Annotated[
        str | None, typer.Option(metavar="DURATION", help="How late a file's event may be. [default: unbounded]")
    ] = None,
    late: Annotated[Path | None, typer.Option(metavar="FILE", help="Where later ones go. [default: late.nq]")] = None,
    engine: Annotated[str, typer.Option(metavar="duckdb|spark|oxigraph", help="What runs it.")] = "duckdb",
    reasoning: Annotated[bool, typer.Option(help="Whether what follows from the ontology counts.")] = True,
    format: Annotated[Table | None, typer.Option(help="Write a table, with a row for each solution.")] = None,
    out: Out = None,
) -> None:
    """Run one continuous query, on stream files or on a site's past days."""
    from waves.adhoc.answer import answer, answer_table
    from waves.adhoc.question import Question
    from waves.site import load_site
    from waves.timeline import parse_duration

    if (day or to) and not (site and day):
        raise InputError("--day and --to choose a site's days. Give both --site and --day.")
    streams = []
    for iri, path in map(_named_file, stream or ()):
        if iri is None:
            raise InputError(f'--stream takes the stream\'s IRI and a file, as in --stream "http://ex.org/s={path}".')
        streams.append((iri, path))
    question = Question(
        file,
        streams,
        [_named_file(each) for each in static or ()],
        load_site(site) if site else None,
        parse_days(day, to) if day else None,
        None if lateness is None else parse_duration(lateness, zero=True),
        late,
        engine,
        reasoning,
    )
    destination = Destination.of(out, format, question.inputs)
    if out and late and out.resolve() == late.resolve():
        raise InputError("--out and --late name the same file. Give each its own.", out)
    if format or destination.extension in get_args(Table):
        destination.write(answer_table(question), Form(), question.calendar.zone)
    else:
        with destination.open() as output:
            output.writelines(map(str.encode, answer(question)))


def explain(file: QueryFile, site: SiteOption = None) -> None:
    """Print a query's plan and SQL, or why it takes the general path."""
    from waves.adhoc.answer import explain_query
    from waves.adhoc.question import Question
    from waves.site import load_site

    print(explain_query(Question(file, site=load_site(site) if site else None, is_only_planned=True)))


def _named_file(text: str) -> tuple[str | None, Path]:
    """An IRI and a path can both hold an equals sign, so the file that exists decides."""
    splits = [(None, text), *((text[:n], text[n + 1 :]) for n, each in enumerate(text) if each == "=")]
    iri, path = next((each for each in splits if os.path.exists(os.path.expanduser(each[1]))), splits[-1])  # noqa: PTH110, PTH111
    return iri or None, Path(path).expanduser()
