"""What an alert is called, in the report and in messages."""

from functools import cache

from waves.filters.definitions import built_in_definitions
from waves.language import Language
from waves.rdf.identifiers import Identifiers
from waves.results import Alert


def title_of(alert: Alert, say: Language) -> str:
    own = f"title_of_{alert.filter}"
    words = [say(own if own in say else alert.kind)]
    if alert.kind == "rule":
        words.append(alert.filter)
    elif alert.filter not in _built_in():
        words.append(f"({alert.filter})")
    words += [say(key, name=name) for key, name in (("at_sensor", alert.sensor), ("in_sector", alert.sector)) if name]
    return " ".join(words)


@cache
def _built_in() -> frozenset[str]:
    return frozenset(built_in_definitions(Identifiers("any")).statements)
