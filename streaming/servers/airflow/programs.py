"""Airflow's three programs, and how each shows that it is alive."""

import json
import sys
from importlib.metadata import version

from streaming.servers.airflow import configuration
from streaming.servers.ports import free_port, is_free, reachable, web_address
from streaming.servers.programs import speaks_http
from streaming.servers.service import Service
from waves.care.airflow import health_at
from waves.care.airflow_home import VERSION, Home
from waves.errors import WavesError
from waves.files import replacing


class _Program(Service):
    start_s = 900.0
    probe_s = 15.0
    misses = 12

    def __init__(self, name: str, home: Home, is_shared: bool, command: str, *options: str) -> None:
        super().__init__(f"Airflow's {name}", home.logs / f"{command}.log")
        self.folder = home.folder
        self._home, self._is_shared, self._arguments = home, is_shared, [command, *options]

    def prepare(self) -> list[str]:
        return [sys.executable, "-P", "-m", "airflow", *self._arguments]

    def environment(self) -> dict[str, str]:
        return configuration.environment(self._home, self._is_shared)

    def _has_a_heartbeat(self, part: str) -> bool:
        """While the API server or the database is away, it is taken to be well."""
        failing = health_at(url).failing if (url := self._home.url) else ()
        return part not in failing or "database" in failing


class ApiServer(_Program):
    """It serves the UI, and tasks report to it. It comes first, and prepares the home and the database."""

    ready_sign = "Uvicorn running on"
    grace_s = 5.0

    def __init__(self, home: Home, is_shared: bool, host: str, port: int | None) -> None:
        super().__init__("API server", home, is_shared, "api-server")
        self._host, self._port = host, port
        self._schema = None if configuration.outside_database() else version("apache-airflow-core")

    def prepare(self) -> list[str]:
        before = self._home.record
        if self._port is None:
            last = before.get("port")
            self._port = last if isinstance(last, int) and 0 < last < 65_536 and is_free(last) else free_port()
        if not is_free(self._port, self._host):
            raise WavesError(
                f"Airflow cannot listen on {self._host}, port {self._port}. "
                "Stop the program that has it, or set port under [airflow] in site.toml."
            )
        is_migrated = self._schema and before.get("schema") == self._schema
        is_migrated = is_migrated and configuration.sqlite_file(self._home).exists()
        configuration.configure(self._home, self._host, self._port, web_address(self._host, self._port))
        self._record(self._schema if is_migrated else None)
        if is_migrated:
            return super().prepare()
        # In one command, so that the keeper can stop a migration too.
        return ["sh", "-c", '"$1" -P -m airflow db migrate && exec "$@"', "sh", *super().prepare()]

    def is_ready(self) -> bool:
        if ready := super().is_ready():
            self._record(self._schema)
        return ready

    def answers(self) -> bool:
        return speaks_http(self._port or 0, reachable(self._host), path="/api/v2/version")

    def _record(self, schema: str | None) -> None:
        url = web_address(self._host, self._port or 0)
        with replacing(self._home.record_file) as draft:
            draft.write_text(json.dumps({"version": VERSION, "port": self._port, "url": url, "schema": schema}))


class DagProcessor(_Program):
    ready_sign = "Processing files using up to"
    grace_s = 5.0

    def __init__(self, home: Home, is_shared: bool) -> None:
        super().__init__("DAG processor", home, is_shared, "dag-processor")

    def answers(self) -> bool:
        return self._has_a_heartbeat("DAG processor")


class Scheduler(_Program):
    ready_sign = "Adopting or resetting orphaned tasks"
    grace_s = 3.0
    """It would wait for its tasks to end. Killed with it, they have not failed, and the next scheduler starts them."""
    meanwhile = "No morning run goes on until it runs."

    def __init__(self, home: Home, is_shared: bool) -> None:
        super().__init__("scheduler", home, is_shared, "scheduler", "--skip-serve-logs")

    def answers(self) -> bool:
        return self._has_a_heartbeat("scheduler")
