"""Alerts as files: tables for a spreadsheet, and GeoJSON (RFC 7946) for a GIS."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from io import BytesIO
from typing import Literal

import pyarrow as pa

from waves.adapter.tables import write_table
from waves.console.alerts import AlertRow, row_of
from waves.console.maps import plan_of
from waves.console.outlines import outlines_of
from waves.forms import Form
from waves.language import Language
from waves.serving.triage import Case
from waves.site import Site
from waves.timeline import TIMESTAMP

_FEATURES_AT_ONCE = 200


def spreadsheet_csv(say: Language) -> Form:
    """As a spreadsheet in that language expects it. Without a byte order mark, Excel garbles accents."""
    mark = say("decimal")
    return Form("csv", ";" if mark == "," else ",", mark, "utf-8-sig")


def table_of(site: Site, cases: Sequence[Case], say: Language, format: Literal["csv", "xlsx"]) -> bytes:
    rows, output = [row_of(site, case, say) for case in cases], BytesIO()
    table = pa.table(
        {
            name: pa.array([getattr(row, name) for row in rows], TIMESTAMP if name.endswith("_at") else None)
            for name in AlertRow.model_fields
        }
    )
    form = spreadsheet_csv(say) if format == "csv" else Form(format)
    write_table(table.to_reader(), form, output, site.calendar.zone)
    return output.getvalue()


def features_of(site: Site, cases: Sequence[Case], say: Language) -> Iterator[str]:
    """In pieces, since each alert repeats its sector's outline."""
    geometry = _geometries(site)
    yield '{"type":"FeatureCollection","features":['
    for start in range(0, len(cases), _FEATURES_AT_ONCE):
        rows = (row_of(site, case, say) for case in cases[start : start + _FEATURES_AT_ONCE])
        features = (
            f'\n{{"type":"Feature","id":"{row.id}","geometry":{geometry(row.sector, row.pipe)},'
            f'"properties":{row.model_dump_json()}}}'
            for row in rows
        )
        yield ("," if start else "") + ",".join(features)
    yield "\n]}\n"


def _geometries(site: Site) -> Callable[[str | None, str | None], str]:
    # GeoJSON is in longitude and latitude, to which a model without a crs cannot be brought.
    plan, outlines = plan_of(site) if site.settings.crs else None, outlines_of(site)

    @cache
    def geometry(sector: str | None, pipe: str | None) -> str:
        """The located pipe, or else the sector's outline."""
        if plan and pipe and (lines := plan.lines([pipe])).coordinates:
            return lines.model_dump_json()
        return outlines[sector].model_dump_json() if sector is not None and sector in outlines else "null"

    return geometry
