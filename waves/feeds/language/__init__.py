"""The RoSeS language (§2.1): scripts become statements, whose streams are in the algebra."""

from waves.feeds.language.parse import parse_script
from waves.feeds.language.printing import quoted, show_period, show_predicate, show_window

__all__ = ["parse_script", "quoted", "show_period", "show_predicate", "show_window"]
