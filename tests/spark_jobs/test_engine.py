import gc
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from py4j.finalizer import ThreadSafeFinalizer

import spark_jobs
from spark_jobs.batches import Batches
from spark_jobs.session import _driver
from tests.sites import (
    COMMAND,
    WORKS,
    alerts,
    assert_same_results,
    commits,
    deliver,
    make_site,
    run,
    text_of,
    town_flows,
    works_readings,
)
from waves.engines import load_engine
from waves.jars import java

SLIDING = """
PREFIX sosa: <http://www.w3.org/ns/sosa/>
SELECT ?sensor (AVG(?v) AS ?mean) (COUNT(*) AS ?n)
FROM NAMED WINDOW <w> ON <stream/S-flow> [RANGE PT20H STEP PT12H]
WHERE { WINDOW <w> { [] sosa:madeBySensor ?sensor ; sosa:hasSimpleResult ?v } }
GROUP BY ?sensor
"""
EVENTS = """
PREFIX sosa: <http://www.w3.org/ns/sosa/>
SELECT ?observation FROM NAMED WINDOW <w> ON <stream/S-flow> [RANGE PT24H STEP PT24H]
WHERE { WINDOW <w> { ?observation sosa:hasSimpleResult ?v } }
"""
STARTING_OVER = "checkpoint corrupt", "results lost"


def twins(folder, table, body=None):
    """A site that DuckDB will run, and the same for Spark, in a folder whose name Hadoop could take for a pattern."""
    sites = folder / "duckdb", folder / "a=b [é] {x} 100%"
    for site in sites:
        deliver(make_site(site, *filter(None, [body])), table)
    return sites


def test_both_engines_give_the_same_results_and_hand_state_to_each_other(spark, tmp_path):
    table = works_readings("2024-10-10", "2024-10-28", burst="2024-10-26 23:00")
    # The tank keeps its own time when the clocks change, so what fills it has to pass the meters.
    table[["F1", "F2"]] = table[["F1", "F2"]].add(-300 * table["T1"].diff(-1).fillna(0), axis=0).round(3)
    table["P1"] = 3.0
    table.loc["2024-10-27 09:00":"2024-10-27 10:00", "P1"] = 1.0
    table.loc["2024-10-26 22:00":"2024-10-27 09:00", "C1"] = table["C1"]["2024-10-26 22:00"]
    table["H1"] = range(len(table))
    table["H1"] = (table["H1"] * 4 - 4 * table.index.get_loc("2024-10-23 12:00")).clip(lower=0) + 100
    body = WORKS.replace("[sectors]", 'H1 = { measures = "index", unit = "L", customer = true }\n[sectors]')
    duck, streamed = twins(tmp_path, table.drop(table["2024-10-27 12:00":"2024-10-27 18:00"].index), body)
    for site in (duck, streamed):
        (site / "rules").mkdir()
        (site / "rules/sliding.rspql").write_text(SLIDING)
        (site / "rules/events.rspql").write_text(EVENTS)
    run(duck, "2024-10-10", "2024-10-28")
    assert run(streamed, "2024-10-27", engine="spark", slice="270min").micro_batches == 6
    run(streamed, "2024-10-28")
    assert sorted((alert["kind"], alert["detected_at"].day) for alert in alerts(streamed)) == [
        ("burst", 27),
        ("customer_leak", 27),
        ("pressure", 27),
        ("sensor_fault", 27),
    ]
    assert_same_results(duck, streamed)


@pytest.mark.slow
def test_spark_runs_a_micro_batch_an_hour_by_default(spark, tmp_path):
    from pyspark.sql.streaming import StreamingQueryListener

    class Listener(StreamingQueryListener):
        def onQueryProgress(self, event):
            seen[event.progress.batchId] = event.progress.numInputRows

        onQueryStarted = onQueryTerminated = lambda self, event: None

    seen, listener = {}, Listener()
    duck, streamed = twins(tmp_path, town_flows("2024-03-30", "2024-03-31"))
    spark.streams.addListener(listener)
    done = run(streamed, "2024-03-31", engine="spark")
    spark.sparkContext._jsc.sc().listenerBus().waitUntilEmpty()
    spark.streams.removeListener(listener)
    assert (done.micro_batches, done.readings) == (23, 46)
    assert seen == dict.fromkeys(range(23), 2)
    assert sum(seen.values()) == done.readings
    run(duck, "2024-03-31")
    assert_same_results(duck, streamed)


