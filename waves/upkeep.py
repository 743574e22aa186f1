"""What a morning does for the lake once its report is written. None of it may fail the run."""

from waves.catalog.parquet_hashes import hashes_of_parquet
from waves.lake import Lake
from waves.lake.compaction import compact, months_due
from waves.lineage.catching_up import for_a_run, told


def tidy(lake: Lake) -> None:
    if months_due(lake):
        with told("Compaction is left for the next run"):
            with for_a_run(lake.site) as catalog:
                hashes = hashes_of_parquet(catalog)
            compact(lake, hashes)
