"""Gathers the statements of a site: the built-in ones, its `rules.waves`, and the query files under `rules/`."""

import os.path
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from waves.errors import InputError
from waves.files import read_text
from waves.filters.language.parse import parse_statements
from waves.filters.language.statements import QueryFile, Sparql, Statement, Word
from waves.filters.language.words import check_name
from waves.query import parse_query
from waves.query.streams import READINGS
from waves.query.syntax.limits import check_file
from waves.rdf.identifiers import Identifiers
from waves.rdf.vocabulary import QUDT_UNITS
from waves.resources import ONTOLOGY
from waves.site.amendments import AMENDMENTS

BUILT_IN = ONTOLOGY / "rules"
QUERY_FILES = (".rspql", ".csparql", ".cqels", ".rq", ".sparql")
_RULES = (".waves", *QUERY_FILES)
_SETTINGS = (".toml", ".csv", ".inp", *_RULES)

Found = Statement | tuple[str, InputError]


@dataclass
class Definitions:
    statements: dict[str, Statement] = field(default_factory=dict)
    failures: list[tuple[str, InputError]] = field(default_factory=list)

    def add(self, found: Iterable[Found]) -> "Definitions":
        for each in found:
            if isinstance(each, tuple):
                self.failures.append(each)
            elif (name := each.name.key) in (READINGS, *QUDT_UNITS):
                cause = f'the name "{name}" belongs to the readings. Choose another, such as "my-{name}".'
                self._refuse(each.name, cause)
            elif first := self.statements.get(name):
                place = f"{first.name.file.name}" + (f", line {first.name.line}" if first.name.line else "")
                cause = f'the name "{name}" is already taken, in {place}. Choose another, such as "{name}-2".'
                self._refuse(each.name, cause)
            else:
                self.statements[name] = each
        return self

    def _refuse(self, name: Word, cause: str) -> None:
        self.failures.append((f"{name.file.name}:{name.line or 1}", name.error(cause)))


def built_in_definitions(ids: Identifiers) -> Definitions:
    return Definitions().add(read_file(BUILT_IN / "built-in.waves", ids))


def site_definitions(folder: Path, ids: Identifiers) -> Definitions:
    """A query file that no statement names is a rule too, under the name that it registers."""
    files = sorted((folder / "rules").glob("[!.]*"))
    definitions, named = Definitions(), set[Path]()
    for file in (folder / "rules.waves", *files):
        if file.suffix.lower() == ".waves" and file.exists():
            definitions.add(read_file(file, ids, named))
    queries = (file for file in files if file.suffix.lower() in QUERY_FILES and file.resolve() not in named)
    return definitions.add(found for file in queries for found in read_file(file, ids))


def file_stamps(folder: Path) -> list[tuple[str, int]]:
    """Changes when a site's settings or rules may have. It reads no file's content."""
    below = [each for each in folder.glob("[!.]*/") if each.name not in ("inbox", "var")]
    files = [
        *(each for each in folder.iterdir() if each.suffix.lower() in _SETTINGS),
        *(each for place in below for kind in _RULES for each in place.glob(f"*{kind}")),
        *folder.glob("knowledge/[!.]*"),
        folder / AMENDMENTS,
    ]
    return sorted((each.name, each.stat().st_mtime_ns) for each in files if each.exists())


def read_file(file: Path, ids: Identifiers, named: set[Path] | None = None) -> Iterator[Found]:
    """A file of statements, or one query. `named` collects the query files that statements name."""
    name = Word(file.stem, file)
    try:
        check_file(file)
        if file.suffix.lower() == ".waves":
            yield from read_statements(read_text(file), file, ids, named)
            return
        yield registered_query(read_text(file), file, ids)
    except InputError as error:
        yield name.key, error


def registered_query(text: str, file: Path, ids: Identifiers) -> Sparql:
    """Under the name that it registers, or else its file's."""
    query = _as_statement(Word(file.stem, file), text, file, ids)
    registered = (query.query.output or file.stem).removeprefix(ids.stream("")).removeprefix(ids.base)
    return replace(query, name=check_name(Word(registered, file)))


def read_statements(text: str, file: Path, ids: Identifiers, named: set[Path] | None = None) -> Iterator[Found]:
    for found in parse_statements(text, file):
        if not isinstance(found, QueryFile):
            yield found
            continue
        try:
            path = file.parent / found.path.text.replace("\\", "/")
            if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file fails on a long name)
                raise found.path.error(
                    f'there is no file "{found.path.text[:80]}". Give its path from this file\'s folder.'
                )
            if named is not None:
                named.add(path.resolve())
            check_file(path)
            yield _as_statement(found.name, read_text(path), path, ids)
        except InputError as error:
            yield found.name.key, error


def _as_statement(name: Word, text: str, file: Path, ids: Identifiers) -> Sparql:
    try:
        query = parse_query(text, ids.base)
    except InputError as error:
        raise error.within(file) from None
    streams = (Word(window.stream.removeprefix(ids.stream("")), file, window.line) for window in query.windows)
    return Sparql(name, text, file, query, tuple(streams))
