"""A site is in its Airflow while its `waves up` runs. The first of them runs Airflow, and another takes over."""

import fcntl
import json
import logging
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from urllib.parse import quote

import httpx
from filelock import FileLock

from streaming.servers.addresses import await_leftovers
from streaming.servers.airflow import configuration
from streaming.servers.airflow.programs import ApiServer, DagProcessor, Scheduler
from streaming.servers.service import Service
from streaming.servers.supervisor import Supervisor
from waves.care.airflow import dag_id, health_at
from waves.care.airflow_home import VERSION, Home, Member
from waves.digests import digest
from waves.errors import InputError, WavesError
from waves.files import is_locked, replacing
from waves.site import Site

log = logging.getLogger(__name__)

_LOOK_S = 2.0
_TIDY_S = 3600.0
_PARSING_LOG_DAYS = 7
_PATIENCE_S = 900


class Membership:
    def __init__(self, site: Site) -> None:
        configuration.require_airflow()
        self.home = Home.of(site)
        self._is_shared = site.settings.airflow.home is not None
        brought = configuration.site_environment() if self._is_shared else {}
        self._member = Member(str(site.folder), dag_id(site), brought)
        self._programs = (
            ApiServer(self.home, self._is_shared, site.settings.airflow.host, site.settings.airflow.port),
            DagProcessor(self.home, self._is_shared),
            Scheduler(self.home, self._is_shared),
        )
        self._is_runner = False
        self._due = 0.0

    @contextmanager
    def joined(self) -> Iterator[None]:
        """Enter it before the supervisor, so that no other takes over until the programs have ended."""
        configuration.make_home(self.home)
        with ExitStack() as held:
            self._runner_lock = held.enter_context((self.home.folder / "runner.lock").open("w"))
            with FileLock(self.home.folder / "joining.lock"):
                self._refuse_a_namesake()
                for remains in self.home.sites.glob("*.json"):
                    if not is_locked(remains):
                        remains.unlink(missing_ok=True)
                file = self.home.sites / f"{digest(self._member.folder)}.json"
                with replacing(file) as draft:
                    draft.touch(0o600)
                    draft.write_text(json.dumps({"version": VERSION, **self._member._asdict()}))
                    fcntl.flock(held.enter_context(draft.open()), fcntl.LOCK_EX)
            held.callback(self._have_dags_read)
            held.callback(file.unlink, missing_ok=True)
            yield

    def stages(self) -> list[list[Service]]:
        """The three programs, each of which needs the one before. They are left out if another `waves up` runs them."""
        if self._become_runner():
            await_leftovers(self.home.logs)
        else:
            log.info("Another waves up runs the Airflow in %s. This site joins it.", self.home.folder)
        return [[program] if self._is_runner else [] for program in self._programs]

    def look(self, supervisor: Supervisor) -> None:
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + (_TIDY_S if self._is_runner else _LOOK_S)
        if self._is_runner:
            for day in sorted(self.home.logs.glob("dag_processor/????-??-??"))[:-_PARSING_LOG_DAYS]:
                shutil.rmtree(day, ignore_errors=True)
        elif not any(map(is_locked, self.home.logs.glob("*.lock"))) and self._become_runner():
            log.info("The waves up that ran Airflow has stopped. This one takes over.")
            supervisor.take_on(self._programs)

    @contextmanager
    def scheduled(self, supervisor: Supervisor) -> Iterator[None]:
        """Wait until Airflow is healthy and has the site's DAG, unpaused."""
        deadline = time.monotonic() + _PATIENCE_S
        while obstacle := self._set_paused(False, timeout_s=30) or self._illness():
            if time.monotonic() > deadline:
                raise WavesError(f"Airflow does not run {self._member.dag_id}: {obstacle}. See {self.home.logs}.")
            self._have_dags_read()
            pause_ends = time.monotonic() + _LOOK_S
            while time.monotonic() < pause_ends:
                supervisor.tend()
                self.look(supervisor)
        try:
            yield
        finally:
            # Airflow takes minutes to forget a DAG, and the tasks that it started meanwhile would fail.
            if self._is_shared:
                self._set_paused(True, timeout_s=5)

    def _refuse_a_namesake(self) -> None:
        for other in self.home.members():
            if other.dag_id == self._member.dag_id:
                raise InputError(
                    f"the site in {other.folder} already has the DAG {other.dag_id} in the Airflow of "
                    f"{self.home.folder}. Give one of the two another name, or another home under [airflow].",
                    f"{self._member.folder}/site.toml",
                )

    def _become_runner(self) -> bool:
        with suppress(BlockingIOError):
            fcntl.flock(self._runner_lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._is_runner = True
        return self._is_runner

    def _have_dags_read(self) -> None:
        """Airflow reads a changed file at once, and the others once a minute."""
        with suppress(OSError):
            os.utime(configuration.dag_file(self.home))

    def _illness(self) -> str | None:
        found = health_at(self.home.url or "", 30)
        return None if found.state == "healthy" else f"its {' and '.join(found.failing) or 'API server'} is not well"

    def _set_paused(self, is_paused: bool, timeout_s: float) -> str | None:
        """What prevented it, if anything."""
        if not (url := self.home.url):
            return "its API server does not run"
        try:
            with httpx.Client(base_url=url, timeout=timeout_s, trust_env=False) as api:
                account = {"username": configuration.USER, "password": configuration.password(self.home)}
                token = api.post("/auth/token", json=account).raise_for_status().json()["access_token"]
                api.headers["Authorization"] = f"Bearer {token}"
                answer = api.patch(f"/api/v2/dags/{quote(self._member.dag_id)}", json={"is_paused": is_paused})
                is_known = answer.status_code != 404 and not answer.raise_for_status().json()["is_stale"]
        except (httpx.HTTPError, OSError, ValueError, LookupError) as error:
            return f"its API server gives no good answer ({type(error).__name__})"
        return None if is_known else "its DAG processor does not find it"
