"""Who created, read or changed what, and when."""

from pydantic import BaseModel, Field

from waves.catalog import Catalog
from waves.catalog.usage import events
from waves.console.lake.shown import Moment, Shown
from waves.lineage.entries import Reader


class LogFilters(BaseModel):
    name: str = Field(default="", max_length=2000, description="Only about this object.")
    author: str = Field(default="", max_length=200)
    action: str = Field(default="", max_length=40)
    before: int | None = Field(default=None, ge=0, le=2**62, description="The `older` of the page before.")


class LakeEvent(Shown):
    at: Moment
    author: str
    action: str
    name: str | None
    reference: str | None
    detail: str | None


class LakeLog(Shown):
    events: list[LakeEvent]
    older: int | None


def log_of(catalog: Catalog, asked: LogFilters, personal: bool, limit: int = 50) -> LakeLog:
    about = catalog.object(Reader(catalog, personal).find(asked.name).object) if asked.name else None
    author, action = asked.author or None, asked.action or None
    found = events(catalog, about, author=author, action=action, before=asked.before, limit=limit, personal=personal)
    return LakeLog.of(catalog, found)
