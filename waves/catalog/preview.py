"""What can be seen of a version without opening it (§4.1)."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, Field


class ColumnSummary(BaseModel):
    name: str
    type: Literal["integer", "number", "date", "time", "boolean", "text", "empty"]
    missing: int
    distinct: int
    least: int | float | str | None = None
    greatest: int | float | str | None = None
    mean: float | None = None
    common: list[str] | None = Field(default=None, description="The commonest values of a column of text.")


class TableSummary(BaseModel):
    name: str = Field(description="Empty where the file has only one.")
    rows: int
    has_more: bool = Field(description="The table is longer, and the figures are of its first `rows`.")
    bad_rows: int
    columns: list[ColumnSummary]
    first: list[list[str]] = Field(description="Its first rows.")


class SensorSummary(BaseModel):
    sensor: str
    unit: str
    readings: int
    first: str
    last: str
    least: float
    greatest: float
    mean: float


class Preview(BaseModel):
    facts: dict[str, Any] = Field(default_factory=dict, description="Such as pages, width, taken_at or pipes.")
    tables: list[TableSummary] = Field(default_factory=list)
    series: list[SensorSummary] = Field(default_factory=list, description="An export's, but for customers' meters.")
    words: list[tuple[str, int]] = Field(default_factory=list, description="The commonest, with their counts.")
    excerpt: str = ""
    has_thumbnail: bool = False
    relies_on: str | None = Field(
        default=None, description="A digest of what it was made from, if it was made on demand."
    )

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> "Preview":
        """The pipeline stores bare facts, and the deeper preview joins them under `content`."""
        preview = cls.model_validate(stored.get("content", {}))
        preview.facts = {key: value for key, value in stored.items() if key != "content"} | preview.facts
        return preview

    def stored(self) -> dict[str, Any]:
        return {"content": self.model_dump(exclude_defaults=True)}
