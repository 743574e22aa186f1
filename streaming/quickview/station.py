"""The synchroniser as a process of its own, beside the demodulator. Whatever befalls Kafka, the recording goes on."""

import logging
import signal
from threading import Event

from streaming.quickview.brokers import require_brokers
from streaming.quickview.passes import Pass
from streaming.quickview.synchroniser import synchronise
from streaming.quickview.topology import Topology
from waves.errors import WavesError
from waves.interrupts import on_interrupt
from waves.quickview.profile import Profile
from waves.quickview.recording import Recording

log = logging.getLogger(__name__)


def send_pass(recording: Recording, profile: Profile, topology: Topology, name: str, stop: Event) -> int:
    """A first Ctrl-C ends a stream, and so its pass. Any other signal leaves the pass open, to be taken up again."""
    may_end = recording.is_live

    def interrupt(number: int) -> None:
        nonlocal may_end
        if not (may_end and number == signal.SIGINT):
            stop.set()
        may_end = False
        recording.stop()

    with on_interrupt(interrupt), recording:
        if recording.is_live:
            log.info("Recording into %s. Ctrl-C ends the pass.", recording.path)
        try:
            return synchronise(Pass(name, topology, require_brokers(topology)), profile, recording.chunks(), stop)
        except WavesError as error:
            if recording.is_live:
                log.error("%s The stream goes on into %s until it ends.", error, recording.path)
                recording.wait()
            raise
