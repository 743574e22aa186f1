"""The adapter (WAVES §4.1): writes a stream of rows in the formats that other programs read."""

from waves.adapter.tables import FORMS, write_table

__all__ = ["FORMS", "write_table"]
