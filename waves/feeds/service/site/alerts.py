"""The site's alerts as a source, from both layers. None on a customer's meter ever leaves here."""

from collections import defaultdict
from dataclasses import dataclass
from threading import Lock
from urllib.parse import quote

from waves.access.address import console_url
from waves.delivery.wording import flow_of, lines_of
from waves.feeds.acquisition import SourceSpec
from waves.feeds.formats import Document, as_html
from waves.feeds.items import Entry, Item
from waves.files import stamp_of
from waves.language import Language
from waves.report.titles import title_of
from waves.results import Alert
from waves.serving.journal import open_journal
from waves.serving.records import Published
from waves.site import Site, load_site
from waves.site.load import edits_of
from waves.site.model import Sector

ALERTS = "waves:alerts"

_LATEST = 1_000
_MOST_OPEN = 4_000


@dataclass(frozen=True)
class Snapshot:
    stamp: object
    site: Site
    items: tuple[Item, ...]
    """Each under its alert's id, and seen when the alert was raised."""


class AlertSource:
    def __init__(self, site: Site) -> None:
        self._site, self._lock = site, Lock()
        self._last: Snapshot | None = None

    def __call__(self, _: SourceSpec) -> Document:
        found = self.snapshot()
        site = found.site
        return Document(
            Language(site.settings.language, site.calendar)("delivery_feed", site=site.name),
            link=f"{console_url(site)}/",
            language=site.settings.language,
            entries=tuple(item.entry for item in reversed(found.items)),
            has_sure_ids=True,
        )

    @property
    def stamp(self) -> object:
        return edits_of(self._site.folder), stamp_of(self._site.journal_file), console_url(self._site)

    def snapshot(self) -> Snapshot:
        """It fails while site.toml has a mistake, since that file may have just made a meter a customer's."""
        with self._lock:
            if self._last is None or self._last.stamp != self.stamp:
                stamp, site = self.stamp, load_site(self._site.folder)
                self._site, self._last = site, Snapshot(stamp, site, _items(site))
            return self._last


def _items(site: Site) -> tuple[Item, ...]:
    if not site.journal_file.exists():
        return ()
    with open_journal(site) as journal:
        alerts = [each for each in journal.alerts() if each.verdict != "retracted" and not site.is_personal(each.alert)]
    still_open = [each for each in alerts[:-_LATEST] if each.alert.ended_at is None]
    say, console, places = Language(site.settings.language, site.calendar), console_url(site), _Places(site)
    return tuple(
        Item(
            each.id,
            ALERTS,
            max(each.recorded_at or 0, each.alert.detected_at),
            each.alert.started_at,
            _entry(site, each, say, console, places.of(each.alert)),
        )
        for each in still_open[-_MOST_OPEN:] + alerts[-_LATEST:]
    )


def _entry(site: Site, published: Published, say: Language, console: str, places: tuple[str, ...]) -> Entry:
    alert = published.alert
    first, *rest = lines_of(site, alert, published.pipe, say, [published.id, *filter(None, [flow_of(alert, say)])])
    return Entry(
        id=published.id,
        title=title_of(alert, say),
        description=as_html(" ".join([f"{first}.", *rest])),
        link=f"{console}/alerts/{quote(published.id)}",
        authors=(site.name,),
        categories=(alert.kind,),
        language=say.code,
        published=alert.started_at,
        updated=alert.detected_at,
        places=places,
    )


class _Places:
    def __init__(self, site: Site) -> None:
        self._sectors: dict[str, list[Sector]] = defaultdict(list)
        self._of_sensor: dict[str, list[Sector]] = defaultdict(list)
        for sector in site.sectors:
            self._sectors[sector.id].append(sector)
            for meter in sector.weights:
                self._of_sensor[meter].append(sector)
        for sensor in site.sensors:
            self._of_sensor[sensor.id] += self._sectors[sensor.entry.sector or ""]

    def of(self, alert: Alert) -> tuple[str, ...]:
        """Those of its sector as it was then. One on a boundary meter has the sectors of both sides."""
        sectors = self._sectors[alert.sector] if alert.sector else self._of_sensor[alert.sensor or ""]
        then = (each for each in sectors if each.period.start <= alert.detected_at <= each.period.end)
        names = [alert.sector, *(name for each in then for name in (each.id, *each.entry.places))]
        return tuple(dict.fromkeys(filter(None, names)))
