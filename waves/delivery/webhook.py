"""Writes a notice as an event, and posts it with the signature of Standard Webhooks."""

import base64
import hmac
import json
import ssl
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import httpx

from waves import clock
from waves.delivery.courier import Deferred, Rejected, Unequipped, Unreachable
from waves.delivery.credentials import read_secret, tls_context
from waves.delivery.notices import Notice, one_line
from waves.delivery.outbox import Message
from waves.site.delivery import WEBHOOK_SECRET
from waves.timeline import HOUR, SECOND, moment

TIMEOUT_SECONDS = 15
_SHORTEST_KEY = 24
# A receiver that is being deployed, or given its secret, answers these for a while.
_PASSING = {401, 403, 404, 408, 409, 425, 429}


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
        secret = read_secret(self.folder, self.secret_file, WEBHOOK_SECRET).strip().removeprefix("whsec_")
        try:
            key = base64.b64decode(secret.rstrip("=") + "=" * (-len(secret.rstrip("=")) % 4), validate=True)
        except ValueError:
            key = b""
        if len(key) < _SHORTEST_KEY:
            remedy = "Make one with: echo whsec_$(openssl rand -base64 32)"
            raise Unequipped(f"a webhook's secret is at least {_SHORTEST_KEY} bytes in base64. {remedy}")
        return key, tls_context(self.folder, self.ca_file)

    def send(self, message: Message, body: bytes) -> None:
        (key, tls), at = self.credentials(), str(clock.now() // SECOND)
        signature = hmac.digest(key, f"{message.uid}.{at}.".encode() + body, "sha256")
        headers = {
            "content-type": "application/json",
            "user-agent": "WAVES",
            "webhook-id": message.uid,
            "webhook-timestamp": at,
            "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
        }
        is_local = urlsplit(self.url).hostname in ("127.0.0.1", "localhost", "::1")
        try:
            # As a stream, so that the answer's body, which may have no end, is not read.
            with (
                httpx.Client(verify=tls, timeout=TIMEOUT_SECONDS, trust_env=not is_local) as client,
                client.stream("POST", self.url, content=body, headers=headers, follow_redirects=False) as answer,
            ):
                _judge(answer)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise Unreachable(f"the webhook cannot be reached: {error or type(error).__name__}.") from None


def _judge(answer: httpx.Response) -> None:
    said = f"the webhook answers {answer.status_code} {httpx.codes.get_reason_phrase(answer.status_code)}".strip()
    if answer.is_redirect:
        raise Rejected(f"{said}, and redirects are not followed. Give its final address.")
    if answer.is_server_error or answer.status_code in _PASSING:
        wait = answer.headers.get("retry-after", "")[:9]
        raise Deferred(f"{said}.", min(int(wait) * SECOND, HOUR) if wait.isdecimal() else 0)
    if not answer.is_success:
        raise Rejected(f"{said}.")