def test_rules_that_share_a_plan_give_spark_no_more_work(spark, tmp_path):
    def jobs(rules):
        site = make_site(tmp_path / str(rules))
        deliver(site, town_flows(last="2024-01-01"))
        lines = (f"alert high-{n} when avg(flow) over 1 h > {60 + n} m3/h per sensor" for n in range(rules))
        (site / "rules.waves").write_text("\n".join(lines))
        scheduler = spark._jsc.sc().dagScheduler()
        before = scheduler.numTotalJobs()
        run(site, "2024-01-01", engine="spark", slice="1d")
        assert [alert["kind"] for alert in alerts(site)] == ["rule"] * rules
        return scheduler.numTotalJobs() - before

    assert jobs(12) == jobs(2) > 0


@pytest.mark.parametrize(
    "damage", ["commit lost", *(pytest.param(each, marks=pytest.mark.slow) for each in ("none", *STARTING_OVER))]
)
def test_an_interrupted_replay_resumes_from_its_checkpoint(spark, tmp_path, monkeypatch, damage):
    duck, streamed = twins(tmp_path, town_flows(last="2024-01-02"))
    released, release = [], Batches.release

    def release_until_stopped(self, batch, *rest):
        released.append(batch)
        if released == [-1, 0, 1, 2]:
            raise KeyboardInterrupt
        release(self, batch, *rest)

    monkeypatch.setattr(Batches, "release", release_until_stopped)
    with pytest.raises(KeyboardInterrupt):
        run(streamed, "2024-01-02", engine="spark", slice="8h")
    assert list(commits(streamed)) == ["2024-01-01"]
    (checkpoint,) = streamed.glob("var/replays/*/checkpoint")
    if damage == "commit lost":
        for name in ("1", ".1.crc"):
            (checkpoint / "commits" / name).unlink()
    if damage == "checkpoint corrupt":
        (checkpoint / "offsets/1").write_text("?")
    if damage == "results lost":
        checkpoint.with_name("batch-1").joinpath("results/rule_net_inflow.parquet").unlink()

    assert run(streamed, "2024-01-02", engine="spark", slice="8h").micro_batches == 3
    assert released[4:] == ([-1, 0, 1, 2] if damage in STARTING_OVER else [2])
    run(duck, "2024-01-02")
    assert_same_results(duck, streamed)


def test_without_java_the_message_says_what_to_install(tmp_path):
    done = subprocess.run([COMMAND, "run", make_site(tmp_path)], env={"PATH": ""}, capture_output=True, text=True)
    assert done.returncode == 1
    assert "Java 17 or later is needed" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.slow
def test_the_job_runs_under_spark_submit(tmp_path, monkeypatch):
    deliver(make_site(tmp_path), town_flows(burst="2024-01-20 03:00"))
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    submit = shutil.which("spark-submit", path=Path(sys.executable).parent)
    job = Path(spark_jobs.__file__).with_name("morning.py")
    options = ["--master", "local[2]", "--conf", "spark.ui.enabled=false", "--conf", "spark.sql.shuffle.partitions=2"]
    subprocess.run([submit, *options, job, tmp_path, "--day", "2024-01-20", "--slice", "12h"], check=True, cwd=tmp_path)
    assert "Burst in sector North" in text_of(tmp_path / "var/reports/2024-01-20/index.html")


def test_spark_is_left_no_plan_of_a_query_that_is_over(spark, tmp_path):
    with load_engine("spark").backend(None, tmp_path) as backend:
        gc.disable()
        try:
            held = []
            for number in range(4):
                backend.run(f"SELECT {number}", {})
                held.append(len(ThreadSafeFinalizer.finalizers))
        finally:
            gc.enable()
    assert held[-1] <= held[0]


@pytest.mark.parametrize(
    ("own", "sensors", "heap_mb"),
    [({}, 0, 2048), ({}, 900_000, 5048), ({"spark.driver.memory": "600m"}, 900_000, 600)],
)
def test_the_heap_grows_with_the_fleet_and_most_of_it_is_for_what_lasts(own, sensors, heap_mb):
    settings = _driver(own, sensors) | own
    options = [f"-Xmx{settings['spark.driver.memory']}", *settings["spark.driver.defaultJavaOptions"].split()]
    printed = subprocess.run([java(), *options, "-XX:+PrintFlagsFinal", "-version"], capture_output=True, text=True)
    heap, young = (int(re.search(rf" Max{part}Size += (\d+)", printed.stdout)[1]) for part in ("Heap", "New"))
    assert heap / 2**20 == pytest.approx(heap_mb, abs=4)
    assert young < 0.4 * heap
