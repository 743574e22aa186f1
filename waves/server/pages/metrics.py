"""`/metrics`, in Prometheus's text format."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, disable_created_metrics, generate_latest

from waves.console.metrics import SiteMetrics
from waves.server.guard import Viewer
from waves.server.state import State

router = APIRouter()
disable_created_metrics()  # type: ignore[no-untyped-call]


@router.get("/metrics")
def metrics(served: State, person: Viewer) -> Response:
    site, registry = served.site, CollectorRegistry()
    registry.register(SiteMetrics(site, served.boards, served.speed.current(site)))
    registry.register(served.requests.counts)
    registry.register(served.requests.seconds)
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)
