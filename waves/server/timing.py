"""Counts and times requests, by the pattern of their route, so that no address makes a label of its own."""

import time
from http import HTTPMethod

from prometheus_client import Counter, Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_BUCKETS = (0.01, 0.05, 0.25, 1, 5, 30)


class RequestMetrics:
    def __init__(self) -> None:
        self.counts = Counter("waves_http_requests", "Requests.", ["route", "method", "status"], registry=None)
        self.seconds = Histogram(
            "waves_http_request_seconds", "Time until the answer begins.", ["route"], registry=None, buckets=_BUCKETS
        )


class Timing:
    def __init__(self, app: ASGIApp, metrics: RequestMetrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, has_answered = time.monotonic(), False

        def record(status: int) -> None:
            route = getattr(scope.get("route"), "path_format", "other")
            method = scope["method"] if scope.get("method") in HTTPMethod.__members__ else "other"
            self._metrics.counts.labels(route, method, status).inc()
            self._metrics.seconds.labels(route).observe(time.monotonic() - started)

        async def send_and_record(message: Message) -> None:
            nonlocal has_answered
            if message["type"] == "http.response.start":
                has_answered = True
                record(message["status"])
            await send(message)

        try:
            await self._app(scope, receive, send_and_record)
        except Exception:
            if not has_answered:
                record(500)
            raise
