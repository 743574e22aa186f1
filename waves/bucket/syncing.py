"""Decides which way files go between the working copy and the bucket. Where both have changed, the user does."""

import logging
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from waves.bucket.client import Bucket, BucketFailure
from waves.bucket.records import COMMIT, FILES, Commit, Record, generation_of
from waves.bucket.transfer import Transfer
from waves.bucket.working_copy import (
    CATALOG,
    DATABASES,
    MANIFEST,
    Named,
    data_files,
    has_history,
    is_blank,
    stamps,
)
from waves.errors import InputError, WavesError
from waves.site import Site
from waves.site.lake import Storage

log = logging.getLogger(__name__)

Side = Literal["here", "bucket"]
_CHOOSE = "Run waves lake sync with --keep bucket to take its lake, or with --keep here to replace it."


class Overtaken(WavesError):
    """Another copy of the lake has written the bucket."""


@contextmanager
def following_bucket(site: Site) -> Iterator[None]:
    """For whoever holds the lake. A bucket that is away stops only a machine that has no working copy."""
    if not (storage := site.settings.lake) or site.elsewhere:
        yield
        return
    pair = Pair(site, storage)
    try:
        pair.meet()
    except BucketFailure:
        if pair.lacks_copy():
            raise
    yield
    if pair.has_changes():
        try:
            pair.push()
        except Overtaken:
            raise
        # The morning's report has yet to be sent.
        except (WavesError, OSError, sqlite3.Error) as error:
            log.warning(
                "The bucket is behind, and still has whatever was purged here: %s. "
                "Nothing is lost. The next run catches up, as does waves lake sync.",
                str(error).rstrip("."),
            )


def synchronise(site: Site, keep: Side | None = None) -> tuple[Commit, int]:
    """For whoever holds the lake. Return the bucket's commit, and how many damaged files here it has mended."""
    if not (storage := site.settings.lake):
        raise InputError('it names no bucket. Add [lake] with url = "s3://bucket/folder".', site.folder / "site.toml")
    pair, mended = Pair(site, storage), 0
    if keep == "bucket":
        pair.pull(_required(Commit.read(pair.bucket), storage))
    elif keep == "here":
        if pair.lacks_copy():
            raise InputError("it holds no whole lake to keep. Run waves lake sync with no option.", site.lake_folder)
        pair.push(by_force=True)
    else:
        mended = pair.mend(last) if (last := pair.meet()) else 0
        if not is_blank(site):
            pair.push()
    return _required(Commit.read(pair.bucket), storage), mended


def _required(commit: Commit | None, storage: Storage) -> Commit:
    if not commit:
        raise InputError(f"{storage.url} holds no lake yet. Check [lake] url, or start with waves run.")
    return commit


class Pair:
    """A working copy and its bucket."""

    def __init__(self, site: Site, storage: Storage) -> None:
        self.bucket, self.record = Bucket(storage), Record.read(site, storage.url)
        self._site = site

    def lacks_copy(self) -> bool:
        return self.record.is_partial or is_blank(self._site)

    def has_changes(self) -> bool:
        found = stamps(self._site, *DATABASES, *data_files(self._site))
        changed = found != {name: each.stamp for name, each in self.record.files.items()}
        # A lake with nothing in it has nothing to say to another that has come meanwhile.
        return (self.record.is_behind or changed) and not is_blank(self._site)

    def last_commit(self) -> Commit | None:
        """Raises WavesError unless one of the two can safely follow the other."""
        last, url = Commit.read(self.bucket), self.record.url
        if not last:
            is_known = self.record.commits and not self.lacks_copy()
            if not is_known and any(generation_of(key) > 1 for key in self.bucket.sizes(FILES)):
                remedy = "Run waves lake sync --keep here on the machine that has the lake, or on a restored backup."
                raise WavesError(f"{url} has the files of a lake, but has lost its {COMMIT}. {remedy}")
        elif last.id in self.record.commits:
            had_history = any(name.startswith(("readings/", "results/")) for name in last.files)
            if had_history and not self.lacks_copy() and not has_history(self._site.lake_folder):
                manifest = self._site.lake_folder / MANIFEST
                raise WavesError(f"{manifest} is lost or damaged. Run waves lake sync --keep bucket.")
        elif last.site != self._site.name:
            raise WavesError(f'{url} holds the lake of "{last.site}". Give each site its own [lake] url. {_CHOOSE}')
        elif not self.lacks_copy():
            raise self._overtaken(last)
        return last

    def meet(self) -> Commit | None:
        """Fetch the working copy if it is missing."""
        last = self.last_commit()
        if last and self.lacks_copy():
            self.pull(last)
        elif self.record.is_partial:
            raise WavesError(
                f"{self.record.url} has lost the lake that was being read. Restore the site from a backup."
            )
        elif last and CATALOG in last.files and not (self._site.lake_folder / CATALOG).exists():
            with self._transfer() as transfer:
                transfer.mend(last, [CATALOG])
        return last

    def pull(self, commit: Commit) -> None:
        log.info("Bringing the lake from %s", self.record.url)
        with self._transfer() as transfer:
            transfer.pull(commit)

    def mend(self, commit: Commit) -> int:
        """A raw file that a purge has rewritten since the commit is not damaged, and must not come back."""
        lake = self._site.lake_folder
        named = Named(lake / MANIFEST, lake / CATALOG)
        names = [name for name, each in commit.files.items() if name in named and named.is_current(name, each.sha256)]
        with self._transfer() as transfer:
            return transfer.mend(commit, names)

    def push(self, by_force: bool = False) -> None:
        self.record.is_behind = True
        self.record.save(self._site)
        last = Commit.read(self.bucket) if by_force else self.last_commit()
        with self._transfer() as transfer:
            if not transfer.push(last):
                raise self._overtaken(Commit.read(self.bucket))

    def _overtaken(self, last: Commit | None) -> Overtaken:
        by = (
            f" by {last.machine} at {self._site.calendar.local(last.made_at).isoformat('T', 'seconds')}" if last else ""
        )
        return Overtaken(f"{self.record.url} was written{by}, from another copy of the lake than this. {_CHOOSE}")

    @contextmanager
    def _transfer(self) -> Iterator[Transfer]:
        scratch = self._site.var / "scratch" / "bucket"
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(parents=True)
        try:
            yield Transfer(self._site, self.bucket, self.record, scratch)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
