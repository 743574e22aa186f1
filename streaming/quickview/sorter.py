"""The last part: takes the decoded blocks in order, each once, and makes the products of the pass."""

from collections.abc import Callable
from threading import Event

from streaming.quickview.notices import Notices
from streaming.quickview.ordering import InOrder
from streaming.quickview.passes import Pass
from streaming.quickview.waiting import Wait, despite_outages
from waves.errors import WavesError
from waves.quickview.counters import Counters
from waves.quickview.link import Decoded
from waves.quickview.products import Products
from waves.quickview.profile import Profile
from waves.quickview.summary import Summary


def profile_of(pass_: Pass, stop: Event) -> Profile:
    """It waits for the synchroniser."""
    with pass_.explaining(), Notices(pass_, stop) as notices:
        return Profile.model_validate_json(notices.beginning().profile)


def sort(pass_: Pass, products: Products, stop: Event, watch: Callable[[Counters], None] = lambda _: None) -> Summary:
    """From the first block, whatever an earlier sorter did. Raises WavesError at a block that will never come."""
    with pass_.explaining(), Notices(pass_, stop) as notices:
        partitions = notices.beginning().partitions
        with despite_outages(lambda: InOrder(pass_.clients, pass_.decoded, partitions), stop) as blocks:
            while True:
                decoded = Decoded.from_bytes(_next(blocks, notices, stop, products.refresh))
                products.add(decoded)
                watch(products.counters)
                if decoded.is_last:
                    return products.finish()


def _next(blocks: InOrder, notices: Notices, stop: Event, meanwhile: Callable[[], None]) -> bytes:
    wait, number = Wait(stop), blocks.awaited
    wait.go_on(f"block {number}")
    while (message := despite_outages(blocks.take, stop)) is None:
        meanwhile()
        notices.look()
        if notices.is_decoded and despite_outages(blocks.is_exhausted, stop):
            raise WavesError(
                f"block {number} of {notices.total} is gone from Kafka, so the products stop there. "
                "The stored stream is whole: give it to waves quickview decode."
            )
        wait.go_on(f"block {number}, from the {'decoders' if number < notices.stored else 'synchroniser'}")
    return message
