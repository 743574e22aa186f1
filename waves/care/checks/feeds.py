"""Whether the site's feeds have a runner, and their sources answer."""

from collections.abc import Iterator

from waves.care.feeds import failing_sources, feeds_status
from waves.care.findings import Finding, first_few
from waves.errors import InputError
from waves.site import Site
from waves.site.load import load_table

# The web fails now and then, and back-off sees to that.
_FAULT_FROM = 5


def sources(site: Site) -> Iterator[Finding]:
    """The feeds"""
    if (status := feeds_status(site)) is None:
        return
    if status.subscriptions and not status.running:
        problem = "The feeds have subscribers and no runner."
        yield Finding("feeds", problem, "Start waves up, unless you schedule waves feeds run --once yourself.", "note")
    yield from first_few(
        [
            Finding(
                "feed_source",
                f"{address} has failed {'once' if failures == 1 else f'{failures} times in a row'}: {error}",
                "It is asked again, less often. Correct its address, or drop what reads it.",
                "fault" if failures >= _FAULT_FROM else "note",
            )
            for address, failures, error in failing_sources(site)
        ]
    )


def settings(site: Site) -> Iterator[Finding]:
    """The feeds' settings"""
    if site.settings.feeds:
        from waves.feeds.service import FeedsSettings

        try:
            load_table(site.folder / "site.toml", FeedsSettings, under="feeds")
        except InputError as error:
            yield Finding.of("settings", error, "Correct it: the feeds do not start until then.")
