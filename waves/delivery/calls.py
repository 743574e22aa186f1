"""One HTTP request that hands a message over, and what its answer means for the outbox."""

import ssl
from typing import Any
from urllib.parse import urlsplit

import httpx

from waves.delivery.courier import Deferred, Rejected, Unreachable
from waves.timeline import HOUR, SECOND

TIMEOUT_SECONDS = 15
# A receiver that is being deployed, or given its secret, answers these for a while.
_PASSING = {401, 403, 404, 408, 409, 425, 429}


def call(
    who: str, method: str, url: str, tls: ssl.SSLContext, transport: httpx.BaseTransport | None = None, **request: Any
) -> None:
    """`who` names the other side in errors, since its address may hold a token. `request` is as httpx takes it."""
    may_use_a_proxy = not transport and urlsplit(url).hostname not in ("127.0.0.1", "localhost", "::1")
    try:
        # As a stream, so that the answer's body, which may have no end, is not read.
        with (
            httpx.Client(
                verify=tls,
                transport=transport,
                timeout=TIMEOUT_SECONDS,
                trust_env=may_use_a_proxy,
                headers={"user-agent": "WAVES"},
            ) as client,
            client.stream(method, url, follow_redirects=False, **request) as answer,
        ):
            _judge(who, answer)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise Unreachable(f"{who} cannot be reached: {error or type(error).__name__}.") from None


def _judge(who: str, answer: httpx.Response) -> None:
    said = f"{who} answers {answer.status_code} {httpx.codes.get_reason_phrase(answer.status_code)}".strip()
    if answer.is_redirect:
        raise Rejected(f"{said}, and redirects are not followed. Give its final address.")
    if answer.is_server_error or answer.status_code in _PASSING:
        wait = answer.headers.get("retry-after", "")[:9]
        raise Deferred(f"{said}.", min(int(wait) * SECOND, HOUR) if wait.isdecimal() else 0)
    if not answer.is_success:
        raise Rejected(f"{said}.")
