"""Continuous queries: text is parsed to one algebra, and compiled to SQL or else run in Oxigraph, window by window."""

from waves.query.backend import Backend, Tables
from waves.query.passes.context import Environment
from waves.query.plan import Plan, plan_query
from waves.query.sql.dialects import DUCKDB, SPARK, Dialect
from waves.query.streams import Stream
from waves.query.syntax.parse import parse_query

__all__ = [
    "DUCKDB",
    "SPARK",
    "Backend",
    "Dialect",
    "Environment",
    "Plan",
    "Stream",
    "Tables",
    "parse_query",
    "plan_query",
]
