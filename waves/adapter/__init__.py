"""The adapter and the converter (WAVES §4.1): rows in the formats that other programs read, and readings as RDF."""

from waves.adapter.converter import write_observations
from waves.adapter.tables import FORMS, column_of, write_table
from waves.adapter.terms import plain_column

__all__ = ["FORMS", "column_of", "plain_column", "write_observations", "write_table"]
