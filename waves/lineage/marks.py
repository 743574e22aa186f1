"""Remembers how far the pipeline's records have been catalogued."""

import json
from dataclasses import dataclass
from typing import Any

from waves.catalog import Catalog


@dataclass(frozen=True)
class Marks:
    """Move a mark in the transaction that enters what it passes, and a crash neither loses nor repeats anything."""

    catalog: Catalog

    def get(self, name: str) -> Any:
        row = self.catalog.db.execute("SELECT value FROM pipeline_marks WHERE name = ?", (name,)).fetchone()
        return json.loads(row[0]) if row else None

    def set(self, name: str, value: Any) -> None:
        """The same value again writes nothing to disk."""
        if self.get(name) != json.loads(text := json.dumps(value)):
            self.catalog.db.execute("INSERT OR REPLACE INTO pipeline_marks VALUES (?, ?)", (name, text))

    def position(self, name: str, end: int) -> int:
        """In a record that only grows. One that ends before its mark was restored or replaced, and is read anew."""
        reached = self.get(name) or 0
        return reached if reached <= end else 0
