"""Signs of life. A lock dies with its process. A process id would mislead after a reboot, or in another container."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager

from waves.files import is_locked, unique_name
from waves.site import Site


@contextmanager
def sign_of_life(site: Site) -> Iterator[str]:
    path = site.var / "running" / unique_name()
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        try:
            yield path.name
        finally:
            path.unlink(missing_ok=True)


def is_alive(site: Site, sign: str) -> bool:
    return is_locked(site.var / "running" / sign)
