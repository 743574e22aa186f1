"""What `waves up` leaves under `var/servers/`: that it runs, on which ports, and under which prefix."""

import fcntl
import json
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from streaming.names import Names
from streaming.servers.ports import free_port, is_free
from waves.care.programs import up_mark
from waves.errors import WavesError
from waves.files import is_locked, replacing
from waves.site import Site

log = logging.getLogger(__name__)

_VERSION = 1
_LEFTOVERS_S = 60


class Addresses(NamedTuple):
    folder: str
    ports: dict[str, int]
    """By server."""
    prefix: str | None


_NONE = Addresses("", {}, None)


def servers_folder(site: Site) -> Path:
    return site.var / "servers"


def log_file(site: Site, name: str) -> Path:
    return site.var / "logs" / f"{name}.log"


@contextmanager
def claim(site: Site) -> Iterator[None]:
    """Be the site's only `waves up`. The system drops the claim if the process dies."""
    servers_folder(site).mkdir(parents=True, exist_ok=True)
    with up_mark(site).open("w") as lock:
        # `running_addresses` holds the lock for an instant.
        for _ in range(20):
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                time.sleep(0.05)
        else:
            raise WavesError(f"waves up is already running for {site.folder}. Use that one, or stop it first.")
        await_leftovers(site.var / "logs")
        yield


def running_addresses(site: Site) -> Addresses:
    """Empty unless `waves up` runs."""
    return _recorded(site) if is_locked(up_mark(site)) else _NONE


def settle_ports(site: Site, wanted: dict[str, int | None]) -> dict[str, int]:
    """Each server gets the port that is set, else the one that it had last time, else a free one."""
    folder, before, _ = _recorded(site)
    is_copy = folder != str(site.folder)
    ports = {name: port for name, port in wanted.items() if port}
    for name in wanted.keys() - ports.keys():
        port = before.get(name)
        # Sensors know the other ports, so these do not move, unless they are those of the site that was copied.
        may_move = name == "redis" or is_copy
        if not port or port in ports.values() or (may_move and not is_free(port)):
            port = free_port(*ports.values(), *before.values())
        ports[name] = port
    record = {"version": _VERSION, "site": str(site.folder), "ports": before | ports, "prefix": Names.of(site).prefix}
    with replacing(_record(site)) as draft:
        draft.write_text(json.dumps(record))
    return ports


def _recorded(site: Site) -> Addresses:
    try:
        record = json.loads(_record(site).read_bytes())
        if record["version"] == _VERSION and all(0 < port < 65_536 for port in record["ports"].values()):
            return Addresses(record["site"], record["ports"], record.get("prefix"))
    except FileNotFoundError:
        return _NONE
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    raise WavesError(f"{_record(site)} is damaged, or from a later WAVES. Delete it, and ports will be chosen anew.")


def await_leftovers(logs: Path) -> None:
    """The keepers of a `waves up` that was killed are stopping their programs. Each holds a lock until it is done."""
    deadline = time.monotonic() + _LEFTOVERS_S
    for lock in filter(is_locked, logs.glob("*.lock")):
        log.info("Waiting for the last run's %s to end.", lock.stem)
        while is_locked(lock):
            if time.monotonic() > deadline:
                raise WavesError(f"the last run's {lock.stem} does not end. Stop the process that has {lock} open.")
            time.sleep(0.1)


def _record(site: Site) -> Path:
    return servers_folder(site) / "ports.json"
