"""Journals filled without a run, for tests of what reads them."""

from datetime import UTC, datetime

from waves import load_site
from waves.results import Alert
from waves.serving.journal import open_journal
from waves.serving.live import record_live
from waves.serving.records import Status
from waves.timeline import HOUR, instant

START = instant(datetime(2024, 2, 1, tzinfo=UTC))


def alert(sector="North", flow=10.0, hour=0, ended=None, kind="burst", sensor=None):
    """Detected at an hour since START."""
    at = START + hour * HOUR
    return Alert("losses", kind, sector, sensor, at - HOUR, at, ended and START + ended * HOUR, flow)


def tell(folder, *alerts, hour=1):
    """As the speed layer would after the step that ends at that hour. Returns the ids of the new ones."""
    return [each.id for each in record_live(load_site(folder), "losses", 1, alerts, START + hour * HOUR)]


def assign(folder, alert_id, name):
    with open_journal(load_site(folder)) as journal:
        journal.add_status(alert_id, Status(act="assign", assignee=name))
