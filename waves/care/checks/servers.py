"""Whether the site's programs and servers run, and keep up."""

import os
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

from waves.care.airflow import health
from waves.care.airflow_home import Home
from waves.care.findings import Finding, first_few
from waves.care.programs import is_up, programs, up_mark
from waves.errors import WavesError
from waves.live.state import speed_layer
from waves.serving.remote import RemoteStore, outside_store
from waves.site import Site
from waves.site.triplestore import PASSWORD

_PATIENCE_S = 5
_FAR_BEHIND = 100_000


def running(site: Site) -> Iterator[Finding]:
    """The programs of waves up"""
    if not is_up(site):
        problem = "waves up is not running, so it schedules no morning run and gives no live alert."
        if up_mark(site).exists():
            yield Finding("stopped", problem, f"Start it. If the site now does without it, delete {up_mark(site)}.")
        elif not site.settings.airflow.url:
            yield Finding("stopped", problem, "Start it, unless you schedule waves run yourself.", "note")
    for program in programs(site):
        remedy = f"See {program.log}. waves up keeps starting it again."
        if program.state == "failing":
            problem = f"{program.name} has failed {program.failures} times in ten minutes. {program.last_failure}"
            yield Finding("program", problem, remedy)
        elif program.state == "down":
            yield Finding("program", f"{program.name} is down. {program.last_failure or ''}".strip(), remedy)


def airflow(site: Site) -> Iterator[Finding]:
    """Airflow"""
    found = health(site)
    remedy = (
        "Check that it runs, and url under [airflow]." if site.settings.airflow.url else f"See {Home.of(site).logs}."
    )
    if found.state == "unreachable":
        yield Finding("airflow", f"Airflow does not answer at {found.url}.", remedy)
    elif found.state == "unhealthy":
        yield Finding("airflow", f"In the Airflow at {found.url}, not all is well: {', '.join(found.failing)}.", remedy)


def lag(site: Site) -> Iterator[Finding]:
    """The speed layer"""
    layer = speed_layer(site)
    if layer.trouble and not layer.is_off:
        yield Finding.of("speed_layer", layer.trouble, "waves lag tells more.")
    if unread := sum(each.unread or 0 for each in layer.filters) // _FAR_BEHIND * _FAR_BEHIND:
        problem = f"The speed layer has more than {unread:,} messages to read."
        yield Finding("speed_layer", problem, "If waves lag shows no gain, raise workers under [live].")
    stuck = [each for each in layer.filters if each.problem]
    yield from first_few(
        [Finding.of("speed_layer", f"{each.name}: {each.problem}", "See waves lag.") for each in stuck]
    )


def triplestore(site: Site) -> Iterator[Finding]:
    """The outside triplestore"""
    if site.settings.triplestore.user and not os.environ.get(PASSWORD):
        return
    try:
        if remote := outside_store(site):
            with closing(RemoteStore(replace(remote, seconds=min(remote.seconds, _PATIENCE_S)))) as store:
                store.versions()
    except WavesError as error:
        yield Finding.of("triplestore", error, "Check that it runs, and [triplestore] in site.toml.")
