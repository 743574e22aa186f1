"""The morning run on a standalone master with two workers. Each run is a process of its own, as a user's is."""

import json
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

import spark_jobs
from tests.buckets import ACCOUNT
from tests.servers import until
from tests.sites import COMMAND, WORKS, alerts, assert_same_results, deliver, make_site, results, works_readings
from tests.spark_jobs.standalone import QUICK_JAVA, Standalone, events_in
from waves import load_site

pytestmark = pytest.mark.slow

DAY = ["--day", "2024-01-20", "--slice", "8h", "--format", "json"]
# The compiler declines MD5, so this runs in the executors' Python workers.
GENERAL = """
PREFIX sosa: <http://www.w3.org/ns/sosa/>
SELECT ?sensor (MAX(MD5(STR(?v))) AS ?digest) (COUNT(*) AS ?n)
FROM NAMED WINDOW <w> ON <stream/S-flow> [RANGE PT24H STEP PT24H]
WHERE { WINDOW <w> { [] sosa:madeBySensor ?sensor ; sosa:hasSimpleResult ?v } } GROUP BY ?sensor
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    started = Standalone(tmp_path_factory.mktemp("standalone"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        yield started
    started.stop()


@pytest.fixture(scope="module")
def yesterday(tmp_path_factory):
    """A site that has run until the day before a burst and a fall of pressure."""
    site = make_site(tmp_path_factory.mktemp("yesterday"), WORKS)
    table = works_readings("2024-01-04", "2024-01-20", burst="2024-01-20 03:00")
    table.loc["2024-01-20 09:00":"2024-01-20 10:00", "P1"] = 1.0
    deliver(site, table)
    subprocess.run([COMMAND, "run", site, "--day", "2024-01-19", "--engine", "duckdb"], check=True)
    (site / "rules").mkdir()
    (site / "rules/general.rspql").write_text(GENERAL)
    return site


@pytest.fixture(scope="module")
def local(yesterday, tmp_path_factory):
    site = copy_of(
        yesterday, tmp_path_factory.mktemp("local") / "site", f'[spark]\ndriver.extraJavaOptions = "{QUICK_JAVA}"'
    )
    with running(site) as process:
        outcome(process)
    assert {"burst", "pressure"} <= {alert["kind"] for alert in alerts(site)}
    assert len(results(site, "rule_general", first="2024-01-20"))
    return site


@pytest.fixture
def hidden(cluster, tmp_path):
    if not cluster.can_hide:
        pytest.skip("unshare cannot hide a folder from the workers here")
    return cluster.hidden / tmp_path.name


def copy_of(site, folder, tables):
    return make_site(shutil.copytree(site, folder, dirs_exist_ok=True), f"{WORKS}\n{tables}")


@contextmanager
def running(site, *command):
    arguments = [*(command or (COMMAND, "run")), site, *DAY]
    with (site / "said").open("w") as said:
        process = subprocess.Popen(arguments, cwd=site, stdout=subprocess.PIPE, stderr=said, text=True)
    process.said = site / "said"
    try:
        yield process
    finally:
        if process.poll() is None:
            for each in [*psutil.Process(process.pid).children(recursive=True), process]:
                each.kill()
        process.communicate()


def outcome(process):
    printed = process.communicate(timeout=900)[0]
    assert process.returncode == 0, process.said.read_text()[-3000:]
    return json.loads(next(line for line in printed.splitlines() if line.startswith('{"')))


def failure(process, code=1):
    process.communicate(timeout=900)
    said = process.said.read_text()
    assert (process.returncode, "Traceback" in said) == (code, False), said[-3000:]
    return said


def await_batch(site, process, number):
    until(lambda: process.poll() is not None or any(site.glob(f"var/replays/*/batch-{number}")), 600)
    assert process.poll() is None, process.said.read_text()[-3000:]


def assert_executors_read_every_reading(events, done):
    batches = {each["progress"]["batchId"]: each["progress"] for each in events_in(events, "QueryProgressEvent")}
    assert len(batches) == done["micro_batches"] == 3
    assert sum(each["sources"][0]["numInputRows"] for each in batches.values()) == done["readings"] == 6 * 72
    tasks = events_in(events, "TaskEnd")
    assert {each["Task Info"]["Executor ID"] for each in tasks} == {"0", "1"}
    assert sum(each["Task Metrics"]["Input Metrics"]["Records Read"] for each in tasks) >= done["readings"]
    assert any("InArrow" in each["physicalPlanDescription"] for each in events_in(events, "SQLExecutionStart"))
    assert max(each["Stage Info"]["Number of Tasks"] for each in events_in(events, "StageCompleted")) < 50


def submit(cluster):
    program = shutil.which("spark-submit", path=Path(sys.executable).parent)
    return program, "--master", cluster.url, Path(spark_jobs.__file__).with_name("morning.py")


def test_on_a_shared_folder_whatever_hadoops_default_file_system(cluster, yesterday, local, tmp_path):
    cluster.have_workers(2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        elsewhere = {"hadoop.fs.defaultFS": f"hdfs://127.0.0.1:{silent.getsockname()[1]}"}
        site = copy_of(yesterday, tmp_path / "a=b [é] 100%", cluster.table(tmp_path / "events", **elsewhere))
        with running(site) as process:
            done = outcome(process)
    assert_executors_read_every_reading(tmp_path / "events", done)
    assert_same_results(local, site)


def test_under_spark_submit_with_the_lake_on_s3_and_no_shared_folder(cluster, s3, yesterday, local, hidden, tmp_path):
    cluster.have_workers(2)
    shutil.copytree(yesterday, hidden)
    site = s3.new_site(hidden, f"{WORKS}\n{cluster.table(tmp_path / 'events', master='')}")
    with running(site, *submit(cluster)) as process:
        done = outcome(process)
    assert_executors_read_every_reading(tmp_path / "events", done)
    assert not s3.objects(f"{load_site(site).settings.lake.prefix}replays/")
    secret = ACCOUNT["AWS_SECRET_ACCESS_KEY"].encode()
    logs = [*site.rglob("*"), *tmp_path.glob("events/*"), *cluster.folder.glob("work/*/*/std*")]
    assert not [file for file in logs if file.is_file() and secret in file.read_bytes()]
    shutil.rmtree(site / "var/lake")
    assert_same_results(local, site)


def test_with_an_executor_and_then_a_worker_killed(cluster, yesterday, local, tmp_path):
    cluster.have_workers(2)
    site, events = copy_of(yesterday, tmp_path / "site", cluster.table(tmp_path / "events")), tmp_path / "events"
    with running(site) as process:
        await_batch(site, process, 0)
        cluster.kill_executor()
        await_batch(site, process, 1)
        jobs = len(events_in(events, "JobStart"))
        until(lambda: len(events_in(events, "JobStart")) > jobs)
        cluster.kill_worker()
        outcome(process)
    assert len(events_in(events, "ExecutorRemoved")) >= 2
    assert_same_results(local, site)


def test_a_run_that_loses_every_worker_says_so_and_the_next_resumes(cluster, s3, yesterday, local, hidden, tmp_path):
    cluster.have_workers(2)
    shutil.copytree(yesterday, hidden)
    site = s3.new_site(hidden, f"{WORKS}\n{cluster.table(tmp_path / 'events', **{'waves.patience': '5s'})}")
    with running(site) as process:
        await_batch(site, process, 0)
        cluster.have_workers(0)
        assert "has given no executor for 5s" in failure(process)
    assert not s3.objects(f"{load_site(site).settings.lake.prefix}replays/")
    cluster.have_workers(2)
    with running(site) as process:
        outcome(process)
        assert "Resuming after" in process.said.read_text()
    assert_same_results(local, site)


def test_executors_that_cannot_see_the_folder(cluster, yesterday, hidden, tmp_path):
    cluster.have_workers(2)
    with running(copy_of(yesterday, hidden, cluster.table(tmp_path / "events"))) as process:
        said = failure(process)
    assert f"the executors cannot read {hidden}/var/replays/" in said
    assert "keep the lake on S3" in said


def test_executors_that_lack_the_python(cluster, yesterday, tmp_path):
    cluster.have_workers(2)
    table = cluster.table(tmp_path / "events", **{"pyspark.python": str(tmp_path / "python")})
    with running(copy_of(yesterday, tmp_path / "site", table)) as process:
        assert f"cannot start {tmp_path / 'python'}. Install this WAVES on each worker" in failure(process)


def test_a_master_with_no_workers(cluster, yesterday, tmp_path):
    cluster.have_workers(0)
    table = cluster.table(tmp_path / "events", **{"waves.patience": "2s"})
    with running(copy_of(yesterday, tmp_path / "site", table)) as process:
        assert "has given no executor for 2s. Check that it has live workers" in failure(process)


@pytest.mark.parametrize(
    ("master", "code", "cause"),
    [("spark://127.0.0.1:{}", 1, "no Spark master answers at"), ("spark://127.0.0.1", 2, '"spark://host:7077"')],
)
def test_a_master_that_cannot_be_reached(yesterday, tmp_path, master, code, cause):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        table = f'[spark]\nmaster = "{master.format(silent.getsockname()[1])}"'
        with running(copy_of(yesterday, tmp_path, table)) as process:
            assert cause in failure(process, code)
