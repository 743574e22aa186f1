"""The DAG in real Airflow."""

import json
import os
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from http.client import HTTPConnection
from pathlib import Path

import pytest

from tests.conftest import QUICK_JAVA
from tests.sites import TOWN, deliver, make_site, manifest, text_of, town_flows

TASKS = ("wait_for_exports", "ingest", "replay", "publish", "report")


class Airflow:
    def __init__(self, home, site, dags):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.home = home
        self.environment = {
            **os.environ,
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "WAVES_SITES": str(site),
            "AIRFLOW_HOME": str(home),
            "AIRFLOW__CORE__DAGS_FOLDER": dags,
            "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
            "AIRFLOW__CORE__PARALLELISM": "3",
            "AIRFLOW__API__BASE_URL": f"http://127.0.0.1:{self.port}",
        }
        self("db", "migrate")

    def __call__(self, *arguments):
        done = subprocess.run(["airflow", *arguments], env=self.environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
        return done.stdout

    def rows(self, query):
        with closing(sqlite3.connect(self.home / "airflow.db", timeout=60)) as database:
            return database.execute(query).fetchall()

    def wait_for(self, query, expected):
        give_up = time.monotonic() + 600
        while self.rows(query) != expected:
            assert time.monotonic() < give_up, self.rows("SELECT run_id, task_id, state FROM task_instance")
            time.sleep(1)

    @contextmanager
    def running(self):
        services = [["api-server", "--host", "127.0.0.1", "--port", str(self.port)], ["scheduler", "--skip-serve-logs"]]
        with (self.home / "services.log").open("w") as log:
            options = {"env": self.environment, "stdout": log, "stderr": log, "start_new_session": True}
            processes = [subprocess.Popen(["airflow", *services[0]], **options)]
            try:
                # A task that is started before the API answers fails.
                while not self._answers():
                    assert processes[0].poll() is None
                    time.sleep(1)
                processes.append(subprocess.Popen(["airflow", *services[1]], **options))
                yield
            finally:
                for process in processes:
                    os.killpg(process.pid, signal.SIGKILL)
                    process.wait()

    def _answers(self):
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=60)) as api, suppress(OSError):
            api.request("GET", "/execution/health")
            return api.getresponse().status < 500
        return False


def test_the_dag_runs_yesterday_on_spark_and_the_report_appears(cli, tmp_path):
    site = make_site(tmp_path / "site", TOWN + f'[spark]\ndriver.extraJavaOptions = "{QUICK_JAVA}"')
    deliver(site, town_flows(burst="2024-01-20 03:00"))
    airflow = Airflow(tmp_path / "airflow", site, cli("dags").out.strip())
    airflow("dags", "test", "waves_town", "2024-01-21T06:00:00+01:00")

    assert "Burst in sector North" in text_of(site / "var/reports/2024-01-20/index.html")
    assert manifest(site, "SELECT day FROM days WHERE engine = 'spark'") == [("2024-01-20",)]
    states = dict(airflow.rows("SELECT task_id, state FROM task_instance"))
    assert states == {**dict.fromkeys(TASKS, "success"), "deadline": "skipped"}
    assert airflow.rows("SELECT max_tries FROM task_instance WHERE task_id = 'replay'") == [(2,)]
    ((definition,),) = airflow.rows("SELECT data FROM serialized_dag")
    timetable = json.loads(definition)["dag"]["timetable"]["__var"]
    assert (timetable["expression"], timetable["timezone"]) == ("0 6 * * *", "Europe/Paris")


@pytest.mark.slow
def test_under_the_scheduler_a_late_morning_warns_and_a_backfill_keeps_day_order(cli, tmp_path):
    # A zone in which it is now about noon, so that this morning's cutoff and deadline have passed.
    offset = 12 - datetime.now(UTC).hour
    zone, yesterday = f"Etc/GMT{-offset:+}", datetime.now(UTC).date() - timedelta(days=1)
    days = [yesterday - timedelta(days=n) for n in (3, 2, 1, 0)]
    site = make_site(tmp_path / "site", TOWN + '[schedule]\nengine = "duckdb"', zone=zone)
    deliver(site, town_flows(days[0], yesterday)[:-6].tz_localize(None))
    airflow = Airflow(tmp_path / "airflow", site, cli("dags").out.strip())
    airflow("dags", "reserialize")
    # Airflow's command and its scheduler cannot both write to SQLite, so commands are given while it is stopped.
    airflow("dags", "unpause", "waves_town")
    with airflow.running():
        airflow.wait_for("SELECT state FROM dag_run", [("success",)])
    assert airflow.rows("SELECT task_id FROM task_instance WHERE state <> 'success'") == [("deadline",)]
    assert "missed its 09:00 deadline" in text_of(site / f"var/reports/{yesterday}/index.html")

    first, last = (f"{day}T06:00:00{offset:+03}:00" for day in (days[1], days[3]))
    airflow("backfill", "create", "--dag-id", "waves_town", "--from-date", first, "--to-date", last)
    with airflow.running():
        airflow.wait_for("SELECT state FROM dag_run", [("success",)] * 4)
    tasks = (
        "SELECT run_id, task_id FROM task_instance WHERE task_id IN ('ingest', 'report') AND run_id LIKE 'backfill%'"
    )
    assert airflow.rows(f"{tasks} ORDER BY start_date") == sorted(airflow.rows(tasks))
    assert sorted(folder.name for folder in (site / "var/reports").iterdir()) == list(map(str, days))
