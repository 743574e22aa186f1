"""Each harm to what an interrupted replay has kept is noticed. tests/spark_jobs has the run that then starts over."""

import shutil
from datetime import date

import pyarrow as pa
import pytest

import waves
from spark_jobs.batches import Batches
from tests.sites import deliver, make_site, run, town_flows
from waves.filters import State, Step
from waves.lake import Readings, open_lake
from waves.timeline import HOUR, Span


def reach(watermark):
    return watermark - 3 * HOUR


@pytest.fixture(scope="module")
def interrupted(tmp_path_factory):
    """After each of three batches of two hours, with the next released."""
    deliver(site := make_site(tmp_path_factory.mktemp("town")), town_flows(last="2024-01-02"))
    run(site, "2024-01-02")
    batches, stages = Batches(site / "replay"), []
    batches.checkpoint.mkdir()
    with open_lake(waves.load_site(site)) as lake:
        start = lake.site.calendar.midnight(date(2024, 1, 2))
        batches.release(-1, Readings(lake), Span(reach(start), start))
        for batch, end in enumerate(range(start + 2 * HOUR, start + 7 * HOUR, 2 * HOUR)):
            batches.release(batch, Readings(lake), Span(end - 2 * HOUR, end))
            stages.append(shutil.copytree(batches.folder, site / f"released-{batch}"))
            tables = {"flows": pa.table({"value": [1.5, batch]})}
            batches.save(batch, Step(State(end, tables), tables))
            batches.drop_slices(batch, reach(end))
            stages.append(shutil.copytree(batches.folder, site / f"saved-{batch}"))
    return start, stages


def flip(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)


@pytest.mark.parametrize("harm", [flip, lambda file: file.write_bytes(b""), lambda file: file.unlink()])
def test_harm_to_any_file_that_is_needed(interrupted, tmp_path, harm):
    start, stages = interrupted
    for number, stage in enumerate(stages):
        batches = Batches(shutil.copytree(stage, tmp_path / str(number)))
        batches.check(start, reach)
        slices = [file for batch, (_, file) in batches.slices().items() if batch < 0 or batches.is_done(batch)]
        for file in [*slices, *filter(lambda each: each.is_file(), batches.folder.glob("batch-*/**/*"))]:
            content = file.read_bytes()
            harm(file)
            with pytest.raises(ValueError, match=r"is not as it was written|is missing"):
                batches.check(start, reach)
            file.write_bytes(content)


@pytest.mark.parametrize("lost", ["checkpoint", "batch-1", "seals", "source"])
def test_a_folder_that_is_lost(interrupted, tmp_path, lost):
    start, stages = interrupted
    shutil.rmtree(shutil.copytree(stages[-1], tmp_path / "replay") / lost)
    with pytest.raises((ValueError, FileNotFoundError)):
        Batches(tmp_path / "replay").check(start, reach)
