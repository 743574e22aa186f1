"""The API's reference, drawn from its schema."""

from fastapi import APIRouter, Response

from waves.access.address import console_url
from waves.console.reference import models_of, operations_by_tag
from waves.server.schema import schema_of
from waves.server.screen import Screen

router = APIRouter()


@router.get("/api")
def reference(screen: Screen) -> Response:
    document = schema_of(screen.request.app)
    tags, models = operations_by_tag(document), models_of(document)
    return screen.render("reference.html", tags=tags, models=models, url=console_url(screen.site))
