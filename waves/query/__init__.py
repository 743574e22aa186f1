"""Continuous queries: RSP-QL text is parsed, rewritten by a few passes, and written as SQL for each back end."""

from waves.query.compile import CompiledQuery, compile_query
from waves.query.dialects import DUCKDB, SPARK, Dialect
from waves.query.parse import parse_query
from waves.query.streams import Stream

__all__ = ["DUCKDB", "SPARK", "CompiledQuery", "Dialect", "Stream", "compile_query", "parse_query"]
