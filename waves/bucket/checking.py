"""Tells what is wrong with the lake's bucket. It changes nothing, and waits for no run."""

from collections.abc import Iterator

from waves.bucket.records import FILES
from waves.bucket.syncing import Pair
from waves.errors import WavesError
from waves.files import is_locked
from waves.site import Site
from waves.site.lake import Storage

_SYNC = "Run waves lake sync."


def bucket_faults(site: Site, storage: Storage) -> list[tuple[str, str]]:
    """Each problem and its remedy. They are looked for twice, in case a run was committing meanwhile."""
    return list(_faults(site, storage)) and list(_faults(site, storage))


def _faults(site: Site, storage: Storage) -> Iterator[tuple[str, str]]:
    try:
        pair = Pair(site, storage)
        last, sizes = pair.last_commit(), pair.bucket.sizes(FILES)
    except WavesError as error:
        problem, _, remedy = str(error).partition(". ")
        yield problem, remedy
        return
    if last and (lost := [each.key for each in last.files.values() if sizes.get(each.key) != each.size]):
        yield f"it has lost {min(lost)}" + f" and {len(lost) - 1:,} more" * (len(lost) > 1), _SYNC
    if is_locked(site.run_lock):
        return
    if pair.lacks_copy():
        if last:
            yield "its lake has not been brought to this machine", _SYNC
    elif not last:
        yield "it does not have the lake", _SYNC
    elif pair.record.is_behind:
        yield "it is behind this machine, and still has whatever was purged since", _SYNC
