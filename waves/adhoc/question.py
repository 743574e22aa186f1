"""A query with the files that the command line gives it."""

import logging
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from itertools import count
from pathlib import Path
from zoneinfo import ZoneInfo

from pyoxigraph import NamedNode, RdfFormat, Triple, parse

from waves.database import open_duckdb
from waves.errors import InputError
from waves.files import read_text
from waves.query import Environment, parse_query
from waves.query.algebra import Graph, Query
from waves.query.endpoints import Endpoints
from waves.query.files.events import Events, read_events
from waves.query.syntax.limits import check_file
from waves.query.trees import walk
from waves.rdf.documents import read_quads
from waves.rdf.identifiers import Identifiers
from waves.rdf.knowledge import KnowledgeBase
from waves.site import Site
from waves.text import did_you_mean
from waves.timeline import Calendar, spell_duration

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Question:
    """Streams and static graphs go by their IRIs, which may be relative. A static file may have none."""

    file: Path
    streams: Sequence[tuple[str, Path]] = ()
    static: Sequence[tuple[str | None, Path]] = ()
    site: Site | None = None
    days: tuple[date, date] | None = None
    lateness: int | None = None
    late_file: Path | None = None
    engine: str = "duckdb"
    reasons: bool = True
    is_only_planned: bool = False
    """Static graphs have no bearing on a plan, and need not be given then."""

    @cached_property
    def query(self) -> Query:
        check_file(self.file)
        base = Identifiers(self.site.name).base if self.site else self.file.resolve().as_uri()
        return parse_query(read_text(self.file), base)

    @cached_property
    def calendar(self) -> Calendar:
        return self.site.calendar if self.site else Calendar(ZoneInfo("UTC"))

    @cached_property
    def files(self) -> dict[str, Path]:
        """By the stream's whole IRI."""
        files = {self.resolved(iri).value: path for iri, path in self.streams}
        if len(files) < len(self.streams):
            raise InputError("--stream names one stream twice. Join the two files into one.")
        read = {window.stream: window for window in self.query.windows}
        for iri in files.keys() - read.keys():
            raise InputError(f"no window is on <{iri}>, which --stream names.{did_you_mean(iri, read)}")
        for iri in () if self.site else read.keys() - files.keys():
            spelt = iri.removeprefix(self.query.base.rpartition("/")[0] + "/")
            raise InputError(f"nothing feeds <{spelt}>. Add --stream {spelt}=FILE, or --site.", line=read[iri].line)
        return files

    @property
    def inputs(self) -> list[Path]:
        return [self.file, *(path for _, path in (*self.streams, *self.static))]

    def resolved(self, iri: str) -> NamedNode:
        try:
            (quad,) = parse(f"<{iri.strip('<>')}> a <a:c> .", RdfFormat.TURTLE, base_iri=self.query.base)
        except (SyntaxError, ValueError):
            raise InputError(f'"{iri}" is not an IRI.') from None
        return NamedNode(quad.subject.value)

    def environment(self, knowledge: KnowledgeBase | None) -> Environment:
        """The static data, added to a site's knowledge base if there is one. It has no streams yet."""
        documents: list[tuple[Path, list[Triple]]] = []
        graphs: dict[NamedNode, list[Triple]] = {}
        for iri, path in self.static:
            triples = graphs.setdefault(self.resolved(iri), []) if iri else []
            for quad in read_quads(path):
                name = quad.graph_name
                (graphs.setdefault(name, []) if not iri and isinstance(name, NamedNode) else triples).append(
                    quad.triple
                )
            documents += [] if iri else [(path, triples)]

        # A file without a name, or the site, stands for any graph that FROM asks for and no file is named after.
        has_default = self.site is not None or bool(documents)
        for name, is_named, line in self.query.graphs:
            if name not in graphs and (is_named or not has_default) and not self.is_only_planned:
                raise InputError(f"IRIs are never fetched. Give this graph with --static {name.value}=FILE.", line=line)
            documents += [] if is_named else [(self.file, graphs.get(name, []))]
        if self.query.graphs:
            graphs = {name: graphs.get(name, []) for name, is_named, _ in self.query.graphs if is_named}
        windows = {NamedNode(window.name) for window in self.query.windows}
        if graphs and all(graph.name in windows for graph in walk(self.query.root, Graph)):
            log.warning(
                "The query has no FROM or GRAPH for the static graph %s, and does not see it.", min(map(str, graphs))
            )
            graphs = {}

        knowledge = knowledge or KnowledgeBase(Identifiers("static"), ())
        knowledge = (knowledge if self.reasons else replace(knowledge, entailment=())).stating(documents)
        return Environment({}, knowledge, self.calendar, Endpoints.of(self.site) if self.site else Endpoints(), graphs)

    def events(self, scratch: Path) -> dict[str, Events]:
        """Read the stream files, and keep their late events aside."""
        if self.late_file and self.late_file.exists() and any(self.late_file.samefile(each) for each in self.inputs):
            raise InputError("--late would overwrite this input. Name another file.", self.late_file)
        with open_duckdb(scratch / "spill") as db:
            events = {
                iri: read_events(path, self.lateness, self.calendar.zone, db, scratch / f"stream-{number}")
                for number, (iri, path) in enumerate(self.files.items())
            }
        if late := {self.files[iri]: each for iri, each in events.items() if each.late}:
            self._keep_aside(late)
        return events

    def _keep_aside(self, late: Mapping[Path, Events]) -> None:
        free = (path for n in count(1) if not (path := Path(f"late{f'-{n}' if n > 1 else ''}.nq")).exists())
        path = self.late_file or next(free)
        try:
            file = path.open("w", encoding="utf-8")
        except OSError:
            if self.late_file:
                raise
            file = (path := Path(tempfile.mkdtemp(prefix="waves-"), "late.nq")).open("w", encoding="utf-8")
        with file:
            for stream, events in late.items():
                file.writelines(events.late_quads())
                counted = "1 late event" if events.late == 1 else f"{events.late} late events"
                allowed = spell_duration(self.lateness or 0)
                log.warning("%s: %s, more than %s behind, kept aside in %s", stream, counted, allowed, path)
