"""Prints a page of the report as a PDF, which is then kept beside it."""

import io
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any

from waves.errors import WavesError
from waves.files import replacing
from waves.site.model import digest

# Pango's font maps are not safe across threads, and a second reader of one page then finds its PDF made.
_PRINTING = Lock()


class NoPrinter(WavesError):
    """WeasyPrint lacks a library of the system."""


def report_pdf(page: Path) -> bytes:
    """`page` is what `report_page` gave. The first call takes seconds. Raises NoPrinter."""
    html = page.read_text(encoding="utf-8")
    kept = page.with_name(f"{page.stem}.{digest(html)[:12]}.pdf")
    with _PRINTING:
        try:
            return kept.read_bytes()
        except FileNotFoundError:
            engine = printer()
        pdf: bytes = engine.HTML(string=html, url_fetcher=engine.URLFetcher(allowed_protocols=())).write_pdf()
        with replacing(kept) as draft:
            draft.write_bytes(pdf)
    return pdf


@cache
def printer() -> Any:
    try:
        # Without Pango it prints advice to standard output, which is for results.
        with redirect_stdout(io.StringIO()):
            import weasyprint
    except (ImportError, OSError):
        remedy = "On Debian: sudo apt-get install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0"
        raise NoPrinter(f"no PDF can be made, since the Pango library is missing. {remedy}") from None
    return weasyprint
