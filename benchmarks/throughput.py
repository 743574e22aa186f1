"""Compiled queries on a million readings, beside hand-written SQL on the same back end, and Oxigraph window by window.

    python benchmarks/throughput.py [--runs N] [--skip spark|oxigraph]

All three must give the same answers. Exits with 0 if, for each query, DuckDB has 30 times Oxigraph's throughput, and
each back end 0.8 of its hand-written SQL's.
"""

import argparse
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from fleet import FIRST, QUERIES, READINGS_A_DAY, SECTORS, SENSORS, make_site
from pyoxigraph import NamedNode, QuerySolutions, RdfFormat, Store

from spark_jobs.backend import SparkBackend
from spark_jobs.batches import as_readings
from spark_jobs.session import spark_session
from waves.engines.duckdb import DuckDBBackend
from waves.filters import build_graph
from waves.lake import Readings, open_lake
from waves.query import SPARK, Backend, Environment, Plan, parse_query, plan_query
from waves.query.trees import properties_of
from waves.rdf.mapping import RowMapping
from waves.rdf.vocabulary import RDF
from waves.results import EVENT, START
from waves.timeline import Span

TIMES_OXIGRAPH, SHARE_OF_SQL = 30, 0.8
FLEET = pa.table({"sensor": [f"F{n}" for n in range(SENSORS)], "sector": [f"S{n % SECTORS}" for n in range(SENSORS)]})


def by_hand(name: str, base: str, span: Span, backend: Backend) -> pa.Table:
    """Spark is faster if Arrow does the sorting, so it gets that help, as the compiled query does."""
    on_spark = backend.dialect is SPARK
    words = {"explode": "explode", "array": "array"} if on_spark else {"explode": "unnest", "array": "list_value"}
    sql = QUERIES[name].with_suffix(".sql").read_text().format(site=base, start=span.start, end=span.end, **words)
    rows = backend.run(sql if on_spark else sql.replace("-- ORDER BY", "ORDER BY"), {})
    return rows.sort_by([(column, "ascending") for column in rows.column_names[:3]]) if on_spark else rows


def in_oxigraph(name: str, plan: Plan, environment: Environment, readings: pa.Table, span: Span) -> tuple[float, int]:
    """Seconds to load and query each window, and the solutions. It gets only the triples that the query names."""
    sparql = re.sub(r"FROM NAMED WINDOW.*", "", QUERIES[name].read_text()).replace("WINDOW", "GRAPH")
    ((window, stream),), properties = plan.inputs.items(), properties_of(plan.query.root)
    assert stream.mapping and properties
    readings = readings.sort_by("time")
    named = [triple for triple in stream.mapping.triples if triple[1] in properties - {RDF.type}]
    graphs, times = RowMapping(tuple(named)).graphs(readings), readings["time"].to_numpy()
    facts = "".join(environment.knowledge.excerpt(properties).values())
    seconds, solutions = 0.0, 0
    for end in plan.windows.ends(span):
        first, last = np.searchsorted(times, [end - window.range, end])
        text = "".join(graphs[first:last].to_pylist())
        started, store = time.perf_counter(), Store()
        store.load(facts, RdfFormat.N_TRIPLES, lenient=True)
        store.load(text, RdfFormat.N_TRIPLES, to_graph=NamedNode(window.name), lenient=True)
        found = store.query(sparql, base_iri=plan.query.base)
        assert isinstance(found, QuerySolutions)
        solutions += sum(1 for _ in found)
        seconds += time.perf_counter() - started
    return seconds, solutions


def race(runs: int, *rivals: Callable[[], pa.Table]) -> list[float]:
    """Median seconds. The rivals take turns, after as many rounds again to warm up."""
    rounds: list[list[float]] = []
    for _ in range(2 * runs):
        rounds.append([])
        for rival in rivals:
            started = time.perf_counter()
            rival()
            rounds[-1].append(time.perf_counter() - started)
    return [statistics.median(each) for each in zip(*rounds[runs:], strict=True)]


def require_equal(compiled: pa.Table, written: pa.Table) -> None:
    for ours, theirs in zip(compiled.drop_columns([START, EVENT]).columns, written.columns, strict=True):
        one, other = ours.cast(theirs.type).to_numpy(), theirs.to_numpy()
        if not (np.allclose(one, other, rtol=1e-9) if one.dtype.kind == "f" else np.array_equal(one, other)):
            sys.exit("The compiled query and the hand-written one disagree.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("--skip", action="append", default=[], choices=["spark", "oxigraph"])
    options, holds = parser.parse_args(), True
    with tempfile.TemporaryDirectory() as work, open_lake(make_site(Path(work, "site"), days=1)) as lake:
        span, environment = lake.site.calendar.span(FIRST), build_graph(lake.site, lake.knowledge).environment
        base = environment.knowledge.ids.base
        Readings(lake).load(span)
        lake.db.register("fleet", FLEET)
        backends: dict[str, Backend] = {"DuckDB": DuckDBBackend(lake.db)}
        if "spark" not in options.skip:
            spark = spark_session({}, Path(work, "spark.log"))
            Readings(lake).write(span, Path(work, "readings.parquet"))
            as_readings(spark.read.parquet(f"{work}/readings.parquet")).createOrReplaceTempView("readings")
            spark.createDataFrame(FLEET).createOrReplaceTempView("fleet")
            backends["Spark"] = SparkBackend(spark)

        print(f"Millions of readings a second, on {READINGS_A_DAY:,}")
        for name, file in QUERIES.items():
            plan = plan_query(parse_query(file.read_text(), base), environment, base + name)
            for label, backend in backends.items():
                compiled, written = (
                    partial(plan.evaluate, span, {}, backend),
                    partial(by_hand, name, base, span, backend),
                )
                require_equal(results := compiled(), written())
                ours, theirs = race(options.runs, compiled, written)
                holds &= theirs / ours >= SHARE_OF_SQL
                rates = f"{READINGS_A_DAY / ours / 1e6:6.1f} compiled, {READINGS_A_DAY / theirs / 1e6:6.1f} by hand"
                print(f"{name:>8} {label:>8}: {rates}: {theirs / ours:.2f} of it")
                if label == "DuckDB" and "oxigraph" not in options.skip:
                    seconds, solutions = in_oxigraph(
                        name, plan, environment, lake.db.table("readings").to_arrow_table(), span
                    )
                    holds &= seconds / ours >= TIMES_OXIGRAPH and solutions == len(results)
                    rate = READINGS_A_DAY / seconds / 1e6
                    print(f"{name:>8} Oxigraph: {rate:6.3f}: DuckDB has {seconds / ours:.0f} times that")
    sys.exit(0 if holds else 1)


if __name__ == "__main__":
    main()
