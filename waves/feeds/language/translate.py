"""From the parse tree to statements: one method for each rule of `roses.lark`."""

from typing import Any, cast

from lark import Token, Transformer, v_args
from lark.tree import Meta

from waves.feeds.algebra import (
    And,
    Collection,
    Comparison,
    Field,
    Filter,
    Keywords,
    Named,
    Not,
    Operand,
    Operator,
    Or,
    Position,
    Source,
    Text,
    Union,
    Window,
    subject,
)
from waves.feeds.language import words
from waves.feeds.language.scopes import Aliased, Draft, JoinClause, Placed, Scoped, assemble
from waves.feeds.language.statements import (
    CreateFeed,
    CreateSource,
    Drop,
    Options,
    Output,
    Statement,
    Subscribe,
    Unsubscribe,
)
from waves.feeds.language.words import mistake, position

_SYNONYMS = {"<>": "!=", "==": "="}
_EXAMPLES = {"file": "news.rss", "email": "duty@example.org", "webhook": "https://host/path", "sms": "+33600000000"}


@v_args(inline=True, meta=True)
class Translator(Transformer[Any, list[Statement]]):
    def __init__(self, script: str) -> None:
        super().__init__(visit_tokens=False)
        self._script = script

    def _written(self, meta: Meta) -> dict[str, Any]:
        return {"at": _start(meta), "text": self._script[meta.start_pos : meta.end_pos]}

    def start(self, _: Meta, *statements: Statement) -> list[Statement]:
        return list(statements)

    def create_feed(
        self,
        meta: Meta,
        materialised: Token | None,
        name: Token,
        returned: Draft,
        joins: tuple[JoinClause, ...],
        where: Draft,
        stylesheet: Token | None,
    ) -> CreateFeed:
        if stylesheet and not materialised:
            raise mistake("only a subscription or a MATERIALIZED FEED can APPLY a stylesheet.", stylesheet)
        stream = assemble(returned, joins, where)
        return CreateFeed(words.name(name), stream, bool(materialised), _stylesheet(stylesheet), **self._written(meta))

    def joins(self, _: Meta, *joins: JoinClause) -> tuple[JoinClause, ...]:
        return joins

    def join(self, meta: Meta, stream: Draft, number: Token, unit: Token, on: Draft) -> JoinClause:
        if length := words.meaning(unit, words.UNITS | {"ITEMS": 0}, "a unit"):
            return JoinClause(Window(stream, duration=words.period(number, length)), on, _start(meta))
        return JoinClause(Window(stream, count=words.amount(number, words.MOST_ITEMS)), on, _start(meta))

    def create_source(
        self, meta: Meta, name: Token, kind: Token | None, address: Token, options: Options | None
    ) -> CreateSource:
        wrapper = words.meaning(kind, words.SOURCES, "a kind of source") if kind else "feed"
        return CreateSource(
            words.name(name), wrapper, words.filled(address, "the address"), options or (), **self._written(meta)
        )

    def options(self, _: Meta, *options: tuple[str, str]) -> Options:
        return options

    def option(self, _: Meta, key: Token, value: Token) -> tuple[str, str]:
        return key.lower(), words.text(value)

    def subscribe(
        self, meta: Meta, name: Token, stylesheet: Token | None, output: Output, form: Token | None, every: int | None
    ) -> Subscribe:
        chosen = words.meaning(form, words.FORMATS, "a format") if form else None
        return Subscribe(words.name(name), output, chosen, _stylesheet(stylesheet), every, **self._written(meta))

    def output(self, _: Meta, word: Token, target: Token | None) -> Output:
        kind = words.meaning(word, words.OUTPUTS, "an output")
        if kind in _EXAMPLES and not target:
            raise mistake(f'{word} needs to know where, as in {word} "{_EXAMPLES[kind]}".', word)
        if kind == "reader" and target:
            raise mistake("READER takes no address: it keeps the items for the console and waves feeds read.", target)
        return Output(kind, words.filled(target, "the output's address") if target else None)

    def every(self, _: Meta, number: Token | None, unit: Token) -> int:
        return words.period(number, words.meaning(unit, words.UNITS, "a unit"))

    def unsubscribe(self, meta: Meta, name: Token, output: Output | None) -> Unsubscribe:
        return Unsubscribe(words.name(name), output, **self._written(meta))

    def drop_feed(self, meta: Meta, _: Token | None, name: Token) -> Drop:
        return Drop("feed", words.name(name), **self._written(meta))

    def drop_source(self, meta: Meta, name: Token) -> Drop:
        return Drop("source", words.name(name), **self._written(meta))

    def union(self, _: Meta, *inputs: Draft) -> Union:
        return Union(inputs)

    def source(self, _: Meta, address: Token) -> Source:
        return Source(words.filled(address, "the address"), position(address))

    def named(self, _: Meta, name: Token) -> Named:
        return Named(words.name(name), position(name))

    def collection(self, meta: Meta, query: Token) -> Collection:
        return Collection(words.filled(query, "the collection's search"), _start(meta))

    def aliased(self, _: Meta, stream: Draft, alias: Token) -> Aliased:
        return Aliased(stream, words.name(alias), position(alias))

    def inline(self, _: Meta, stream: Draft, predicate: Draft) -> Filter:
        return Filter(stream, predicate)

    def predicate(self, _: Meta, *terms: Draft) -> Or:
        return Or(terms)

    def conjunction(self, _: Meta, *terms: Draft) -> And:
        return And(terms)

    def negated(self, _: Meta, term: Draft) -> Not:
        return Not(term)

    def scoped(self, _: Meta, alias: Token, term: Draft) -> Scoped:
        return Scoped(term, words.name(alias), position(alias))

    def comparison(self, meta: Meta, left: Operand, word: Token, right: Operand) -> Draft:
        operator = cast(Operator, _SYNONYMS.get(word, word.split()[0].lower()))
        return Placed(_checked(Comparison(left, operator, right), position(word)), _start(meta))

    def denial(self, meta: Meta, left: Operand, word: Token, right: Operand) -> Not:
        return Not(self.comparison(meta, left, word, right))

    def keywords(self, meta: Meta, of: Field | Text | None) -> Keywords:
        if _is_date(of):
            raise mistake("a DATE has no keywords.", _start(meta))
        return Keywords(of or Field("item"))

    def window_keywords(self, _: Meta) -> Keywords:
        return Keywords(Field("item", of_window=True))

    def text(self, _: Meta, string: Token) -> Text:
        return Text(words.text(string))

    def field(self, _: Meta, word: Token) -> Field:
        return Field(words.meaning(word, words.FIELDS, "a field", " A text goes in quotes."))

    def window_field(self, _: Meta, word: Token) -> Field:
        return Field(words.meaning(word, words.FIELDS, "a field"), of_window=True)


