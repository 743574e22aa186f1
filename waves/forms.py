"""The form of a table in a file: what the reader found, and what the adapter needs to write it back."""

from dataclasses import dataclass
from typing import Literal

Format = Literal["csv", "xlsx", "json", "jsonl", "xml", "parquet"]


@dataclass(frozen=True)
class Form:
    """Only CSV has a separator, a decimal mark and an encoding of its own choosing."""

    format: Format = "csv"
    separator: str = ","
    decimal_mark: str = "."
    encoding: str = "utf-8"
