"""The two stored formats: the bucket's commit, and what a working copy remembers of it."""

import json
import re
from pathlib import Path, PurePosixPath
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel

from waves.bucket.client import Bucket
from waves.errors import NewerFormat, WavesError
from waves.files import replacing
from waves.site import Site
from waves.site.layout import BUCKET_RECORD

COMMIT, FILES, SLICES = "lake.json", "files", "replays"
_FORMAT = 1
_KEY = re.compile(rf"{FILES}/(?:.+/)?(\d+)-[0-9a-f]{{16}}-[^/]+")


def _inside_the_lake(name: str) -> str:
    if not name or any(part in ("", ".", "..") for part in name.split("/")):
        raise ValueError("not a path in the lake")
    return name


class Stored(BaseModel, frozen=True):
    key: str
    sha256: str
    size: int

    @classmethod
    def of(cls, name: str, generation: int, sha256: str, size: int) -> Self:
        """No key is ever given other bytes, nor named again once a commit has dropped it."""
        path = PurePosixPath(FILES, name)
        return cls(key=str(path.with_name(f"{generation}-{sha256[:16]}-{path.name}")), sha256=sha256, size=size)


def generation_of(key: str) -> int:
    """Zero for an object that WAVES did not write."""
    return int(found[1]) if (found := _KEY.fullmatch(key)) else 0


class Commit(BaseModel):
    """`lake.json`. An object counts only when this names it."""

    format: int = _FORMAT
    id: str
    generation: int
    site: str
    machine: str
    made_at: int
    files: dict[Annotated[str, AfterValidator(_inside_the_lake)], Stored]
    tag: str | None = None
    """The server's, which is not stored."""

    @classmethod
    def read(cls, bucket: Bucket) -> Self | None:
        if not (found := bucket.read(COMMIT)):
            return None
        place = f"{bucket.storage.url}/{COMMIT}"
        try:
            _require_format(found[0], place)
            return cls.model_validate_json(found[0]).model_copy(update={"tag": found[1]})
        except ValueError:
            remedy = "Correct [lake] url, or delete that object and run waves lake sync --keep here."
            raise WavesError(f"{place} is damaged, or is not WAVES's. {remedy}") from None

    def replace(self, bucket: Bucket, last: "Commit | None") -> bool:
        """False if another has replaced `last` first."""
        if bucket.swap(COMMIT, self.model_dump_json(exclude={"tag"}).encode(), last.tag if last else None):
            return True
        # A request whose answer was lost is sent again, and then fails against itself.
        return bool((now := Commit.read(bucket)) and now.id == self.id)


class Seen(BaseModel):
    stamp: tuple[int, ...]
    sha256: str


class Record(BaseModel):
    """`var/bucket.json`. A restore leaves it in place, so the bucket follows the restored lake."""

    format: int = _FORMAT
    url: str
    commits: list[str] = []
    """That on which the copy rests and, until it is known to have landed, the next."""
    files: dict[str, Seen] = {}
    """So that a file is read again only when its stamp changes."""
    is_behind: bool = False
    """From the start of a push until the bucket has deleted what that dropped."""
    is_partial: bool = False
    """While the copy is being brought from the bucket."""

    @classmethod
    def read(cls, site: Site, url: str) -> Self:
        """An empty one, if it is lost or is of another bucket."""
        try:
            _require_format(text := (site.var / BUCKET_RECORD).read_bytes(), site.var / BUCKET_RECORD)
            record = cls.model_validate_json(text)
        except (FileNotFoundError, ValueError):
            return cls(url=url)
        return record if record.url == url else cls(url=url)

    def save(self, site: Site) -> None:
        with replacing(site.var / BUCKET_RECORD) as draft:
            draft.write_text(self.model_dump_json(), encoding="utf-8")


def _require_format(text: bytes, place: str | Path) -> None:
    fields = json.loads(text)
    if isinstance(fields, dict) and isinstance(found := fields.get("format"), int) and found > _FORMAT:
        raise NewerFormat(place, found)
