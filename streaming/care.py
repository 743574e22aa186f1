"""What `waves status` and `waves doctor` cannot learn without this package. It plugs in by `waves.probes`."""

from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import quote

import httpx

from streaming.connections import Connections
from streaming.dead_letters import DeadLetter, dead_letters
from streaming.gateways.address import http_url
from streaming.servers.addresses import log_file, running_addresses
from streaming.servers.airflow.configuration import USER, password
from streaming.servers.ports import LOOPBACK
from streaming.servers.redis_server import redis_program
from waves import clock
from waves.care.airflow import airflow_url, dag_id, dag_url
from waves.care.airflow_home import Home
from waves.care.findings import Check, Finding
from waves.care.programs import up_mark
from waves.errors import WavesError
from waves.files import is_locked
from waves.site import Site
from waves.timeline import DAY

_LETTERS_READ = 100


def addresses(site: Site) -> dict[str, str | None]:
    """By program."""
    ports = running_addresses(site).ports
    # Before the gateway has run, to ask for its address would be to choose its port.
    is_settled = not site.is_draft and is_locked(log_file(site, "gateway").with_suffix(".lock"))
    gateway = http_url(site) if is_settled else None
    return {name: f"{LOOPBACK}:{port}" for name, port in ports.items()} | {"gateway": gateway}


def redis_server(site: Site) -> Iterator[Finding]:
    """redis-server"""
    try:
        if not site.settings.live.redis:
            redis_program()
    except WavesError as error:
        yield Finding.of("redis", error, "Install it.", "fault" if up_mark(site).exists() else "note")


def refused_messages(site: Site) -> Iterator[Finding]:
    """The dead letters"""
    letters: list[DeadLetter] = []
    # The check of the speed layer tells of a server that is away.
    with suppress(WavesError):
        (connections := Connections.of(site)).check()
        letters, _ = dead_letters(connections, _LETTERS_READ, longest_text=1)
    if count := sum(each.refused_at > clock.now() - DAY for each in letters):
        how_many = f"{count} or more" if count == _LETTERS_READ else count
        problem = f"Messages from sensors were refused in the last 24 hours: {how_many}."
        yield Finding("dead_letters", problem, "waves dead-letters shows each, with the reason.")


def paused_dag(site: Site) -> Iterator[Finding]:
    """The site's DAG"""
    if site.settings.airflow.url or not (url := airflow_url(site)):
        return
    home = Home.of(site)
    # The check of Airflow tells if it does not answer.
    with suppress(httpx.TransportError), httpx.Client(base_url=url, timeout=8, trust_env=False) as api:
        signed_in = api.post("/auth/token", json={"username": USER, "password": password(home)}).raise_for_status()
        token = {"Authorization": f"Bearer {signed_in.json()['access_token']}"}
        answer = api.get(f"/api/v2/dags/{quote(dag_id(site))}", headers=token)
        if answer.status_code == 404 or answer.raise_for_status().json()["is_stale"]:
            remedy = f"If the site was renamed, restart waves up. Otherwise see {home.logs / 'dag-processor.log'}."
            yield Finding("airflow", f"Airflow has no DAG {dag_id(site)}, so no morning run will start.", remedy)
        elif answer.json()["is_paused"]:
            problem = f"The DAG {dag_id(site)} is paused, so no morning run will start."
            yield Finding("dag_paused", problem, f"Unpause it at {dag_url(site)}")


CHECKS: tuple[Check, ...] = (redis_server, refused_messages, paused_dag)
