"""How the outbox stands, for `waves status`, the console and `/metrics`."""

from dataclasses import dataclass

from waves import clock
from waves.delivery.outbox import BODY_KEPT, open_outbox, outbox_path
from waves.site import Site
from waves.timeline import MINUTE, Instant

_STUCK_AFTER = 15 * MINUTE


@dataclass(frozen=True)
class DeliveryState:
    recipients: int
    pending: int = 0
    failed: int = 0
    """Of the last two weeks, which is as long as one can be tried again."""
    sent: int = 0
    last_sent_at: Instant | None = None
    waiting_since: Instant | None = None
    """When the oldest pending message was queued."""
    error: str | None = None
    """Why that one waits, or else why the last one failed. It may name a recipient."""

    @property
    def stuck_since(self) -> Instant | None:
        since = self.waiting_since
        return since if since and clock.now() - since > _STUCK_AFTER else None


def delivery_state(site: Site) -> DeliveryState:
    """A few indexed reads. It creates no file."""
    recipients = len(site.settings.recipients)
    if not outbox_path(site.var).exists():
        return DeliveryState(recipients)
    with open_outbox(site.var) as outbox:
        waiting, sent = outbox.longest_waiting(), outbox.last_ended("sent")
        failed = outbox.count("failed", clock.now() - BODY_KEPT)
        errors = (each.error for each in (waiting, outbox.last_ended("failed") if failed else None) if each)
        return DeliveryState(
            recipients,
            outbox.count("pending"),
            failed,
            outbox.count("sent"),
            sent.ended_at if sent else None,
            waiting.queued_at if waiting else None,
            next(filter(None, errors), None),
        )
