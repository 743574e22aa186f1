"""Where a day's report is kept: in each language that someone reads, with customers' data and without."""

import shutil
from collections.abc import Mapping
from datetime import date
from pathlib import Path

from waves.files import replacing
from waves.site import Site


def report_path(site: Site, day: date) -> Path:
    """The whole report, in the site's language."""
    return site.var / "reports" / str(day) / "index.html"


def report_days(site: Site) -> list[date]:
    """Those that have a report, the last first."""
    folders = site.var.glob("reports/[0-9][0-9][0-9][0-9]-[01][0-9]-[0-3][0-9]")
    return sorted((date.fromisoformat(each.name) for each in folders if (each / "index.html").exists()), reverse=True)


def report_page(site: Site, day: date, *, customers: bool = False, language: str | None = None) -> Path | None:
    """The page to show someone, in another language if it was not written in theirs. None if there is none for them."""
    whole, kinds = report_path(site, day), ("full", "shared") if customers else ("shared",)
    codes = language or site.settings.language, site.settings.language, "*"
    pages = (page for code in codes for kind in kinds for page in whole.parent.glob(f"{kind}.{code}.html"))
    # An earlier release wrote only the whole report.
    return next(pages, whole if whole.exists() and (customers or not has_customers(site)) else None)


def has_customers(site: Site) -> bool:
    return bool(site.customers) or any(site.var.glob("lake/customers/*"))


def store_editions(site: Site, day: date, pages: Mapping[tuple[str, bool], str]) -> Path:
    """`pages` is by language, and by whether the page holds customers' data. `index.html` is written last."""
    whole = report_path(site, day)
    files = {
        whole.with_name(f"{'full' if customers else 'shared'}.{code}.html"): page
        for (code, customers), page in pages.items()
        if not customers or page != pages[code, False]
    }
    files[whole] = pages[site.settings.language, True]
    for file, page in files.items():
        with replacing(file) as draft:
            draft.write_text(page, encoding="utf-8")
    for pattern in ("full.*", "shared.*", "index.*.pdf"):
        for stale in set(whole.parent.glob(pattern)) - files.keys():
            stale.unlink(missing_ok=True)
    return whole


def withdraw_full_editions(site: Site, day: date) -> None:
    """Leave only the pages without customers' data. The others may quote a row that was set aside."""
    whole = report_path(site, day)
    if (shared := report_page(site, day)) is None or shared == whole:
        return
    with replacing(whole) as draft:
        draft.write_bytes(shared.read_bytes())
    for file in [*whole.parent.glob("full.*"), *whole.parent.glob("index.*.pdf")]:
        file.unlink(missing_ok=True)


def delete_editions(site: Site, day: date) -> None:
    if (folder := report_path(site, day).parent).exists():
        shutil.rmtree(folder)
