"""The folder of an Airflow that `waves up` runs: where it listens, and which sites have joined it."""

import json
import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from waves import clock
from waves.files import is_locked
from waves.site import Site
from waves.timeline import DAY, SECOND

VERSION = 1
LOGS_KEPT = 90 * DAY
HOME_VARIABLE = "WAVES_AIRFLOW_HOME"
"""Tells the DAG's file whose sites to find."""


class Member(NamedTuple):
    folder: str
    dag_id: str
    environment: dict[str, str]
    """What its tasks need of the environment of its own `waves up`."""


@dataclass(frozen=True)
class Home:
    folder: Path

    @classmethod
    def of(cls, site: Site) -> "Home":
        shared = site.settings.airflow.home
        # Unlike Path's, these raise nothing on an unknown user or a loop of links.
        return cls(Path(os.path.realpath(site.folder / os.path.expanduser(shared or site.var / "airflow"))))  # noqa: PTH111

    @property
    def logs(self) -> Path:
        return self.folder / "logs"

    @property
    def record_file(self) -> Path:
        return self.folder / "waves.json"

    @property
    def sites(self) -> Path:
        return self.folder / "sites"

    @property
    def record(self) -> dict[str, Any]:
        """What the last start left: `port`, `url` and the `schema` of the database. All can be made again."""
        with suppress(OSError, ValueError, LookupError, TypeError):
            if (record := json.loads(self.record_file.read_bytes()))["version"] == VERSION:
                return dict(record)
        return {}

    @property
    def url(self) -> str | None:
        """None unless it runs: the port that it has left may be another program's by now."""
        return self.record.get("url") if is_locked(self.logs / "api-server.lock") else None

    def prune_logs(self) -> None:
        """Airflow deletes none. It has a folder of them for each run, and one for each day's parsing of the DAGs."""
        horizon = clock.now() - LOGS_KEPT
        for folder in (*self.logs.glob("dag_id=*/run_id=*/"), *self.logs.glob("dag_processor/????-??-??/")):
            # Another site's task may be doing the same.
            with suppress(OSError):
                if folder.stat().st_mtime * SECOND < horizon and all(
                    each.stat().st_mtime * SECOND < horizon for each in folder.rglob("*")
                ):
                    shutil.rmtree(folder)

    def members(self) -> list[Member]:
        """The sites whose `waves up` runs, in the order in which they joined. Each holds a lock on its file."""
        joined = []
        for file in filter(is_locked, self.sites.glob("*.json")):
            with suppress(FileNotFoundError):
                said = json.loads(file.read_bytes())
                if said["version"] == VERSION:
                    joined.append((file.stat().st_mtime_ns, Member(*(said[key] for key in Member._fields))))
        return [member for _, member in sorted(joined)]
