"""Who has the embedded store: `waves serve` while it runs, and otherwise each command in its turn.

Two locks decide it, which the system releases when their process dies. The owner holds `owner.lock` for life. That
lock is taken or tested only during a turn, so a test never makes a new owner think that there is another.
"""

import json
import logging
import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from waves.access.address import console_url
from waves.errors import WavesError
from waves.files import replacing
from waves.site import Site

log = logging.getLogger(__name__)

_FORMAT = 1


@dataclass(frozen=True)
class Owner:
    url: str
    token: str = field(default_factory=secrets.token_urlsafe, repr=False)
    pid: int = field(default_factory=os.getpid)


@contextmanager
def turn(site: Site) -> Iterator[None]:
    """Keep other commands, and the owner, from the alerts' graph. A thread may take a turn within its own."""
    site.var.mkdir(parents=True, exist_ok=True)
    lock = FileLock(site.var / "triplestore.lock", is_singleton=True)
    try:
        lock.acquire(timeout=2, poll_interval=0.01)
    except Timeout:
        log.info("Waiting for another command on this site to end")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def find_owner(site: Site) -> Owner | None:
    """The address that a dead owner has left is never used: its port may be another program's by now."""
    file = site.var / "owner.json"
    with turn(site):
        if not is_held(site.var / "owner.lock"):
            file.unlink(missing_ok=True)
            return None
        try:
            said = json.loads(file.read_bytes())
            if said["format"] == _FORMAT:
                return Owner(said["url"], said["token"], said["pid"])
            cause = "is from another version of WAVES. Restart waves serve"
        except PermissionError:
            cause = "is for its user alone. Run the command as that user"
        except (OSError, ValueError, LookupError, TypeError):
            cause = "is missing or damaged. Restart waves serve"
    raise WavesError(f"waves serve has the triplestore, and {file} {cause}.")


def refuse_second_owner(site: Site) -> None:
    if other := find_owner(site):
        raise WavesError(
            f"this site is already served at {console_url(site)}, by process {other.pid}. Use that, or stop it."
        )


@contextmanager
def owning(site: Site, owner: Owner) -> Iterator[None]:
    """Wait for the command that has the store, if any. Later ones come to `owner.url` until the block ends."""
    file = site.var / "owner.json"
    with ExitStack() as held:
        with turn(site):
            refuse_second_owner(site)
            held.callback(_forget, file, owner)
            held.enter_context(FileLock(site.var / "owner.lock"))
            with replacing(file) as draft:
                draft.touch(0o600)
                draft.write_text(json.dumps({"format": _FORMAT, **asdict(owner)}))
        yield


def _forget(file: Path, owner: Owner) -> None:
    """Without waiting for a turn: a command that has one removes the address itself, and a new owner replaces it."""
    with suppress(OSError), FileLock(file.with_name("triplestore.lock"), timeout=0):
        if owner.token in file.read_text():
            file.unlink()


def is_held(path: Path) -> bool:
    try:
        with FileLock(path, timeout=0):
            return False
    except Timeout:
        return True
