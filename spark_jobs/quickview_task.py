"""What the quick-view runs on executors. Each of their Python workers imports it, so it needs only the kernels."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

from waves.quickview.link import Block, decode_block
from waves.quickview.profile import Profile

SCHEMA = "partition int, key binary, value binary"


def decode_batches(profile_json: str, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """In one thread, since Spark gives each task one core."""
    profile = Profile.model_validate_json(profile_json)
    for batch in batches:
        blocks = (Block.from_bytes(value.as_py()) for value in batch["value"])
        decoded = [decode_block(profile, block, threads=1).to_bytes() for block in blocks]
        yield batch.set_column(2, "value", pa.array(decoded, batch["value"].type))
