"""Writes parts of the algebra as a script would, for drawings of the graph and for generated statements."""

from waves.feeds.algebra import And, Date, Field, Keywords, Not, Operand, Or, Predicate, Window
from waves.feeds.language.words import UNITS
from waves.timeline import DAY, moment


def quoted(text: str) -> str:
    """A literal that holds this text, on one line, whatever is in it."""
    return '"' + " ".join(text.splitlines()).replace("\\", "\\\\").replace('"', '\\"') + '"'


def show_predicate(predicate: Predicate) -> str:
    match predicate:
        case Not():
            return f"NOT({show_predicate(predicate.term)})"
        case And():
            return " AND ".join(map(_grouped, predicate.terms))
        case Or():
            return " OR ".join(map(_grouped, predicate.terms))
    return f"{_operand(predicate.left)} {predicate.operator.upper()} {_operand(predicate.right)}"


def show_window(window: Window) -> str:
    return f"LAST {show_period(window.duration)}" if window.duration else f"LAST {window.count} ITEMS"


def show_period(length: int) -> str:
    unit, size = next((unit, size) for unit, size in UNITS.items() if length % size == 0 and unit != "MONTHS")
    return f"{length // size} {unit if length > size else unit[:-1]}"


def _grouped(term: Predicate) -> str:
    return f"({show_predicate(term)})" if isinstance(term, And | Or) else show_predicate(term)


def _operand(operand: Operand) -> str:
    match operand:
        case Field():
            return "WINDOW." * operand.of_window + operand.name.upper()
        case Keywords(Field("item", of_window)):
            return "WINDOW." * of_window + "KEYWORDS"
        case Keywords():
            return f"KEYWORDS({_operand(operand.of)})"
        case Date():
            start = moment(operand.start)
            return quoted((start.date() if operand.end - operand.start == DAY else start).isoformat())
    return quoted(operand.value)
