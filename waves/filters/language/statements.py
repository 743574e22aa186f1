"""The statements of the filter language, as they are parsed. docs/reference/rules.md is their reference."""

from dataclasses import dataclass
from pathlib import Path

from waves import summaries
from waves.errors import InputError
from waves.query.algebra import Query
from waves.query.streams import Periodic, Uniform


@dataclass(frozen=True)
class Word:
    """Some text, and where it stands."""

    text: str
    file: Path
    line: int | None = None
    column: int | None = None

    @property
    def key(self) -> str:
        """As a name, it is the same in any case, and with _ for -."""
        return self.text.lower().replace("_", "-")

    def error(self, cause: str) -> InputError:
        return InputError(cause, self.file, self.line, self.column)


@dataclass(frozen=True)
class Statement:
    name: Word
    text: str

    @property
    def inputs(self) -> tuple[Word, ...]:
        return ()


@dataclass(frozen=True)
class Reader(Statement):
    """One that has a single input."""

    input: Word

    @property
    def inputs(self) -> tuple[Word, ...]:
        return (self.input,)


@dataclass(frozen=True)
class Source(Reader):
    sensors: tuple[Word, ...] = ()
    sectors: tuple[Word, ...] = ()
    customers: bool = False


@dataclass(frozen=True)
class Sampler(Reader):
    method: Uniform | Periodic | summaries.Reservoir | summaries.Chain


@dataclass(frozen=True)
class Summary(Reader):
    method: summaries.Buckets


@dataclass(frozen=True)
class Clusters(Reader):
    method: summaries.Clusters


@dataclass(frozen=True)
class Detector(Reader):
    method: str
    gate: Word | None
    """The detector of faults whose doubts hide a sector's hours from this one."""

    @property
    def inputs(self) -> tuple[Word, ...]:
        return (self.input, self.gate) if self.gate else (self.input,)


@dataclass(frozen=True)
class Output(Reader):
    file: Word


@dataclass(frozen=True)
class Feedback(Reader):
    reason: str
    readmit_after: int


@dataclass(frozen=True)
class Disable(Statement):
    pass


@dataclass(frozen=True)
class QueryFile(Statement):
    path: Word


@dataclass(frozen=True)
class Sparql(Statement):
    """A query file once it is read. `text` is the file's."""

    file: Path
    query: Query
    streams: tuple[Word, ...]

    @property
    def inputs(self) -> tuple[Word, ...]:
        return self.streams


@dataclass(frozen=True)
class Limit:
    comparison: str
    number: Word
    unit: Word | None
    setting: Word | None
    """A sensor's own limit, which goes before the number."""


@dataclass(frozen=True)
class Figure:
    """`avg(pressure) over 15 min`, with its limit in an alert."""

    function: Word
    input: Word
    range: int
    step: int
    limit: Limit | None


@dataclass(frozen=True)
class Measure(Statement):
    figures: tuple[Figure, ...]
    per: Word | None
    hours: tuple[int, int] | None
    """In minutes since local midnight."""

    @property
    def inputs(self) -> tuple[Word, ...]:
        return tuple(figure.input for figure in self.figures)


@dataclass(frozen=True)
class Alert(Measure):
    kind: Word | None
