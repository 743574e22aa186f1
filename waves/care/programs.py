"""The programs of `waves up`, as the files beside their logs show them. It asks no server."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path
from typing import Literal

from waves import clock
from waves.access.address import console_url
from waves.care.airflow_home import Home
from waves.errors import WavesError
from waves.files import is_locked, replacing
from waves.site import Site
from waves.timeline import MINUTE, Instant

FAILING_SPAN = 10 * MINUTE
_FAILING_FROM = 3
_FAILURES_KEPT = 50
_VERSION = 1


@dataclass(frozen=True)
class Program:
    name: str
    state: Literal["running", "failing", "down"]
    """One that is `failing` has been started again three times or more in ten minutes."""
    address: str | None
    log: Path | None
    failures: int = 0
    """In the last ten minutes."""
    last_failure: str | None = None


def up_mark(site: Site) -> Path:
    """`waves up` writes it as it starts, keeps it locked while it runs, and leaves it behind."""
    return site.var / "servers" / "up.lock"


def is_up(site: Site) -> bool:
    return is_locked(up_mark(site))


def programs(site: Site) -> list[Program]:
    """Those that the running `waves up` has launched, and a console that was started by itself."""
    console = _console_address(site)
    found: list[Program] = []
    if is_up(site):
        addresses: Mapping[str, str | None] = {"console": console}
        with suppress(WavesError):
            addresses = {**addresses, **entry_points(group="waves.probes")["addresses"].load()(site)}
        found += _launched(site.var / "logs", "", _written_at(up_mark(site)), addresses)
        home = Home.of(site)
        if any(member.folder == str(site.folder) for member in home.members()):
            since = _written_at(home.folder / "runner.lock") if not site.settings.airflow.home else 0
            found += _launched(home.logs, "airflow-", since, {"airflow-api-server": home.url})
    if console and not any(each.name == "console" for each in found):
        found.append(Program("console", "running", console, None))
    return sorted(found, key=lambda each: (each.name != "console", each.name))


def record_failure(log: Path, cause: str) -> None:
    """For the supervisor, which a full disk must not stop."""
    record = {"version": _VERSION, "at": [*_failures(log)[0], clock.now()][-_FAILURES_KEPT:], "cause": cause}
    with suppress(OSError), replacing(log.with_suffix(".failures")) as draft:
        draft.write_text(json.dumps(record))


def _launched(logs: Path, prefix: str, since: Instant, addresses: Mapping[str, str | None]) -> Iterator[Program]:
    """A program's keeper writes a lock at each launch, and holds it while the program runs."""
    for lock in logs.glob("*.lock"):
        if _written_at(lock) < since:
            continue
        name, log = "console" if lock.stem == "serve" else prefix + lock.stem, lock.with_suffix(".log")
        times, cause = _failures(log)
        failures = sum(at >= max(since, clock.now() - FAILING_SPAN) for at in times)
        state: Literal["running", "failing", "down"] = (
            "failing" if failures >= _FAILING_FROM else "running" if is_locked(lock) else "down"
        )
        yield Program(name, state, addresses.get(name), log, failures, cause if failures else None)


def _failures(log: Path) -> tuple[list[Instant], str | None]:
    with suppress(OSError, ValueError, LookupError, TypeError):
        if (record := json.loads(log.with_suffix(".failures").read_bytes()))["version"] == _VERSION:
            return [int(at) for at in record["at"]], str(record["cause"])
    return [], None


def _console_address(site: Site) -> str | None:
    """Not through `find_owner`, which waits for any command that is publishing."""
    return console_url(site) if is_locked(site.var / "owner.lock") else None


def _written_at(path: Path) -> Instant:
    return path.stat().st_mtime_ns // 1000
