"""A chart, as `static/chart.js` draws it. Times are seconds since 1970."""

from typing import Literal

from pydantic import BaseModel


class Line(BaseModel):
    label: str
    role: Literal["measured", "reference", "limit", "other"]
    values: list[float | None]
    """One for each of the chart's times. A gap is null."""


class Band(BaseModel):
    label: str
    role: Literal["alert", "work", "excluded"]
    start: float
    end: float


class Chart(BaseModel):
    unit: str
    timezone: str
    times: list[float]
    lines: list[Line]
    bands: list[Band] = []
    is_thinned: bool = False
    """Whether asking for a shorter period, with `since` and `until`, gives more detail."""
