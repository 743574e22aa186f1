"""The figures of a sector or a sensor, to download."""

from io import BytesIO
from typing import Any, Literal
from urllib.parse import quote

import pyarrow as pa
from fastapi import APIRouter, Response

from waves.adapter import FORMS, write_table
from waves.console.exports import spreadsheet_csv
from waves.console.network.series import SectorStep, SensorStep, sector_series, sensor_series
from waves.console.network.view import View
from waves.server.api.network import First, Last
from waves.server.attachments import XLSX
from waves.server.protocol import Refused
from waves.server.views import Network

router = APIRouter(tags=["network"])

Format = Literal["json", "csv", "xlsx"]
_TYPES = {
    "json": "application/json",
    "csv": "text/csv",
    "xlsx": XLSX,
}
_TABLES: dict[int | str, dict[str, Any]] = {200: {"content": {each: {} for each in _TYPES.values()}}}
_MOST_ROWS = 1_000_000


@router.get("/series/sectors/{name:path}", response_class=Response, responses=_TABLES)
def series_of_sector(
    network: Network,
    name: str,
    step: SectorStep = "day",
    first: First = None,
    last: Last = None,
    format: Format = "json",
) -> Response:
    """Download a sector's days, or its hours for up to 366 days."""
    with network.of_sector(name) as view:
        return _download(view, sector_series(view, name, step, first, last), f"{name}-{step}s", format)


@router.get("/series/sensors/{name:path}", response_class=Response, responses=_TABLES)
def series_of_sensor(
    network: Network,
    name: str,
    step: SensorStep = "day",
    first: First = None,
    last: Last = None,
    format: Format = "json",
) -> Response:
    """Download a sensor's days, its hours for up to 366 days, or its readings for up to 92."""
    with network.of_sensor(name) as (view, sensor):
        return _download(view, sensor_series(view, sensor, step, first, last), f"{sensor}-{step}s", format)


def _download(view: View, rows: pa.Table, title: str, format: Format) -> Response:
    if len(rows) > _MOST_ROWS:
        raise Refused(400, f"that is {len(rows):,} rows, and the most is {_MOST_ROWS:,}. Ask for fewer days.")
    form = spreadsheet_csv(view.say) if format == "csv" else FORMS[format]
    write_table(rows.to_reader(), form, output := BytesIO(), view.site.calendar.zone)
    disposition = f"attachment; filename*=UTF-8''{quote(title.replace('/', '_'), safe='')}.{format}"
    return Response(output.getvalue(), media_type=_TYPES[format], headers={"Content-Disposition": disposition})
