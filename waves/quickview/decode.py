"""Decodes a pass in one process."""

import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from waves.quickview.counters import Counters
from waves.quickview.link import Synchroniser, decode_block
from waves.quickview.products import Products
from waves.quickview.profile import Profile
from waves.quickview.summary import Summary


def decode(
    chunks: Iterable[bytes], profile: Profile, out: Path, watch: Callable[[Counters], None] = lambda _: None
) -> Summary:
    """The products do not depend on how the stream is cut into `chunks`."""
    synchroniser = Synchroniser(profile)
    with Products(profile, out) as products:
        for chunk in chunks:
            for block in synchroniser.feed(chunk):
                products.add(decode_block(profile, block))
            products.refresh()
            watch(products.counters)
        for block in synchroniser.finish():
            products.add(decode_block(profile, block))
        return products.finish()


def paced(chunks: Iterable[bytes], bytes_a_second: float) -> Iterator[bytes]:
    """Give a recording as slowly as it came from the sky."""
    start, given = time.monotonic(), 0
    for chunk in chunks:
        given += len(chunk)
        time.sleep(max(0.0, start + given / bytes_a_second - time.monotonic()))
        yield chunk
