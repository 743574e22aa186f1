"""What a replay keeps by batch id beside Spark's checkpoint: each batch's readings, state and results, as Parquet."""

import shutil
from collections.abc import Callable
from pathlib import Path

import pyarrow.parquet as pq
from pyspark.sql import DataFrame

from spark_jobs.handover import Handover
from spark_jobs.seals import check_seal, seal
from waves.files import flush, replacing
from waves.filters import State, Step
from waves.lake import Readings
from waves.lake.readings import CODES
from waves.rdf.identifiers import EVENT_EPOCH_MS, EVENT_NUMBERS
from waves.results import Results
from waves.timeline import Instant, Span

SLICE_SCHEMA = (
    "sensor string, time long, value double, quality byte, measures byte, "
    "since long, delivery int, duration double, number int"
)
_EVENT = f"CAST(CAST(time div 1000 - {EVENT_EPOCH_MS} AS DECIMAL(20, 0)) * {EVENT_NUMBERS} + number AS DECIMAL(20, 0))"


def as_readings(slices: DataFrame) -> DataFrame:
    """Spark has no unsigned integers, and is slow at decimals. So an event's id is made only if a rule asks for it."""
    columns = (_decoded(name) if name in CODES else name for name in slices.columns)
    return slices.selectExpr(*columns, f"{_EVENT} AS event")


def _decoded(column: str) -> str:
    """Spark pushes a comparison into the branches, where it leaves one of numbers."""
    branches = " ".join(f"WHEN {code} THEN '{word}'" for code, word in enumerate(CODES[column]))
    return f"CASE {column} {branches} END AS {column}"


class Batches:
    """Slice n is the only file that micro-batch n reads. Slice -1 is what the first windows reach back to."""

    def __init__(self, folder: Path, handover: Handover | None = None) -> None:
        self.folder, self.handover = folder, handover or Handover()
        self.source = folder / "source"
        self.checkpoint = folder / "checkpoint"
        self._seals, self._address = folder / "seals", folder / "address"
        self.source.mkdir(parents=True, exist_ok=True)
        self._next = folder / "next"
        self._prepared: Span | None = None
        self._last: dict[int, Step] = {}

    def prepare(self, readings: Readings, span: Span) -> None:
        """Write what is likely to be the next slice, while Spark works on this one."""
        readings.write(span, self._next)
        self._prepared = span

    def release(self, batch: int, readings: Readings, span: Span) -> None:
        # Spark's file source ignores hidden files, so it never sees one half written.
        file = (self.source if batch >= 0 else self.folder) / f"{batch}_{span.end}.parquet"
        if span != self._prepared:
            self.prepare(readings, span)
        with replacing(file) as draft:
            self._next.rename(draft)
            seal(draft, self._seals / file.name)
        self.handover.put(file)

    def open_source(self) -> str:
        """Give the executors the slices that are kept. Return where they find those to come."""
        address = self.handover.address(self.source)
        # The checkpoint knows slices by their addresses, and under others Spark would read them again.
        if self.checkpoint.exists() and self._address.read_text(encoding="utf-8") != address:
            raise ValueError("the slices have moved")
        with replacing(self._address) as draft:
            draft.write_text(address, encoding="utf-8")
        self.handover.open(self.source)
        for _, file in self.slices().values():
            self.handover.put(file)
        return address

    def slices(self) -> dict[int, tuple[Instant, Path]]:
        """The watermark and file of each slice still kept."""
        files = [*self.folder.glob("-1_*.parquet"), *self.source.glob("[0-9]*.parquet")]
        return {int(file.stem.split("_")[0]): (int(file.stem.split("_")[1]), file) for file in files}

    def drop_slices(self, before: int, reach: Instant) -> None:
        for batch, (watermark, file) in self.slices().items():
            if batch < before and watermark <= reach:
                file.unlink()
                self.handover.drop(file)

    def check(self, start: Instant, reach: Callable[[Instant], Instant]) -> None:
        """Raises ValueError or OSError unless an interrupted replay has left all that is needed, as it wrote it."""
        slices, saved = self.slices(), list(self.folder.glob("batch-*"))
        for path in [*(file for _, file in slices.values()), *saved]:
            check_seal(path, self._seals / path.name)
        ends = dict(enumerate([start, *(self._watermark(batch) for batch in range(len(saved)))], -1))
        needed = {batch for batch, end in ends.items() if end > reach(ends[len(saved) - 1])}
        if (slices or saved) and (needed | ({len(saved) - 1} if saved else set())) - slices.keys():
            raise ValueError("a slice is missing")
        if max(slices, default=-1) >= 0 and not self.checkpoint.exists():
            raise ValueError("Spark's checkpoint is missing")

    def is_done(self, batch: int) -> bool:
        return (self.folder / f"batch-{batch}").exists()

    def save(self, batch: int, step: Step) -> None:
        draft = self.folder / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        for part, tables in (("state", step.state.tables), ("results", step.results)):
            (draft / part).mkdir(parents=True)
            for name, table in tables.items():
                pq.write_table(table, draft / part / f"{name}.parquet", use_dictionary=False, write_statistics=False)
        (draft / "watermark").write_text(str(step.state.watermark))
        flush(draft)
        seal(draft, self._seals / f"batch-{batch}")
        draft.rename(self.folder / f"batch-{batch}")
        self._last = {batch: step}

    def step(self, batch: int) -> Step:
        if batch in self._last:
            return self._last[batch]
        return Step(State(self._watermark(batch), self._tables(batch, "state")), self._tables(batch, "results"))

    def _watermark(self, batch: int) -> Instant:
        return int((self.folder / f"batch-{batch}" / "watermark").read_text())

    def _tables(self, batch: int, part: str) -> Results:
        return {file.stem: pq.ParquetFile(file).read() for file in (self.folder / f"batch-{batch}" / part).iterdir()}
