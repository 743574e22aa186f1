"""Parses the filter language, one statement at a time, so that a mistake in one leaves the others standing."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from waves import summaries
from waves.errors import InputError
from waves.filters.language.statements import (
    Alert,
    Clusters,
    Detector,
    Disable,
    Feedback,
    Figure,
    Limit,
    Measure,
    Output,
    QueryFile,
    Sampler,
    Source,
    Statement,
    Summary,
    Word,
)
from waves.filters.language.words import Words, split_statements
from waves.query.streams import READINGS, Periodic, Uniform
from waves.query.syntax.limits import MAX_RATIO
from waves.query.windows import MAX_RANGE
from waves.rdf.vocabulary import QUDT_UNITS
from waves.text import did_you_mean
from waves.timeline import DAY, MINUTE

MAX_CHARACTERS = 200_000
MAX_STATEMENTS = 500
FUNCTIONS = ("avg", "min", "max", "sum", "count", "range")
_COMPARISONS = {"<": "<", "<=": "<=", "≤": "<=", ">": ">", ">=": ">=", "≥": ">=", "=": "=", "==": "=", "!=": "!="}
_OUTPUT_FORMATS = ("csv", "tsv", "xlsx", "json", "jsonl", "xml", "parquet", "nq")
_CLUSTERS_OVER = 28 * DAY
_SPARQL = ("prefix", "base", "register", "select", "ask", "construct", "describe")
_AFTER_A_LIMIT = ("and", "or", "per", "between", "every", "over")


def parse_statements(text: str, file: Path) -> Iterator[Statement | tuple[str, InputError]]:
    """Each statement, or else its name, as far as it has one, and what is wrong with it."""
    statements = list(split_statements(text[: MAX_CHARACTERS + 1], file, set(_PARSERS)))
    if len(text) > MAX_CHARACTERS or len(statements) > MAX_STATEMENTS:
        limits = f"{MAX_STATEMENTS} statements or {MAX_CHARACTERS:,} characters"
        yield file.name, InputError(f"it has more than {limits}. One rule can watch many sensors.", file)
        return
    for found in statements:
        words, label = Words(found), f"{file.name}:{found[0].line}"
        try:
            # With its keyword mistyped, it is still the statement of that name, and what that has done must stand.
            if len(found) > 1 and did_you_mean(found[0].key, _PARSERS):
                label = _as_alert(found[1]).key
            keyword = words.expect(*_PARSERS).key
            name = _as_alert(words.name("a name")) if keyword == "alert" else words.name("a name")
            label = name.key
            statement = _PARSERS[keyword](name, words)
            words.end()
            yield statement
        except InputError as error:
            yield label, error


def is_statements(text: str) -> bool:
    """Anything is, that does not begin as a query does."""
    first = next(split_statements(text, Path(), set(_PARSERS)), None)
    return first is None or not first[0].key.startswith(_SPARQL)


def _as_alert(name: Word) -> Word:
    """`alert pressure when…` cannot have the name of the stream that it reads."""
    return replace(name, text=f"{name.key}-alert") if name.key in (READINGS, *QUDT_UNITS) else name


def _source(name: Word, words: Words) -> Source:
    words.expect("=")
    source = Source(name, words.text, words.name("a measure such as flow"))
    if words.accept("in"):
        words.expect("sector", "sectors")
        return replace(source, sectors=words.tags("a sector"))
    if not words.accept("of"):
        return source
    return (
        replace(source, customers=True)
        if words.accept("customers")
        else replace(source, sensors=words.tags("a sensor"))
    )


def _sampler(name: Word, words: Words) -> Sampler:
    words.expect("=")
    if words.accept("first"):
        words.expect("of")
        source = words.name("a source")
        words.expect("every")
        return Sampler(name, words.text, source, Periodic(_length(words)))
    if kind := words.accept("reservoir", "chain"):
        return _windowed_sampler(name, kind, words)
    share = words.number("a share such as 10%")
    if not 0 < float(share.text) <= 100:
        raise share.error("a share is above 0% and at most 100%.")
    words.expect("%")
    words.expect("of")
    source = words.name("a source")
    return Sampler(name, words.text, source, Uniform(float(share.text) / 100, _seed(words)))


def _windowed_sampler(name: Word, kind: Word, words: Words) -> Sampler:
    size, _ = words.whole("a number of readings")
    words.expect("of")
    source, over, last = words.name("a source"), DAY, None
    if kind.key == "chain":
        words.expect("over")
        if words.counts("reading", "readings"):
            last, _ = words.whole("a whole number")
            words.expect("reading", "readings")
        if last is None or words.accept("within"):
            over = _length(words)
    words.expect("every")
    every, seed = _length(words), _seed(words)
    with _blaming(kind):
        if kind.key == "chain":
            return Sampler(name, words.text, source, summaries.Chain(size, every, over, last, seed))
        return Sampler(name, words.text, source, summaries.Reservoir(size, every, seed))


def _summary(name: Word, words: Words) -> Summary:
    words.expect("=")
    source = words.name("a source")
    words.expect("every")
    return Summary(name, words.text, source, summaries.Buckets(_length(words)))


def _clusters(name: Word, words: Words) -> Clusters:
    words.expect("=")
    source, method = words.name("an hourly summary or query"), summaries.Clusters(over=_CLUSTERS_OVER)
    if words.accept("into"):
        count, word = words.whole("a number of clusters")
        with _blaming(word):
            method = replace(method, count=count)
    if words.accept("over"):
        over, word = words.duration()
        with _blaming(word):
            method = replace(method, over=over)
    return Clusters(name, words.text, source, replace(method, seed=_seed(words)))


def _seed(words: Words) -> int:
    return words.whole("a whole number")[0] if words.accept("seed") else 0


@contextmanager
def _blaming(word: Word) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise word.error(error.cause) from None


def _query(name: Word, words: Words) -> QueryFile | Measure:
    if words.expect("=", "from").key == "from":
        return QueryFile(name, words.text, words.string("a file's name"))
    return Measure(name, words.text, (_figure(words, limited=False),), *_scope(words))


def _alert(name: Word, words: Words) -> Alert:
    kind = words.name("a kind of alert") if words.accept("as") else None
    words.expect("when")
    figures = [_figure(words, limited=True)]
    while words.accept("and"):
        figures.append(_figure(words, limited=True))
    if (word := words.peek()) and word.key == "or":
        raise word.error('an alert cannot have "or". Write one alert for each condition.')
    return Alert(name, words.text, tuple(figures), *_scope(words), kind)


def _figure(words: Words, limited: bool) -> Figure:
    mean = words.peek()
    function = (
        replace(words.take(""), text="avg") if mean and mean.key in ("mean", "average") else words.expect(*FUNCTIONS)
    )
    words.expect("(")
    source = words.name("a source")
    words.expect(")")
    words.expect("over")
    length = _length(words)
    step = _length(words) if (every := words.accept("every")) else length
    if every and length > MAX_RATIO * step:
        raise every.error(f"the window is more than {MAX_RATIO:,} times its step. Lengthen the step.")
    return Figure(function, source, length, step, _limit(words) if limited else None)


def _limit(words: Words) -> Limit:
    comparison = words.take("a comparison such as < or >=", "|".join(_COMPARISONS))
    if setting := words.accept("min_bar", "max_bar"):
        words.expect("else")
    number = words.number("a number")
    unit = words.take("a unit") if (word := words.peek()) and word.key not in _AFTER_A_LIMIT else None
    return Limit(_COMPARISONS[comparison.text], number, unit, setting)


def _scope(words: Words) -> tuple[Word | None, tuple[int, int] | None]:
    per = hours = None
    while word := words.accept(*(() if per else ("per",)), *(() if hours else ("between",))):
        if word.key == "per":
            per = words.expect("sensor", "sector")
        else:
            since = _minute_of_day(words)
            words.expect("and")
            hours = since, _minute_of_day(words)
    return per, hours


def _minute_of_day(words: Words) -> int:
    hour, minute = words.take("an hour such as 02:00", r"([01]?[0-9]|2[0-3]):[0-5][0-9]|24:00").text.split(":")
    return 60 * int(hour) + int(minute)


def _length(words: Words) -> int:
    length, word = words.duration()
    if not MINUTE <= length <= MAX_RANGE:
        raise word.error("a duration here is from 1 min to 31 d.")
    return length


def _detector(name: Word, words: Words) -> Detector:
    words.expect("=")
    method = words.expect("losses", "faults", "customer-leaks").key
    words.expect("on")
    source = words.name("a query")
    gate = words.name("a detector of faults") if method == "losses" and words.accept("unless") else None
    return Detector(name, words.text, source, method, gate)


def _output(name: Word, words: Words) -> Output:
    words.expect("=")
    source = _as_alert(words.name("a query or an alert"))
    words.expect("to")
    file = words.string("a file's name")
    if not re.fullmatch(rf"\w[\w .-]{{0,50}}\.({'|'.join(_OUTPUT_FORMATS)})", file.text):
        endings = ", ".join(f".{each}" for each in _OUTPUT_FORMATS)
        raise file.error(f'name a short file without a folder, such as "hourly.csv". It ends in one of {endings}.')
    return Output(name, words.text, source, file)


def _feedback(name: Word, words: Words) -> Feedback:
    words.expect("=")
    words.expect("exclude")
    words.accept("sensor", "sensors")
    words.expect("when")
    alert = _as_alert(words.name("an alert"))
    reason = words.string("a reason").text if words.accept("because") else alert.key
    wait = _length(words) if words.accept("readmit") and words.expect("after") else DAY
    return Feedback(name, words.text, alert, reason, wait)


_PARSERS: dict[str, Callable[[Word, Words], Statement]] = {
    "source": _source,
    "sampler": _sampler,
    "summary": _summary,
    "clusters": _clusters,
    "query": _query,
    "alert": _alert,
    "detector": _detector,
    "output": _output,
    "feedback": _feedback,
    "disable": lambda name, words: Disable(name, words.text),
}
