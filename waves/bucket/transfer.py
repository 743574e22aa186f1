"""Makes the bucket hold what the working copy does, or the reverse. Either can be cut short, and done again."""

import logging
import shutil
import socket
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from waves import clock
from waves.bucket.client import Bucket, BucketFailure
from waves.bucket.records import FILES, SLICES, Commit, Record, Seen, Stored, generation_of
from waves.bucket.working_copy import (
    CATALOG,
    DATABASES,
    MANIFEST,
    Named,
    copy_database,
    data_files,
    make_result_folders,
    stamps,
)
from waves.errors import WavesError
from waves.files import flush_entries, sha256_of, unique_name
from waves.progress import progress
from waves.site import Site

log = logging.getLogger(__name__)

_THREADS = 4


class Transfer:
    """For whoever holds the lake. `scratch` is an empty folder."""

    def __init__(self, site: Site, bucket: Bucket, record: Record, scratch: Path) -> None:
        self._site, self._bucket, self._record, self._scratch = site, bucket, record, scratch
        self._lake = site.lake_folder

    def push(self, last: Commit | None) -> bool:
        """Upload, commit, and then delete. False, with the bucket's lake unchanged, if `last` is no longer the last."""
        record, generation = self._record, last.generation + 1 if last else 1
        ours = last.files if last and last.id in record.commits else {}
        # Whoever uploaded one of these began from `last` or before it, and so cannot commit after this push.
        listed = self._bucket.sizes(FILES)
        leftovers = [*filter(generation_of, listed), *self._bucket.sizes(SLICES)]
        # The databases come first, since a file is on disk before they name it.
        seen = self._snapshot() | self._hashes(data_files(self._site))
        files = self._files_of(seen, ours, generation, listed)
        new = [name for name, each in files.items() if name in seen and listed.get(each.key) != each.size]
        new = [name for name in new if files[name].sha256 == seen[name].sha256]
        _each(f"Writing to {record.url}", new, lambda name: self._bucket.upload(self._source(name), files[name].key))

        commit = Commit(
            id=unique_name(),
            generation=generation,
            site=self._site.name,
            machine=socket.gethostname(),
            made_at=clock.now(),
            files=files,
        )
        record.commits = [*([last.id] if last and ours else []), commit.id]
        record.save(self._site)
        if not commit.replace(self._bucket, last):
            return False
        record.commits, record.files = [commit.id], seen
        self._bucket.delete(set(leftovers) - {each.key for each in files.values()})
        record.is_behind = False
        record.save(self._site)
        return True

    def pull(self, commit: Commit) -> None:
        """Whatever the working copy has besides is deleted."""
        record = self._record
        record.is_partial = True
        record.save(self._site)
        self.mend(commit, commit.files.keys() - DATABASES)
        for name in (CATALOG, MANIFEST):
            self._fetch_database(name, commit.files.get(name))
        for name in set(data_files(self._site)) - commit.files.keys():
            (self._lake / name).unlink()
            record.files.pop(name, None)
        make_result_folders(self._lake)
        for name, stamp in stamps(self._site, *commit.files.keys() & DATABASES).items():
            record.files[name] = Seen(stamp=stamp, sha256=commit.files[name].sha256)
        record.commits, record.is_partial, record.is_behind = [commit.id], False, False
        record.save(self._site)

    def mend(self, commit: Commit, names: Collection[str]) -> int:
        """Read each of these files, and fetch those that differ from the commit's. Return how many did."""
        fetched = []

        def check(name: str) -> None:
            stored, file = commit.files[name], self._lake / name
            if not file.is_file() or sha256_of(file) != stored.sha256:
                self._fetch(stored, file)
                fetched.append(name)
            self._record.files[name] = Seen(stamp=stamps(self._site, name)[name], sha256=stored.sha256)

        _each(f"Reading {self._record.url}", names, check)
        return len(fetched)

    def _snapshot(self) -> dict[str, Seen]:
        seen = {}
        for name, stamp in stamps(self._site, *DATABASES).items():
            copy_database(self._lake / name, self._source(name))
            seen[name] = Seen(stamp=stamp, sha256=sha256_of(self._source(name)))
        return seen

    def _hashes(self, names: Iterable[str]) -> dict[str, Seen]:
        known = self._record.files
        return {
            name: known[name]
            if name in known and known[name].stamp == stamp
            else Seen(stamp=stamp, sha256=sha256_of(self._lake / name))
            for name, stamp in stamps(self._site, *names).items()
        }

    def _files_of(
        self, seen: dict[str, Seen], committed: dict[str, Stored], generation: int, listed: dict[str, int]
    ) -> dict[str, Stored]:
        """Damage to the working copy does not reach the bucket."""
        named, files = Named(*map(self._source, DATABASES)), {}
        damaged = [name for name in committed.keys() - seen.keys() if name in named]
        for name, each in seen.items():
            before = committed.get(name)
            if before and before.sha256 == each.sha256 and listed.get(before.key) == before.size:
                files[name] = before
            elif before and not named.is_sound(name, each.sha256, before.sha256):
                damaged.append(name)
            else:
                files[name] = Stored.of(name, generation, each.sha256, self._source(name).stat().st_size)
        if damaged:
            others = f", as are {len(damaged) - 1:,} more" * (len(damaged) > 1)
            log.warning("%s is lost or altered%s. Run waves lake sync.", self._lake / min(damaged), others)
        return files | {name: committed[name] for name in damaged if named.is_current(name, committed[name].sha256)}

    def _source(self, name: str) -> Path:
        return (self._scratch if name in DATABASES else self._lake) / name

    def _fetch(self, stored: Stored, file: Path) -> None:
        # A draft that a crash left in the lake would escape purges.
        draft = self._scratch / unique_name()
        self._bucket.download(stored.key, draft)
        if sha256_of(draft) != stored.sha256:
            raise BucketFailure(f"{self._record.url}/{stored.key} was altered. Restore the site from a backup.")
        if stored.key.startswith(f"{FILES}/raw/"):
            draft.chmod(0o440)
        flush_entries(draft)
        file.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(draft, file)
        flush_entries(file.parent)

    def _fetch_database(self, name: str, stored: Stored | None) -> None:
        copy, target = self._source(name), self._lake / name
        if not stored:
            target.unlink(missing_ok=True)
            return
        self._fetch(stored, copy)
        self._lake.mkdir(exist_ok=True)
        try:
            copy_database(copy, target)
        except WavesError:
            # SQLite does not write over what it cannot read.
            for remains in self._lake.glob(f"{name}*"):
                remains.unlink()
            copy_database(copy, target)


def _each(title: str, names: Collection[str], work: Callable[[str], None]) -> None:
    pool = ThreadPoolExecutor(_THREADS)
    try:
        with progress(title, len(names)) as advance:
            for done, _ in enumerate(pool.map(work, names), 1):
                advance(done)
    finally:
        pool.shutdown(cancel_futures=True)
