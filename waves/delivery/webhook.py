"""Writes a notice as an event, and posts it with the signature of Standard Webhooks."""

import base64
import hmac
import json
import ssl
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from waves import clock
from waves.delivery.calls import call
from waves.delivery.courier import Unequipped
from waves.delivery.credentials import read_secret, tls_context
from waves.delivery.notices import Notice, one_line
from waves.delivery.outbox import Message
from waves.site.delivery import WEBHOOK_SECRET
from waves.timeline import SECOND, moment

_SHORTEST_KEY = 24


def write_event(notice: Notice) -> bytes:
    event = {
        "type": notice.event,
        "timestamp": moment(clock.now()).isoformat(timespec="seconds"),
        "text": one_line(notice.subject),
        "data": notice.data,
    }
    return json.dumps(event, default=str).encode()


@dataclass(frozen=True)
class Webhook:
    url: str
    folder: Path
    """Where the two paths start."""
    secret_file: str | None = None
    ca_file: str | None = None

    def credentials(self) -> tuple[bytes, ssl.SSLContext]:
        key = signing_key(read_secret(self.folder, self.secret_file, WEBHOOK_SECRET))
        return key, tls_context(self.folder, self.ca_file)

    def send(self, message: Message, body: bytes) -> None:
        key, tls = self.credentials()
        headers = {"content-type": "application/json"} | signed(message.uid, body, [key])
        call("the webhook", "POST", self.url, tls, content=body, headers=headers)


def signing_key(secret: str) -> bytes:
    digits = secret.strip().removeprefix("whsec_").rstrip("=")
    try:
        key = base64.b64decode(digits + "=" * (-len(digits) % 4), validate=True)
    except ValueError:
        key = b""
    if len(key) < _SHORTEST_KEY:
        remedy = "Make one with: echo whsec_$(openssl rand -base64 32)"
        raise Unequipped(f"a webhook's secret is at least {_SHORTEST_KEY} bytes in base64. {remedy}")
    return key


def signed(uid: str, body: bytes, keys: Sequence[bytes]) -> dict[str, str]:
    """The headers. A receiver needs any one of the keys."""
    at = str(clock.now() // SECOND)
    signatures = (base64.b64encode(hmac.digest(key, f"{uid}.{at}.".encode() + body, "sha256")) for key in keys)
    return {
        "webhook-id": uid,
        "webhook-timestamp": at,
        "webhook-signature": " ".join(f"v1,{each.decode()}" for each in signatures),
    }
