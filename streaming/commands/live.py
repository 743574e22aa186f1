"""Commands that run the speed layer, and say how far it has come."""

from waves.cli.conventions import ListFormat, SiteFolder, UnheldSite, print_ready, print_records
from waves.interrupts import stop_on_interrupt


def live(site: UnheldSite) -> None:
    """Run a worker of the speed layer, on a running Kafka and Redis. Start several to share the work."""

    from streaming.servers.handover import starting_site
    from streaming.worker import Worker
    from waves.care.watch import keeping_watch
    from waves.pause import serving
    from waves.site.swap import finish_restore

    with serving(site), stop_on_interrupt() as stop:
        finish_restore(site)
        with keeping_watch(loaded := starting_site(site)):
            Worker(loaded).run(stop, print_ready)


def lag(site: SiteFolder, format: ListFormat = "table") -> None:
    """Show how far each filter of the speed layer has come, and which worker runs it."""
    from streaming.connections import Connections
    from streaming.lag import progress
    from waves.site import load_site

    loaded = load_site(site)
    with (connections := Connections.of(loaded)).explaining():
        found = progress(connections)
    rows = (
        (
            each.filter,
            each.worker or ("none" if format == "table" else None),
            each.watermark and loaded.calendar.local(each.watermark),
            each.unread,
            each.late,
            each.problem,
        )
        for each in found
    )
    print_records(("filter", "worker", "watermark", "unread", "late", "problem"), rows, format)
