"""What the catalog holds. Section numbers are those of the MEDAL paper."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from waves.timeline import Instant

RAW = "raw"
"""The form of a version. Any other is a representation's."""
RAW_DESCRIPTION = "The bytes as they came."


@dataclass(frozen=True)
class Object:
    """A hypernode (§5.1). Its name reads like a path, such as `inbox/jan.csv` or `rules/night-flow`."""

    id: int
    name: str
    kind: str
    personal: bool
    created_at: Instant
    created_by: str
    revision: int


@dataclass(frozen=True)
class Node:
    """A version or a representation. `description` and `script` tell how it came from its parent."""

    id: int
    object: int
    version: int
    form: str
    parent: int | None
    sha256: str | None
    size: int | None
    media_type: str | None
    description: str | None
    script: str | None
    properties: Mapping[str, Any]
    created_at: Instant
    created_by: str
    purged_at: Instant | None


@dataclass(frozen=True)
class Content:
    """A file that is safe in the lake."""

    sha256: str
    size: int


@dataclass(frozen=True)
class Profile:
    """What a version's content is like (§4.1)."""

    media_type: str | None = None
    text: str = ""
    """What a search can find in it, and what similar content is judged on."""
    columns: Sequence[str] = ()
    preview: Mapping[str, Any] = field(default_factory=dict)
    attributes: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """They become the object's, such as its `format` and `structure`."""
    problem: str | None = None
    """Why it could not be parsed."""
