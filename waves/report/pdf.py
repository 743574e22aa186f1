"""Prints a page of the report as a PDF, which is then kept beside it."""

import io
import re
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any
from xml.etree.ElementTree import Element, SubElement

from waves.digests import digest
from waves.errors import WavesError
from waves.files import replacing

# The greatest rises come first. A thousand sectors would be twenty pages, and slow to print.
PRINTED_NIGHTS = 100

# Pango's font maps are not safe across threads, and a second reader of one page then finds its PDF made.
_PRINTING = Lock()
_STYLES = Path(__file__).parent / "templates"
_SVG = "{http://www.w3.org/2000/svg}"
_ABSCISSA = re.compile(r"[\d.]+(?=,)|(?<=H)[\d.]+")
# Width over height, as paper.css has them.
_PLOT, _SPARKLINE = 4.2, 10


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
        document = engine.HTML(string=html, url_fetcher=engine.URLFetcher(allowed_protocols=()))
        _fit_to_paper(document.etree_element)
        pdf: bytes = document.write_pdf()
        with replacing(kept) as draft:
            draft.write_bytes(pdf)
    return pdf


def _fit_to_paper(page: Element) -> None:
    sheet, strokes = ((_STYLES / name).read_text("utf-8") for name in ("paper.css", "paper-drawings.css"))
    for style in page.iter("style"):
        style.text = f"{style.text}{sheet}"
    for rows in page.iterfind(".//section[@id='nights']/table/tbody"):
        del rows[PRINTED_NIGHTS:]
    for drawing in page.iter(f"{_SVG}svg"):
        if drawing.get("preserveAspectRatio") == "none":
            _widen(drawing, _SPARKLINE if drawing.get("class") == "spark" else _PLOT)
        SubElement(drawing, f"{_SVG}style").text = strokes


def _widen(drawing: Element, ratio: float) -> None:
    """A browser stretches a square drawing and keeps its strokes even. WeasyPrint would stretch them too."""

    def widened(text: str) -> str:
        return f"{float(text) * ratio:.2f}"

    drawing.set("viewBox", f"0 0 {100 * ratio:g} 100")
    for shape in drawing:
        if path := shape.get("d"):
            shape.set("d", _ABSCISSA.sub(lambda x: widened(x[0]), path))
        shape.attrib.update({name: widened(shape.attrib[name]) for name in ("x", "width") if name in shape.attrib})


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
