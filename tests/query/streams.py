"""Small stream files, and a short form of what `waves query` prints for them."""

import json
from datetime import UTC, datetime

PROLOGUE = """PREFIX : <http://ex.org/> PREFIX prov: <http://www.w3.org/ns/prov#>
PREFIX xsd: <http://www.w3.org/2001/XMLSchema#> PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#>
PREFIX owl: <http://www.w3.org/2002/07/owl#>
"""


def write_stream(path, events):
    """Each event is its second since 1970, and its triples in Turtle."""
    lines = (
        f':e{n} prov:generatedAtTime "{datetime.fromtimestamp(second, UTC).isoformat()}"^^xsd:dateTime . '
        f":e{n} {{ {triples} }}\n"
        for n, (second, triples) in enumerate(events)
    )
    path.write_text(PROLOGUE + "".join(lines), encoding="utf-8")
    return path


def windows(printed):
    """By each window's end in seconds: its solutions, each as its values, or its boolean."""
    found = {}
    for window in map(json.loads, printed.splitlines()):
        rows = (
            " ".join(term["value"].rpartition("/")[2] for term in row.values()) for row in window.get("bindings", ())
        )
        found[datetime.fromisoformat(window["window_end"]).timestamp()] = window.get("boolean", list(rows))
    return found


def command(folder, text, *options, static=None, **streams):
    (folder / "query.rspql").write_text(text, encoding="utf-8")
    arguments = ["query", folder / "query.rspql", *options]
    for name, events in streams.items():
        arguments += ["--stream", f"http://ex.org/{name}={write_stream(folder / f'{name}.trig', events)}"]
    if static:
        (folder / "static.ttl").write_text(PROLOGUE + static, encoding="utf-8")
        arguments += ["--static", folder / "static.ttl"]
    return arguments


def ask(cli, folder, text, *options, **files):
    return windows(cli(*command(folder, text, *options, **files)).out)
