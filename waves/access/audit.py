"""Who changed what, and when, in `var/audit.sqlite`. Nothing is ever taken out of it."""

import json
import re
from collections.abc import Mapping
from dataclasses import astuple, dataclass, field

from waves import clock
from waves.access.storage import open_private
from waves.site import Site
from waves.timeline import Instant

_SECRET = re.compile("password|secret", re.I)
_LONGEST = 2_000


@dataclass(frozen=True)
class Change:
    author: str
    via: str
    address: str | None
    action: str
    subject: str | None = None
    detail: str | None = None
    is_personal: bool = False
    """The subject and the detail may name a customer."""
    made_at: Instant = field(default_factory=clock.now)


def detail_of(fields: Mapping[str, object]) -> str | None:
    """What was asked for, without its secrets."""
    told = {name: value for name, value in fields.items() if value is not None and not _SECRET.search(name)}
    return json.dumps(told, ensure_ascii=False) if told else None


def record(site: Site, change: Change) -> None:
    with open_private(site, "audit") as db:
        db.execute(
            "INSERT INTO changes (author, via, address, action, subject, detail, is_personal, made_at) "
            "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            [_storable(value) if isinstance(value, str) else value for value in astuple(change)],
        )


def list_changes(site: Site, count: int, before: int | None = None, author: str | None = None) -> dict[int, Change]:
    """By id, the latest first."""
    conditions = ["TRUE", *(["id < :before"] if before else []), *(["author = :author"] if author else [])]
    with open_private(site, "audit") as db:
        rows = db.execute(
            f"SELECT * FROM changes WHERE {' AND '.join(conditions)} ORDER BY id DESC LIMIT :count",
            {"before": before, "author": author, "count": count},
        )
        return {row.pop("id"): Change(**row) for row in map(dict, rows)}


def _storable(text: str) -> str:
    text = text.encode(errors="replace").decode()
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}…"
