"""Programs' logs do not pile up."""

import os
import time

from waves.care.airflow_home import Home
from waves.serving.embedded import EmbeddedStore


def test_airflows_logs_go_after_90_days_and_a_run_that_was_tried_again_keeps_all_of_its_own(tmp_path):
    ages = {
        "dag_id=town/run_id=old/task_id=report/attempt=1.log": 91,
        "dag_id=town/run_id=retried/task_id=report/attempt=1.log": 91,
        "dag_id=town/run_id=retried/task_id=report/attempt=2.log": 89,
        "dag_processor/2024-01-01/dags-folder/morning.py.log": 91,
        "dag_processor/2024-01-03/dags-folder/morning.py.log": 89,
        "scheduler.log": 91,
    }
    logs = Home(tmp_path).logs
    for name in ages:
        (logs / name).parent.mkdir(parents=True, exist_ok=True)
        (logs / name).touch()
    for path in logs.rglob("*"):
        os.utime(path, (time.time() - 86400 * ages.get(str(path.relative_to(logs)), 91),) * 2)
    Home(tmp_path).prune_logs()
    left = {str(file.relative_to(logs)) for file in logs.rglob("*.log")}
    assert left == {name for name in ages if "run_id=old" not in name and "2024-01-01" not in name}


def test_the_triplestore_keeps_the_diagnostics_of_its_last_openings_only(tmp_path):
    for _ in range(6):
        (store := EmbeddedStore(tmp_path / "store")).versions()
        store.close()
    assert len(list(tmp_path.glob("store/LOG.old.*"))) == 3
