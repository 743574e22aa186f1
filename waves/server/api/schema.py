"""The description of the API itself."""

from fastapi import APIRouter, Request
from fastapi.responses import JSONResponse

from waves.server.guard import Viewer
from waves.server.schema import schema_of

router = APIRouter()


@router.get("/openapi.json", include_in_schema=False)
def openapi(request: Request, _: Viewer) -> JSONResponse:
    return JSONResponse(schema_of(request.app))