def _start(meta: Meta) -> Position:
    return Position(meta.line, meta.column)


def _stylesheet(string: Token | None) -> str | None:
    return words.filled(string, "the stylesheet's name") if string else None


def _is_date(operand: Operand | None) -> bool:
    return isinstance(operand, Field) and operand.name == "date"


def _checked(comparison: Comparison, at: Position) -> Comparison:
    """With a text beside DATE read as a date."""
    sides, is_fuzzy = (comparison.left, comparison.right), comparison.operator in ("contains", "similar")
    if not any(isinstance(subject(each), Field) for each in sides):
        raise mistake("this compares two texts. One side must be a field, such as TITLE.", at)
    if any(isinstance(each, Keywords) for each in sides) and not is_fuzzy:
        raise mistake("KEYWORDS goes with CONTAINS or SIMILAR.", at)
    if is_fuzzy and any(isinstance(each, Text) and not each.value.strip() for each in sides):
        raise mistake(f"{comparison.operator.upper()} needs a text that is not empty.", at)
    if not any(map(_is_date, sides)):
        return comparison
    if is_fuzzy or not all(_is_date(each) or isinstance(each, Text) for each in sides):
        raise mistake('DATE is compared with a date, as in DATE >= "2010-05-29".', at)
    left, right = (words.moment(each.value, at) if isinstance(each, Text) else each for each in sides)
    return Comparison(left, comparison.operator, right)
